import json
import signal
import subprocess

from shell import ShellCase
from support import PATIENCE

GATED = "print('begun', flush=True)\nimport time\nwhile 'open' not in shared: time.sleep(0.01)\nprint('ended')\n42"


class Jobs(ShellCase):
    def detach(self, language, code, *flags):
        return self.output("eval", "--detach", "-w", self.id(), "-l", language, code, *flags).strip()

    def test_a_job_outlasts_its_command_and_its_waiters(self):
        job = self.detach("py", GATED)
        follower = self.start("job", "wait", "--follow", job, self.over("http"), stdout=subprocess.PIPE)
        leaver = self.start("job", "logs", "-f", job, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        self.assertEqual(leaver.stdout.readline(), b"begun\n")
        leaver.send_signal(signal.SIGINT)
        self.assertEqual(leaver.wait(PATIENCE), 130)
        self.assertIn("goes on", self.failure(124, "job", "wait", job, "--timeout=1"))
        self.assertRegex(self.output("job", "list"), rf"{job} +{self.id()} +running")
        self.assertEqual(self.output("job", "logs", job), "begun\n")
        queued = self.output(
            "run", "-d", "-w", self.id(), self.save("next.rb", "warn koine.args[0]"), "--", "x"
        ).strip()

        self.client.ask("set", path="open", value=True)
        self.assertEqual(follower.stdout.read(), b"begun\nended\n42\n")
        self.assertEqual(self.output("job", "wait", job, queued), "42\n")
        self.assertEqual(self.koine("job", "logs", queued), (0, "", "x\n"))

    def test_a_wait_ends_as_the_plain_command_would(self):
        for code in "range(3)", "None", "'text'", "1 / 0", "raise SystemExit(7)":
            waited = self.koine("job", "wait", self.detach("py", code))
            plain = self.koine("eval", "-l", "py", code)
            self.assertEqual((*waited[:2], waited[2].split("\n")[0]), (*plain[:2], plain[2].split("\n")[0]))
        self.assertEqual(self.koine("job", "wait", self.detach("rb", "sleep", "-t", "0.05"))[0], 124)
        self.assertEqual({row["handles"] for row in self.client.ask("workspace.list") if row["name"] == self.id()}, {0})

    def test_a_call_is_detached_and_cancelled(self):
        self.output("eval", "-w", "lab", "-l", "rb", "def rest = sleep")
        job = json.loads(self.output("call", "-d", "--json", "-w", "lab", "-l", "rb", "rest"))["job"]
        self.assertEqual(self.output("job", "cancel", job), "")
        self.assertIn("cancel", self.failure(1, "job", "wait", job))
        self.assertIn("already ended", self.failure(0, "job", "cancel", job))

    def test_mistakes_are_named(self):
        self.assertIn("needs --workspace", self.failure(2, "eval", "--detach", "-l", "js", "1"))
        self.assertIn("needs a job's id", self.failure(2, "job", "wait"))
        self.assertIn("nonesuch", self.failure(1, "job", "logs", "nonesuch"))
        steps = "run", "--detach", "-w", "lab", self.save("a.js", "process.exit(3)"), self.save("b.js", "1")
        self.assertIn("needs --keep-going", self.failure(2, *steps))
        self.assertEqual(self.koine("job", "wait", *self.output(*steps, "-k").split()), (3, "", ""))
