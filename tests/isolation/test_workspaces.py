"""Names, endings and output of isolated workspaces."""

import signal
from pathlib import Path

from support import ENDED, DaemonCase, eventually, is_alive

HANG = "sum(range(10**13))"


def user_ticks(pid):
    return int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11])


class Names(DaemonCase):
    def test_a_name_in_use_is_refused_until_its_workspace_has_ended(self):
        self.client.ask("evaluate", workspace="common", language="js", code="1")
        first = self.client.open(workspace="mine")
        for name in "common", "mine":
            self.assertEqual(self.client.refusal("workspace.open", workspace=name).code, -32006)
        self.assertEqual(first.failure("python", "import os; os._exit(3)").data, {"reason": "exit", "status": 3})
        self.assertEqual(first.failure("js", "1").data, {"reason": "exit", "status": 3})
        self.assertEqual(self.client.refusal("get", workspace="mine", path="anything").code, ENDED)
        self.assertIsNone(first.ask("release", refs=[]))
        self.assertEqual(self.client.open(workspace="mine").evaluate("js", "1"), 1)

    def test_requests_behind_an_open_never_land_in_the_common_process(self):
        asked = {"language": "js", "code": "process.pid"}
        ids = [
            self.client.send("workspace.open", workspace="queued"),
            self.client.send("evaluate", workspace="queued", **asked),
        ]
        self.assertEqual(self.client.result(ids[1]), self.client.result(ids[0])["pid"])

    def test_a_name_that_failed_to_open_runs_nothing_until_it_is_opened_again(self):
        for wrong, code in [
            ({"cwd": "/no/such/folder"}, -32004),
            ({"env": {"A=B": "c"}}, -32602),
            ({"limits": {"disk": 1}}, -32602),
        ]:
            self.assertEqual(self.client.refusal("workspace.open", workspace="failed", **wrong).code, code)
            self.assertEqual(self.client.refusal("evaluate", workspace="failed", language="js", code="1").code, ENDED)
            self.assertNotIn("failed", [row["name"] for row in self.client.ask("workspace.list")])
        self.assertEqual(self.client.open(workspace="failed").evaluate("js", "1"), 1)

    def test_a_made_up_name_is_never_made_at_first_use(self):
        other = self.connect()
        gone = other.open()
        other.close()
        eventually(lambda: not is_alive(gone.pid))
        of_another_run = gone.name.replace(self.client.ask("status")["instance"], "a" * 12)
        for name in gone.name, of_another_run:
            self.assertEqual(self.client.refusal("evaluate", workspace=name, language="js", code="1").code, ENDED)
            self.assertEqual(self.client.refusal("workspace.open", workspace=name).code, -32006)

    def test_the_list_describes_the_process(self):
        listed = self.client.open(workspace="listed", args=["a", 1], env={"STAGE": "test", "HOME": None})
        self.assertEqual(
            listed.evaluate("js", "[koine.args, koine.env, 'HOME' in process.env]"),
            [["a", 1], {"STAGE": "test"}, False],
        )
        (row,) = (row for row in self.client.ask("workspace.list") if row["name"] == "listed")
        self.assertEqual((row["isolated"], row["template"], row["pid"]), (True, "default", listed.pid))
        self.assertGreater(row["memory_bytes"], 0)

    def test_those_that_have_ended_keep_no_descriptors_open(self):
        def count():
            return len(list(Path(f"/proc/{self.daemon.process.pid}/fd").iterdir()))

        self.client.open().ask("workspace.finish")
        before = count()
        for _ in range(20):
            self.client.open().ask("workspace.finish")
        eventually(lambda: count() < before + 10)

    def test_only_an_isolated_workspace_can_be_finished(self):
        self.assertEqual(self.client.refusal("workspace.finish", workspace="never").code, -32004)


class Endings(DaemonCase):
    def test_a_death_answers_the_running_request_and_those_behind_it(self):
        doomed = self.client.open()
        callback = {"f": {"$k": "callback", "id": 1}}
        ids = [self.client.send("evaluate", workspace=doomed.name, language="python", code="f()", bindings=callback)]
        self.client.incoming("callback")
        for code in "await new Promise(() => {})", "1":
            ids.append(self.client.send("evaluate", workspace=doomed.name, language="js", code=code))
        doomed.ask("workspace.signal", signal=signal.SIGKILL)
        for number in ids:
            with self.assertRaisesRegex(Exception, '"reason": "signal", "signal": 9'):
                self.client.result(number)

    def test_a_signal_that_is_sent_behind_the_open_waits_for_it(self):
        for attempt in range(5):
            name = f"signalled {attempt}"
            replies = self.client.batch(
                ("workspace.open", {"workspace": name}),
                ("workspace.signal", {"workspace": name, "signal": signal.SIGKILL}),
                ("evaluate", {"workspace": name, "language": "js", "code": "await new Promise(() => {})"}),
            )
            self.assertEqual(replies[1].get("error"), None)
            self.assertEqual(replies[2]["error"]["data"], {"reason": "signal", "signal": 9})

    def test_code_that_ignores_a_stop_loses_its_process(self):
        stuck = self.client.open()
        error = stuck.failure("python", HANG, timeout_ms=300)
        self.assertEqual((error.code, error.data), (-32001, {"stopped": True}))
        self.assertEqual(stuck.failure("js", "1").data, {"reason": "stopped"})
        eventually(lambda: not is_alive(stuck.pid))

    def test_so_does_a_thread_that_nobody_waits_for(self):
        stuck = self.client.open()
        stuck.evaluate("python", f"import threading; threading.Timer(0.1, lambda: {HANG}).start()")
        eventually(lambda: user_ticks(stuck.pid) > 30)
        self.assertFalse(self.client.ask("cancel", workspace=stuck.name))
        eventually(lambda: not is_alive(stuck.pid))

    def test_an_idle_one_ends_but_not_under_a_request(self):
        idle = self.client.open(idle_ms=1000)
        self.assertEqual(idle.evaluate("python", "import time; time.sleep(1.2); 1"), 1)
        eventually(lambda: not is_alive(idle.pid))
        self.assertEqual(idle.failure("js", "1").data, {"reason": "idle"})

    def test_finish_gives_the_status_and_the_output_of_what_it_waited_for(self):
        job = self.client.open(late_output="next")
        job.evaluate(
            "js",
            "setTimeout(() => { console.log('late'); process.exitCode = 4 }, 200); 0",
        )
        job.evaluate("python", "import atexit; atexit.register(print, 'hook'); 0", output="stream")
        done = job.ask("workspace.finish", output="capture")
        self.assertEqual(done["value"], {"status": 4})
        self.assertEqual(done["stdout"].splitlines()[-1], "hook")
        self.assertEqual(job.failure("js", "1").data, {"reason": "exit", "status": 4})

    def test_what_is_printed_between_requests_is_kept_when_asked(self):
        job = self.client.open(late_output="next")
        job.evaluate(
            "js", "setTimeout(() => { console.log('between'); shared.printed = true }, 50); 0", output="stream"
        )
        eventually(lambda: self.client.ask("has", path="printed"))
        self.assertEqual(job.ask("workspace.finish", output="capture")["stdout"], "between\n")

    def test_a_finished_process_goes_with_the_last_reference(self):
        job = self.client.open()
        note = self.daemon.folder / "note"
        job.evaluate("ruby", "def triple(n) = 3 * n")
        job.evaluate(
            "python",
            "f = open(path, 'w'); f.write('kept'); shared.scale = lambda n: triple(n)",
            bindings={"path": str(note)},
        )
        self.assertEqual(job.ask("workspace.finish"), {"status": 0})
        self.assertEqual(note.read_text(), "kept")
        user = self.connect()
        self.assertEqual(user.ask("evaluate", language="js", code="shared.scale(5)"), 15)
        user.close()
        self.client.ask("delete", path="scale")
        eventually(lambda: not is_alive(job.pid))

    def test_a_reference_to_a_dead_process_raises_its_end(self):
        owner = self.client.open()
        owner.evaluate("python", "import os; shared.orphan = lambda: 1")
        owner.failure("python", "os._exit(5)")
        self.assertEqual(self.client.refusal("call", path="orphan").data, {"reason": "exit", "status": 5})
        other = self.client.open()
        for language, code in (
            ("js", "shared.orphan()"),
            ("python", "shared.orphan()"),
            ("ruby", "shared[:orphan].call"),
        ):
            self.assertEqual(self.client.refusal("evaluate", language=language, code=code).code, ENDED, language)
            self.assertEqual(other.failure(language, code).data, {"reason": "exit", "status": 5}, language)
        self.assertEqual(other.evaluate("js", "try { shared.orphan() } catch (error) { error.type }"), "WorkspaceEnded")


class Output(DaemonCase):
    def test_descriptors_are_in_order_with_the_script(self):
        code = "import os, subprocess\nfor n in range(200): print(n); os.write(1, b'-')\n"
        code += "subprocess.run(['seq', '100000']); print('end')"
        expected = "".join(f"{n}\n-" for n in range(200)) + "".join(f"{n}\n" for n in range(1, 100_001)) + "end\n"
        self.assertEqual(self.client.open().evaluate("python", code, output="capture")["stdout"], expected)

    def test_what_was_written_just_before_a_death_is_not_lost(self):
        for _ in range(10):
            code = "import os; os.write(1, b'out'); os.write(2, b'err'); os._exit(1)"
            data = self.client.open().failure("python", code, output="capture").data
            self.assertEqual((data["stdout"], data["stderr"]), ("out", "err"))

    def test_a_stored_function_prints_for_its_caller(self):
        self.client.open().evaluate("ruby", "shared[:greet] = -> { puts koine.caller.id; 1 }; nil")
        other = self.connect()
        own_id = other.ask("evaluate", language="js", code="koine.caller.id")
        self.assertEqual(other.ask("call", path="greet", output="capture")["stdout"], f"{own_id}\n")
