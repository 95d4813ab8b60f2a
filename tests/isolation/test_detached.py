"""Detached jobs."""

import signal

from guest_support import DENIED, PAST_LIMIT, RAISED, GuestCase, NetworkClient
from support import ENDED, Daemon, DaemonCase, RpcError, Workspace, eventually

TIMED_OUT, CANCELLED, NOT_FOUND, INVALID = -32001, -32002, -32004, -32602
FOREVER = "import time\nprint('begun')\nwhile True: time.sleep(0.01)"
#: Runs until the workspace's folder has a file of that name.
UNTIL = "import os, time\nwhile not os.path.exists({!r}): time.sleep(0.01)\n"


def start(place, code, **params):
    return place.evaluate("python", code, detach=True, **params)["job"]


def state_of(client, job):
    return {row["job"]: row["state"] for row in client.ask("job.list")}.get(job)


def text_of(page):
    return "".join(chunk["text"] for chunk in page["chunks"])


class Jobs(GuestCase):
    config = """
        modules = ["modules"]
        [template.guest.sandbox]
        [[token]]
        name = "ann"
        token-file = "ann.token"
        template = "guest"
        call = ["app"]
        [[token]]
        name = "page"
        token-file = "page.token"
        methods = ["call"]
        call = ["app"]
        [[role]]
        name = "student"
        template = "guest"
    """
    flags = ("--engines=python", "--give-up-ms=30000", "--max-jobs=40")
    tokens = ("ann", "page")
    files = {"modules/app.py": "def work():\n  print('private')\n  return 7"}

    def places(self):
        """Each with the token that owns it."""
        return (
            (Workspace(self.sign_in("main"), self.id(), 0), "main"),
            (self.sign_in("main").open(workspace=self.id() + "-apart"), "main"),
            (self.sign_in("ann").open(workspace=self.id()), "ann"),
        )

    def test_jobs_answer_at_once_keep_their_order_and_outlast_the_connection(self):
        for number, (place, token) in enumerate(self.places()):
            first = start(place, UNTIL.format(f"go{number}") + "order = [1]")
            second = start(place, "order.append(2); order + [2**70, b'a']")
            eventually(lambda job=first: state_of(self.client, job) == "running")
            self.assertEqual(state_of(self.client, second), "queued")
            self.assertIn(first, [row.get("job") for row in self.client.ask("status")["running"]])
            place.client.close()

            other = self.sign_in(token)
            waits = [other.send("job.wait", job=second) for _ in range(20)]
            self.assertEqual(other.ask("call", path="app.work"), 7)
            other.ask("file.write", workspace=place.name, path=f"go{number}", data="")
            expected = [1, 2, {"$k": "int", "value": str(2**70)}, {"$k": "bytes", "value": "YQ=="}]
            self.assertEqual([other.result(wait) for wait in waits], [expected] * 20)
            self.assertEqual((other.ask("job.wait", job=second), state_of(other, second)), (expected, "succeeded"))

    def test_a_wait_ends_by_itself_and_only_a_cancel_stops_the_job(self):
        for place, _ in self.places():
            client = place.client
            job, behind = start(place, FOREVER), start(place, "1")
            late = client.refusal("job.wait", job=job, timeout_ms=20)
            self.assertEqual((late.code, late.data), (TIMED_OUT, {"waiting": True}))
            wait = client.send("job.wait", job=job)
            self.assertIs(client.ask("cancel", id=wait), True)
            self.assertRaisesRegex(RpcError, "waiting", client.result, wait)
            self.assertIs(client.ask("job.output", job=job, wait=True)["done"], False)
            for one in behind, job:
                self.assertIs(client.ask("job.cancel", job=one), True)
                self.assertEqual(client.refusal("job.wait", job=one).code, CANCELLED)
                self.assertEqual((client.ask("job.cancel", job=one), state_of(client, one)), (False, "cancelled"))
            own = client.refusal("job.wait", job=start(place, FOREVER, timeout_ms=50))
            self.assertEqual((own.code, own.data), (TIMED_OUT, {"stopped": True}))

    def test_an_error_is_the_one_that_the_request_would_have_had(self):
        for place, _ in self.places():
            direct = place.failure("python", "1 / 0", filename="a.py")
            job = start(place, "1 / 0", filename="a.py")
            failure = place.client.refusal("job.wait", job=job)
            self.assertEqual((failure.code, failure.data, state_of(place.client, job)), (RAISED, direct.data, "failed"))

    def test_a_follower_loses_and_repeats_nothing(self):
        code = "import sys\nfor n in range(300): print(n, 'é' * n, file=sys.stderr if n % 7 else sys.stdout)"
        for place, _ in self.places():
            job, page, chunks = start(place, code + "\nkoine.display(5)"), {"next": 0, "done": False}, []
            while not page["done"]:
                page = place.client.ask("job.output", job=job, since=page["next"], wait=True)
                chunks += page["chunks"]
            self.assertEqual(chunks.pop(), {"stream": "stdout", "text": "5\n", "data": {"text/plain": "5"}})
            self.assertEqual(text_of({"chunks": chunks}), "".join(f"{n} {'é' * n}\n" for n in range(300)))
            self.assertEqual(
                place.client.ask("job.output", job=job, since=page["next"]), {"chunks": [], "next": page["next"]}
            )
            self.assertEqual(place.client.refusal("job.output", job=job, since=page["next"] + 1).code, INVALID)

    def test_each_wait_gets_handles_of_its_own_while_the_workspace_lasts(self):
        for place, _ in self.places():
            job, plain = start(place, "[lambda: 42]"), start(place, "[42]")
            place.ask("release", refs=place.client.ask("job.wait", job=job))
            self.assertEqual(place.ask("call", target=place.client.ask("job.wait", job=job)[0]), 42)
            place.ask("workspace.close")
            eventually(lambda: self.client.ask("status")["handles"] == 0)
            self.assertEqual(place.client.refusal("job.wait", job=job).code, NOT_FOUND)
            self.assertEqual(place.client.ask("job.wait", job=plain), [42])

    def test_a_crash_is_the_outcome_and_the_output_stays(self):
        job = start(self.client.open(), "import os; print('last words'); os.abort()")
        self.assertEqual(self.client.refusal("job.wait", job=job).code, ENDED)
        self.assertIn("last words\n", text_of(self.client.ask("job.output", job=job)))

    def test_what_needs_a_client_is_refused(self):
        callback = {"f": {"$k": "callback", "id": 1}}
        for params, cause in (
            ({}, "named workspace"),
            ({"workspace": "w", "input": True}, "input"),
            ({"workspace": "w", "bindings": callback}, "callback"),
        ):
            refusal = self.client.refusal("evaluate", language="python", code="1", detach=True, **params)
            self.assertEqual(refusal.code, INVALID)
            self.assertIn(cause, refusal.message)

    def test_a_guest_has_only_its_own_jobs_and_no_modules_output(self):
        ann, mains = self.sign_in("ann"), start(Workspace(self.client, "w", 0), "1")
        for method in "job.wait", "job.output", "job.cancel":
            self.assertEqual(ann.refusal(method, job=mains).code, NOT_FOUND)
            self.assertEqual(self.sign_in("page").refusal(method, job=mains).code, DENIED)
        self.assertIsNone(state_of(ann, mains))
        job = ann.ask("call", workspace="own", path="app.work", detach=True)["job"]
        self.assertEqual((ann.ask("job.wait", job=job), ann.ask("job.output", job=job)["chunks"]), (7, []))
        self.assertEqual([client.ask("job.list")[-1]["workspace"] for client in (ann, self.client)], ["own", "ann:own"])

    def test_a_guest_has_a_share_of_the_jobs(self):
        place = self.sign_in("ann").open(workspace="many")
        jobs = [start(place, FOREVER) for _ in range(10)]
        self.assertEqual(place.failure("python", "1", detach=True).code, PAST_LIMIT)
        self.assertEqual(self.client.ask("job.wait", job=start(Workspace(self.client, "w", 0), "1")), 1)
        place.ask("workspace.close")
        for job in jobs:
            self.assertIn(place.client.refusal("job.wait", job=job).code, (CANCELLED, ENDED))

    def test_revoking_a_token_stops_its_jobs(self):
        issued, _other = (self.client.ask("token.issue", role="student", user="bo", ttl_ms=3_600_000) for _ in range(2))
        student = NetworkClient(self.port(), issued["token"])
        job = start(student.open(workspace="w"), FOREVER)
        student.close()
        self.client.ask("job.output", job=job, wait=True)
        self.client.ask("token.revoke", id=issued["id"])
        self.assertEqual(self.client.refusal("job.wait", job=job).code, CANCELLED)


class Bounds(DaemonCase):
    flags = (
        "--engines=python",
        "--max-jobs=3",
        "--max-job-output-bytes=2000",
        "--max-job-bytes=50000",
        "--timeout-ms=30000",
    )

    def finished(self, code):
        job = start(Workspace(self.client, "quick", 0), code)
        eventually(lambda: state_of(self.client, job) not in ("queued", "running"))
        return job

    def test_only_finished_jobs_make_room(self):
        place = Workspace(self.client, "slow", 0)
        running = [start(place, FOREVER)]
        done = [self.finished("1") for _ in range(3)]
        self.assertEqual([row["job"] for row in self.client.ask("job.list")], running + done[1:])
        self.assertEqual(self.client.refusal("job.wait", job=done[0]).code, NOT_FOUND)
        running += [start(place, "1"), start(place, "1")]
        self.assertEqual(place.failure("python", "1", detach=True).code, PAST_LIMIT)
        place.ask("workspace.close")
        self.assertEqual([self.client.refusal("job.wait", job=job).code for job in running], [CANCELLED] * 3)

    def test_the_end_of_long_output_is_kept(self):
        page = self.client.ask("job.output", job=self.finished("for n in range(5000): print('€', n)"))
        whole = "".join(f"€ {n}\n" for n in range(5000)).encode()
        self.assertEqual((text_of(page).encode(), page["next"]), (whole[page["dropped"] :], len(whole)))
        self.assertTrue(1500 < len(whole) - page["dropped"] <= 2000)

    def test_results_count(self):
        first, second = self.finished("'a' * 30_000"), self.finished("'b' * 30_000")
        self.assertEqual((state_of(self.client, first), self.client.ask("job.wait", job=second)), (None, "b" * 30_000))
        self.assertIn("max-job-bytes", self.client.refusal("job.wait", job=self.finished("'c' * 60_000")).message)

    def test_a_job_has_no_deadline_is_forgotten_in_time_and_ends_with_the_daemon(self):
        daemon = Daemon(flags=("--engines=python", "--timeout-ms=50", "--job-keep-ms=1", "--shutdown-ms=50"))
        self.addCleanup(daemon.close)
        daemon.start()
        place = Workspace(self.connect(daemon), "w", 0)
        job = start(place, UNTIL.format("go") + "time.sleep(0.2); 5")
        wait = place.client.send("job.wait", job=job, timeout_ms=0)
        place.client.ask("ping")
        daemon.file("go", "")
        self.assertEqual(place.client.result(wait), 5)
        eventually(lambda: place.client.ask("job.list") == [])

        wait = place.client.send("job.wait", job=start(place, FOREVER), timeout_ms=0)
        place.client.ask("ping")
        daemon.process.send_signal(signal.SIGTERM)
        self.assertRaisesRegex(RpcError, "the daemon is stopping", place.client.result, wait)
        self.assertEqual(daemon.process.wait(), 0)
