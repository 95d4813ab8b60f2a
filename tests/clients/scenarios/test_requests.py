from support.driver import Local
from support.scenario import Scenario

SPIN = "while True: pass"


class Errors(Scenario):
    def test_a_script_error_has_its_trace_through_every_language(self):
        self.client.evaluate("ruby", "def inner\n  raise KeyError, 'no such fruit'\nend", "inner.rb")
        self.client.evaluate("js", "function middle() {\n\n  return inner();\n}", "middle.js")
        with self.raises("ScriptError", "KeyError: no such fruit") as caught:
            self.client.evaluate("python", "middle()", "outer.py")
        error = caught.exception
        self.assertEqual((error.code, error.data["language"], error.data["type"]), (-32000, "ruby", "KeyError"))
        places = [(frame["file"], frame["line"]) for frame in error.frames]
        self.assertEqual(places, [("inner.rb", 2), ("middle.js", 3), ("outer.py", 1)])
        for part in ("inner.rb", "middle.js", "outer.py", "driver."):
            self.assertIn(part, error.trace)

    def test_the_printed_error_shows_its_cause(self):
        with self.raises("ScriptError", "second") as caught:
            self.client.evaluate("python", "raise ValueError('second') from KeyError('fir' + 'st')")
        self.assertIn("KeyError: 'first'", caught.exception.trace)

    def test_each_code_has_its_class(self):
        with self.raises("Exited") as caught:
            self.client.evaluate("ruby", "exit 3")
        self.assertEqual(caught.exception.data["status"], 3)
        with self.raises("NotFound", "cobol"):
            self.client.evaluate("cobol", "1")
        with self.raises("InvalidRequest", "colour"):
            self.client.request("ping", colour="red")
        with self.raises("InvalidRequest", "pong"):
            self.client.request("pong")
        with self.raises("NotConvertible"):
            self.client.evaluate("python", "'\\ud800'")
        self.assertEqual(self.client.ping(), "pong")


class Output(Scenario):
    def printed(self, calls, stream):
        return "".join(text for text, name in calls if name == stream)

    def test_all_output_comes_before_the_result(self):
        code = "import sys\nfor n in range(300): print(n)\nprint('é', file=sys.stderr)\n7"
        self.assertEqual(self.client.options(on_output=Local("record")).evaluate("python", code), 7)
        calls = self.driver.heard()
        self.assertEqual(self.printed(calls, "stdout").split(), list(map(str, range(300))))
        self.assertEqual(self.printed(calls, "stderr"), "é\n")

    def test_output_comes_while_the_code_runs(self):
        started = self.client.options(on_output=Local("record")).start("python", f"print('early', end='\\n')\n{SPIN}")
        self.assertIn("early", self.printed(self.hear(1), "stdout"))
        self.driver.cancel(started)

    def test_a_proxy_keeps_its_clients_output(self):
        self.driver.apply(self.client.options(on_output=Local("record")).evaluate("js", "(x) => console.log(x)"), [5])
        self.assertEqual(self.printed(self.driver.heard(), "stdout"), "5\n")

    def test_a_failing_handler_fails_and_stops_the_request(self):
        with self.assertRaisesRegex(Exception, "no good"):
            self.client.options(on_output=Local("fail"), timeout=0).evaluate("python", f"print(1)\n{SPIN}")
        self.assertEqual(self.client.evaluate("python", "1"), 1)


class Stops(Scenario):
    def test_a_timeout_stops_the_code_and_keeps_the_state(self):
        self.client.evaluate("python", "kept = 1")
        with self.raises("TimedOut"):
            self.client.options(timeout=0.1).evaluate("python", SPIN)
        self.assertEqual(self.client.evaluate("python", "kept"), 1)

    def test_a_timeout_holds_when_the_daemon_is_silent(self):
        self.relay.stall()
        with self.raises("TimedOut", "did not answer") as caught:
            self.client.options(timeout=0.1).ping()
        self.assertEqual(caught.exception.data, {"stopped": False})
        self.relay.mend()
        self.assertEqual(self.client.evaluate("python", "'next'"), "next")

    def test_a_negative_timeout_is_refused(self):
        with self.assertRaisesRegex(Exception, "0 for none"):
            self.client.options(timeout=-1)

    def test_cancelling_stops_the_code(self):
        started = self.start_running(self.client.options(timeout=0), SPIN)
        self.assertEqual(self.client.ping(), "pong")
        self.driver.cancel(started)
        with self.raises("Cancelled"):
            self.driver.finish(started)
        self.assertEqual(self.client.evaluate("python", "1"), 1)

    def test_cancelling_too_late_changes_nothing(self):
        started = self.client.start("python", "5")
        self.assertEqual(self.driver.finish(started), 5)
        self.driver.cancel(started)
        self.assertEqual(self.driver.finish(started), 5)

    def test_replies_may_come_out_of_order(self):
        waiting = f"import time\nwhile shared[{self.name!r}] != 'go': time.sleep(0.01)\n'slow'"
        started = self.start_running(self.client.options(workspace=self.name), waiting)
        self.assertEqual(self.client.evaluate("python", "'quick'"), "quick")
        self.client.set(self.name, "go")
        self.assertEqual(self.driver.finish(started), "slow")


class Batches(Scenario):
    def test_members_use_earlier_results(self):
        results = self.client.batch(
            ["require", "python", "math"],
            ["evaluate", "ruby", "2**2"],
            ["at", {"member": 0}, "factorial"],
            ["call", {"member": 2}, {"member": 1}],
            ["set", self.name, {"member": 3}],
        )
        self.assertEqual(results[1:], [4, 24, None])
        self.assertEqual(self.client.get(self.name), 24)
        self.assertEqual(self.driver.invoke(results[0], "floor", [2.5], {}), 2)

    def test_the_first_failure_is_raised_after_the_rest_have_run(self):
        with self.raises("ScriptError", "ZeroDivisionError"):
            self.client.batch(["evaluate", "python", "1 / 0"], ["get", "no.such.path"], ["set", self.name, 1])
        self.assertEqual(self.client.get(self.name), 1)

    def test_an_empty_batch(self):
        self.assertEqual(self.client.batch(), [])

    def test_a_batch_past_the_limit_fails_alone(self):
        self.client.evaluate("python", "kept = 1")
        with self.raises("PastLimit", "max-batch"):
            self.client.batch(*[["ping"]] * 21)
        self.assertEqual(self.client.evaluate("python", "kept"), 1)

    def test_a_batch_that_cannot_be_written_sends_nothing(self):
        with self.raises("NotConvertible"):
            self.client.batch(["set", self.name, 1], ["set", self.name, Local("instance")])
        self.assertFalse(self.client.has(self.name))
