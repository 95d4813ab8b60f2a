import random

from shell import ShellCase
from support import Daemon


class Restoring(ShellCase):
    def test_a_backup_goes_into_an_empty_registry_only(self):
        text = random.Random(1).randbytes(300_000).hex()
        self.client.ask("set", path="big", value=text)
        self.output("backup", "monday.db")
        self.assertIn("empty", self.failure(1, "restore", "monday.db", self.over("http")))

        fresh = Daemon(flags=["--engines=python"])
        self.addCleanup(fresh.close)
        fresh.start()
        there = f"--connect={fresh.address}"
        self.failure(1, "restore", there, self.save("notes.txt", "no backup"))
        self.assertIn("absent.db", self.failure(2, "restore", there, "absent.db"))
        self.output("restore", there, "monday.db")
        self.assertEqual(self.output("get", "--fresh", there, "big"), text + "\n")
