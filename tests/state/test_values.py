"""What a restart keeps, and what it leaves out."""

import subprocess

from stored import StoredCase
from support import KOINE, Daemon

EVERY_KIND = r"""
import datetime
shared.v = {
    'z': [0, -1, 2**63 - 1, -2**63, 2**80, -2**80], 'a': [1.0, -0.0, float('inf'), float('nan')],
    7: b'\0\xff', 7.5: None, None: True, (1, ('x', b'y')): False, '': 'a\0é😀', 'empty': [[], {}],
    'at': [datetime.datetime(2031, 1, 2, 3, 4, 5, 678901, datetime.UTC),
           datetime.datetime(1901, 1, 1, tzinfo=datetime.UTC)],
}
"""


class Values(StoredCase):
    def test_every_kind_and_every_way_of_editing_comes_back_exactly(self):
        self.begin()
        self.python(EVERY_KIND)
        self.client.ask("set", path="made.on.the.way", value={"$k": "time", "value": "2031-01-02T03:04:05.000000001Z"})
        self.python("""
shared.xs = [{'n': n} for n in (3, 1, 2)]
held = shared.xs[0]
shared.xs.insert(1, {'n': 0}); shared.xs.sort(key=lambda x: x['n']); held['moved'] = True
gone = shared.xs.pop(0); gone['edited when detached'] = 1
shared.m = {'a': 1, 'b': 2, 'c': 3}; del shared.m['a']; shared.m['a'] = 4; shared.m['b'] = 5; shared.m.update(d=[6])
koine.patch('m', [{'op': 'add', 'path': '/e', 'value': []}, {'op': 'move', 'from': '/d', 'path': '/e/-'}])
""")
        failing = [{"op": "remove", "path": "/m/b"}, {"op": "test", "path": "/m/c", "value": 0}]
        self.client.refusal("patch", patch=failing)
        before = self.client.ask("get")
        self.python(r"shared.lone = '\ud800'")
        self.crash_and_start()
        self.assertIs(self.python(r"shared.pop('lone') == '\ud800'"), True)
        self.assert_exact(self.client.ask("get"), before)

    def test_objects_are_absent_or_null_and_keep_no_place(self):
        self.begin()
        self.python("""
shared.m = {'f': len, 'g': len, 'a': 1, 'was': 2, 'xs': [1, len]}
shared.m['g'] = 'now data'; shared.m['was'] = len; shared.m[object()] = {'deep': 1}
""")
        self.crash_and_start()
        self.assert_exact(self.client.ask("get", path="m"), {"g": "now data", "a": 1, "xs": [1, None]})
        self.client.ask("set", path="m.f", value=0)
        self.crash_and_start()
        self.assertEqual(self.client.ask("keys", path="m"), ["g", "a", "xs", "f"])

    def test_transient_subtrees_are_left_out_whenever_they_are_named(self):
        self.begin("--transient=cache", "--transient=app.tmp")
        self.python("shared.cache = {'a': 'SECRET'}; shared.app = {'tmp': ['SECRET'], 'kept': 1}; shared.later = 1")
        self.python(
            "shared.app.tmp.append('SECRET'); koine.patch('app', [{'op': 'copy', 'from': '/kept', 'path': '/tmp'}])"
        )
        self.assertFalse(any(b"SECRET" in data for data in self.daemon.state_files().values()))
        for flags in ["--transient=later"], []:
            self.daemon.use_flags(*flags)
            self.crash_and_start()
            self.assert_exact(self.client.ask("get"), {"app": {"kept": 1}})

    def test_transient_data_is_left_out_of_small_maps_inside_a_value(self):
        self.begin("--transient=app.inner.tmp")
        self.client.ask("set", path="app", value={"inner": {"tmp": "SECRET", "kept": 1, "later": 2}})
        self.assertFalse(any(b"SECRET" in data for data in self.daemon.state_files().values()))
        self.daemon.use_flags("--transient=app.inner.later")
        self.crash_and_start()
        self.assert_exact(self.client.ask("get"), {"app": {"inner": {"kept": 1}}})

    def test_a_large_value_is_the_same_wherever_it_is_set(self):
        self.begin()
        rows = [{"id": n, "tags": [], "score": n / 2} for n in range(5000)]
        self.python("import types; shared.box = types.SimpleNamespace()")
        self.client.ask("set", path="box.rows", value=rows)
        self.client.ask("set", language="python", path="rows", value=rows)
        self.assertEqual(self.python("[type(rows).__name__, rows == shared.box.rows, rows]"), ["list", True, rows])
        self.client.ask("set", path="rows", value=rows)
        self.python("for row in shared.rows: row['tags'].append(1)")
        self.crash_and_start()
        self.assert_exact(self.client.ask("get"), {"rows": [{**row, "tags": [1]} for row in rows]})

    def test_modules_find_the_state_and_their_last_writes_are_kept(self):
        self.prepare("--modules=modules")
        self.daemon.file(
            "modules/count.py", "shared.runs = shared.get('runs', 0) + 1\ndef on_stop(): shared.stopped = 1"
        )
        self.start()
        self.assertEqual(self.daemon.stop(), 0)
        self.assertEqual(list(self.daemon.state_files()), ["state.db"])
        self.start()
        self.assertEqual((self.client.ask("get", path="runs"), self.client.ask("get", path="stopped")), (2, 1))

    def test_the_file_follows_the_size_of_the_registry(self):
        self.begin("--state-sync=second")
        self.python("shared.kept = {'f': len, 'n': 1}\nfor n in range(300): shared.big = str(n % 10) * 100_000")
        self.client.ask("set", path="kept.f", value=0)
        for n in range(30):
            self.client.ask("set", path="n", value=n)
        self.assertEqual(self.daemon.stop(), 0)
        self.assertLess(self.daemon.state.stat().st_size, 25_000_000)
        self.start()
        self.assert_exact(self.client.ask("get"), {"kept": {"f": 0, "n": 1}, "big": "9" * 100_000, "n": 29})

    def test_a_backup_is_a_state_file(self):
        self.begin("--transient=cache")
        self.python(EVERY_KIND + "shared.long = 'x' * 2_500_000; shared.cache = 1; shared.f = len")
        expected = {key: self.client.ask("get", path=key) for key in ("v", "long")}
        copy = self.daemon.folder / "copy.db"

        def back_up(target):
            return subprocess.run([KOINE, "backup", "-c", self.daemon.address, target], capture_output=True, text=True)

        self.assertEqual(back_up(copy).stderr, "")
        self.assertIn("in use", back_up(self.daemon.state).stderr)
        self.assertIn("cannot write", back_up(self.daemon.folder / "missing/copy.db").stderr)
        self.client.ask("set", path="v", value="later")
        # The log that this leaves is not the copy's.
        self.daemon.kill()
        copy.replace(self.daemon.state)
        self.daemon.use_flags()
        self.start()
        self.assert_exact(self.client.ask("get"), expected)


class WithNoFile(StoredCase):
    def begin(self, *flags):
        self.daemon = Daemon(flags=["--engines=python", *flags])
        self.addCleanup(self.daemon.close)
        self.start()

    def test_the_registry_is_bounded_and_what_leaves_it_makes_room(self):
        self.begin("--max-registry-bytes=100000")
        self.client.ask("set", path="xs", value=["x" * 60_000])
        full = self.client.ask("status")["registry_bytes"]
        steps = [{"op": "add", "path": "/small", "value": 1}, {"op": "copy", "from": "/xs/0", "path": "/xs/-"}]
        refusal = self.client.refusal("patch", patch=steps)
        self.assertEqual(refusal.code, -32005)
        self.assertIn("max-registry-bytes", refusal.message)
        self.assertEqual((self.client.ask("keys"), self.client.ask("status")["registry_bytes"]), (["xs"], full))
        self.client.ask("set", path="xs.0", value="y" * 60_000)
        self.python("held = shared.xs; del shared['xs']; held.append('z' * 200_000); shared.other = 'x' * 60_000")
        self.python("shared.other = {(1, 2): [{}]}; shared.other[(1, 2)][0]['k'] = 2**99; shared.clear()")
        self.assertLess(self.client.ask("status")["registry_bytes"], 1000)

    def test_handles_outlast_the_release_of_others_and_have_one_spelling(self):
        self.begin()
        refs = self.python("[(lambda n=n: n) for n in range(100)]")
        kept = refs[5::20]
        self.client.ask("release", refs=[ref for ref in refs + refs if ref not in kept])
        self.assertEqual([self.client.ask("call", target=ref) for ref in kept], [5, 25, 45, 65, 85])
        self.assertEqual(self.client.ask("status")["handles"], 5)
        instance, number = kept[0]["id"].rsplit("-", 1)
        for wrong in refs[6]["id"], f"{instance}-0{number}", f"{instance}-{number} ", f"{instance}-", number:
            self.assertEqual(self.client.refusal("call", target={"$k": "ref", "id": wrong}).code, -32004)
