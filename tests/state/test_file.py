"""Files that must be read for ever, and files that must be refused."""

import contextlib
import shutil
import sqlite3
from pathlib import Path

from stored import StoredCase


class Files(StoredCase):
    def use_sample(self):
        self.prepare()
        shutil.copy(Path(__file__).with_name("version1.db"), self.daemon.state)

    def edit(self, sql):
        with contextlib.closing(sqlite3.connect(self.daemon.state, autocommit=True)) as database:
            database.executescript(sql)

    def assert_refused(self, cause):
        before = self.daemon.state_files()
        said = self.daemon.refusal_to_start()
        self.assertIn(str(self.daemon.state), said)
        self.assertIn(cause, said)
        self.assertTrue(self.daemon.state_files() == before, "it was written to")

    def test_version_1_is_read(self):
        """The sample is never made anew. It has a snapshot, commits of each kind of edit, a hole and records."""
        self.use_sample()
        self.start()
        kinds = [
            *(None, False, True, -300, 1.5, "é"),
            {"$k": "int", "value": str(2**80)},
            {"$k": "int", "value": str(-(2**80))},
            {"$k": "bytes", "value": "AP8="},
            {"$k": "time", "value": "1969-12-31T23:59:59.000000001Z"},
        ]
        self.assert_exact(self.client.ask("get", path="kinds"), kinds)
        self.assertEqual(self.python("repr(list(shared.keyed.items()))"), "[(7, 'seven'), ((1, 'a'), 'pair')]")
        self.assert_exact(self.client.ask("get", path="doc"), {"z": 1, "xs": [1, "b", "c", 3, None], "a": {"k": 2}})
        self.assertIs(self.client.ask("observe", path="doc.a", since="y1ij7ej0x2fo-1-0.5-2949254706")["resumed"], True)
        self.assertEqual(self.client.incoming("changed")["params"]["patch"][0]["value"], 2)

    def test_another_programs_file_is_refused(self):
        self.prepare()
        self.daemon.state.write_text("notes\n")
        self.assert_refused("not a Koine state file")
        self.daemon.state.unlink()
        self.edit("CREATE TABLE notes (text)")
        self.assert_refused("another program's")

    def test_a_newer_format_is_refused(self):
        self.use_sample()
        self.edit("PRAGMA user_version = 2")
        self.assert_refused("newer format version 2")

    def test_damage_is_refused(self):
        self.use_sample()
        whole = self.daemon.state.read_bytes()
        for damaged in (
            whole[:50],
            whole[:-4096],
            whole.replace(b"seven", b"eight"),
            whole[:4096] + bytes(len(whole) - 4096),
        ):
            self.daemon.state.write_bytes(damaged)
            self.assert_refused("damaged")
        for sql in "DELETE FROM commits WHERE id = (SELECT min(id) FROM commits)", "DROP TABLE snapshots":
            self.daemon.state.write_bytes(whole)
            self.edit(sql)
            self.assert_refused("damaged")

    def test_a_file_in_use_is_refused_even_after_a_script_has_read_it(self):
        self.begin()
        self.python("shared.n = 1; open('state.db', 'rb').close()")
        self.assert_refused("in use")
        with self.assertRaisesRegex(sqlite3.OperationalError, "locked"):
            self.edit("SELECT * FROM commits")
