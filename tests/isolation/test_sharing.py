"""Objects, observers and events between processes."""

import os
import signal

from support import DaemonCase, eventually


class Objects(DaemonCase):
    def test_calls_back_run_on_the_thread_that_waits_through_three_processes(self):
        first, second = self.client.open(), self.client.open()
        self.client.ask("evaluate", language="ruby", code="shared[:via_daemon] = ->(f, g) { f.call(g) }; nil")
        second.evaluate("js", "shared.via_second = (g) => g(); 0")
        code = (
            "from threading import get_ident\nshared.via_daemon(shared.via_second, lambda: get_ident()) == get_ident()"
        )
        self.assertTrue(first.evaluate("python", code))

    def test_requests_keep_one_thread(self):
        own = self.client.open()
        own.evaluate("python", "import sqlite3; db = sqlite3.connect(':memory:')")
        ids = [
            self.client.send(
                "evaluate", workspace=own.name, language="python", code="db.execute('select 1').fetchone()"
            )
            for _ in range(300)
        ]
        self.assertEqual([self.client.result(number) for number in ids], [[1]] * 300)

    def test_an_object_is_freed_when_the_other_process_lets_go(self):
        own = self.client.open()
        own.evaluate(
            "python",
            "import weakref\nclass Thing: pass\nshared.thing = thing = Thing(); watch = weakref.ref(thing); del thing",
        )
        self.assertTrue(own.evaluate("python", "shared.thing is watch()"))
        self.client.ask("delete", path="thing")
        eventually(lambda: own.evaluate("python", "watch() is None"))

    def test_a_language_takes_its_own_kind_from_elsewhere_for_foreign(self):
        owner, reader = self.client.open(), self.client.open()
        for language, made, used in [
            (
                "js",
                "shared.f = (n) => { if (n < 0) throw new RangeError('no'); return new Map([[n, n]]) }; 0",
                "shared.f(2).get(2)",
            ),
            ("python", "shared.f = lambda n: range(n + 1) if n >= 0 else int('no')", "shared.f(2)[2]"),
            (
                "ruby",
                "shared[:f] = ->(n) { n >= 0 ? Struct.new(:n).new(n) : raise(RangeError, 'no') }; nil",
                "shared[:f].(2).n",
            ),
        ]:
            owner.evaluate(language, made)
            self.assertEqual(reader.evaluate(language, used), 2, language)
            error = reader.failure(language, used.replace("(2)", "(-1)", 1))
            self.assertEqual((error.code, error.data["language"]), (-32000, language))
            self.assertIn("no", error.data["message"])

    def test_a_large_value_goes_both_ways(self):
        own = self.client.open()
        self.assertTrue(
            own.evaluate("python", "big = bytes(range(256)) * 100_000; shared.big = big; shared.pop('big') == big")
        )


class Observers(DaemonCase):
    def test_its_own_writes_are_heard_before_they_return(self):
        code = """const heard = [];
            koine.observe(shared, 'own', (c) => heard.push([c.prior, c.old, c.new]), {prior: true});
            koine.on('own', (payload) => heard.push(payload));
            shared.own = 1; koine.emit('own.done', 'event'); [...heard]"""
        self.assertEqual(self.client.open().evaluate("js", code), [[True, None, None], [False, None, 1], "event"])

    def test_a_stuck_process_holds_up_no_writer_and_then_hears_all_in_order(self):
        own = self.client.open()
        own.evaluate(
            "python",
            "heard = []; koine.observe(shared, 'n', lambda c: heard.append(c.new)); "
            "koine.on('n', lambda n, _: heard.append(-n)); 0",
        )
        os.kill(own.pid, signal.SIGSTOP)
        self.client.ask(
            "evaluate", language="js", code="for (let n = 1; n <= 5000; n++) { shared.n = n; koine.emit('n', n) }"
        )
        os.kill(own.pid, signal.SIGCONT)
        eventually(lambda: own.evaluate("python", "len(heard)") == 10_000)
        self.assertEqual(own.evaluate("python", "heard"), [sign * n for n in range(1, 5001) for sign in (1, -1)])

    def test_a_path_is_followed_into_another_process_and_out_again(self):
        owner, watcher = self.client.open(), self.client.open()
        owner.evaluate(
            "python",
            "class Box: pass\nshared.inner = {'x': 0}; "
            "box = Box(); box.n = 0; box.inner = shared.inner; shared.box = box",
        )
        watcher.evaluate(
            "js",
            "const heard = []; for (const path of ['box.n', 'box.inner.x']) "
            "koine.observe(shared, path, (c) => heard.push([c.path.join(), c.new]))",
        )
        owner.evaluate("python", "box.n = 1")
        self.client.ask("set", path="inner.x", value=2)
        eventually(lambda: len(watcher.evaluate("js", "heard")) == 2)
        self.assertEqual(watcher.evaluate("js", "heard"), [["box,n", 1], ["box,inner,x", 2]])


class FallingBehind(DaemonCase):
    flags = ("--max-unsent-bytes=100000",)

    def test_one_that_reads_nothing_is_ended(self):
        own = self.client.open()
        own.evaluate("js", "koine.on('text', () => {}); 0")
        os.kill(own.pid, signal.SIGSTOP)
        self.client.ask(
            "evaluate", language="js", code="for (let n = 0; n < 3000; n++) koine.emit('text', 'x'.repeat(1000))"
        )
        self.assertEqual(own.failure("js", "1").data, {"reason": "stopped"})
