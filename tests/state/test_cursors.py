"""Cursors across a restart."""

import shutil

from stored import StoredCase


class Cursors(StoredCase):
    def cursor(self, path):
        return self.connect().ask("observe", path=path)["cursor"]

    def resumes(self, path, cursor):
        return self.connect().ask("observe", path=path, since=cursor).get("resumed", False)

    def test_the_missed_changes_come_as_they_were_made_after_several_restarts(self):
        self.begin()
        self.client.ask("set", path="doc", value={"xs": [1]})
        watcher = self.connect()
        first = watcher.ask("observe", path="doc")["cursor"]
        self.python("shared.doc.xs.append(2); shared.other = 1; shared.doc.xs = 'flat'; shared.doc.more = 2**70")
        told = [watcher.incoming("changed")["params"] for _ in range(3)]
        self.crash_and_start()
        self.client.ask("delete", path="doc.xs")
        patches = [change["patch"] for change in told] + [[{"op": "remove", "path": "/xs", "old": "flat"}]]
        self.crash_and_start()
        for seen, cursor in enumerate([first, *(change["cursor"] for change in told)]):
            watcher = self.connect()
            self.assertIs(watcher.ask("observe", path="doc", since=cursor)["resumed"], True)
            self.assertEqual([watcher.incoming("changed")["params"]["patch"] for _ in patches[seen:]], patches[seen:])

    def test_a_copy_that_the_restart_has_changed_does_not_resume(self):
        self.begin("--transient=app.tmp")
        self.python("shared.app = {'tmp': 1, 'kept': 1}; shared.tools = {'f': len, 'set': {1}}; shared.plain = 1")
        self.python("class Thing: pass\nshared.thing = Thing(); shared.thing.x = 1")
        paths = {"app": False, "app.tmp": False, "tools": False, "tools.set": False, "thing.x": False, "app.kept": True}
        cursors = {path: self.cursor(path) for path in [*paths, "plain"]}
        self.crash_and_start()
        self.assertEqual({path: self.resumes(path, cursors[path]) for path in paths}, paths)
        self.assertFalse(self.resumes("plain", cursors["app.kept"]))
        with_nothing_transient = self.cursor("app")
        self.client.ask("set", path="app.tmp", value=2)
        self.crash_and_start()
        self.assertTrue(self.resumes("app", with_nothing_transient))

    def test_a_cursor_from_a_past_that_was_taken_back_does_not_resume(self):
        self.begin()
        early = self.cursor("n")
        self.daemon.stop()
        shutil.copy(self.daemon.state, self.daemon.folder / "copy")
        self.start()
        self.client.ask("set", path="n", value="lost")
        late = self.cursor("n")
        self.daemon.stop()
        shutil.copy(self.daemon.folder / "copy", self.daemon.state)
        self.start()
        self.client.ask("set", path="n", value="other")
        self.crash_and_start()
        self.assertEqual((self.resumes("n", early), self.resumes("n", late)), (True, False))

    def test_compaction_keeps_as_much_history_as_is_asked(self):
        self.begin("--max-history-bytes=2000000", "--state-sync=second")
        early = self.cursor("n")
        for n in range(60):
            self.client.ask("set", path="n", value=n)
            self.client.ask("set", path="filler", value="x" * 100_000)
            if n == 44:
                late = self.cursor("n")
        self.crash_and_start()
        self.assertEqual((self.resumes("n", early), self.resumes("n", late)), (False, True))
        self.assertLess(sum(map(len, self.daemon.state_files().values())), 9_000_000)
