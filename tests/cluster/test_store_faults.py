"""What the registry does while Valkey is away, and when it comes back with less."""

import itertools
import shutil
import signal
import subprocess
import urllib.error
import urllib.request
from typing import Any

from nodes import UNAVAILABLE, ClusterCase, Node, free_port
from support import PATIENCE, Client, RpcError, eventually
from test_registry import fresh, python


def succeeds(client: Client, method: str, **params: Any) -> bool:
    try:
        client.ask(method, **params)
    except RpcError as error:
        if error.code != UNAVAILABLE:
            raise
        return False
    return True


class FaultCase(ClusterCase):
    flags = ("--engines=python", "--cluster-log-bytes=16KiB")

    def pause(self, process: subprocess.Popen[bytes] | None) -> None:
        assert process is not None
        process.send_signal(signal.SIGSTOP)

    def resume(self, process: subprocess.Popen[bytes] | None) -> None:
        assert process is not None
        process.send_signal(signal.SIGCONT)

    def await_state(self, client: Client, state: Any) -> None:
        eventually(lambda: succeeds(client, "get", fresh=True) and client.ask("get") == state, f"the state {state}")


class Absence(FaultCase):
    def health(self, port: int) -> tuple[int, str]:
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
                f"http://127.0.0.1:{port}/healthz", timeout=PATIENCE
            ) as response:
                return response.status, response.read().decode()
        except urllib.error.HTTPError as error:
            with error:
                return error.code, error.read().decode()

    def test_reads_go_on_and_writes_fail_until_it_is_back(self) -> None:
        port = free_port()
        client = self.connect(self.start_node("a", f"--listen=http:127.0.0.1:{port}", "--cluster-write-ms=1000"))
        eventually(lambda: succeeds(client, "set", path="n", value=1))
        self.valkey.kill()
        eventually(lambda: self.health(port)[0] == 503)
        self.assertIn("Valkey", self.health(port)[1])
        self.assertIn("Valkey", client.ask("status")["store_error"])
        for method, params in ("set", {"path": "m", "value": 2}), ("emit", {"name": "e"}), ("get", {"fresh": True}):
            refusal = client.refusal(method, **params)
            self.assertEqual((refusal.code, refusal.data), (UNAVAILABLE, {"may_have_happened": False}))
        self.assertEqual(python(client, "shared.f = len; shared.f([shared.n])"), 1)

        self.valkey.start()
        eventually(lambda: self.health(port)[0] == 200)
        eventually(lambda: succeeds(client, "set", path="k", value=3))
        self.assertEqual(client.ask("keys"), ["n", "f", "k"])

    def test_a_scripts_failed_write_reaches_the_client_as_what_it_is(self) -> None:
        node = Node(self.valkey.url, "a", "--cluster-write-ms=1000")
        self.addCleanup(node.close)
        node.start()
        client = self.connect(node)
        client.ask("workspace.open", workspace="isolated")
        client.ask("evaluate", language="py", code="1", workspace="common")
        self.valkey.kill()
        eventually(lambda: client.ask("status")["store_error"])
        catching = {
            "py": "try: shared.n = 1\nexcept koine.ForeignError as e: x = [e.type, e.value['may_have_happened']]\nx",
            "js": "try { shared.n = 1 } catch (e) { [e.type, e.value.may_have_happened] }",
            "rb": "begin; shared.n = 1; rescue Koine::ForeignError => e; [e.type, e.value['may_have_happened']]; end",
        }
        for (language, code), workspace in itertools.product(catching.items(), ("common", "isolated")):
            where = {"language": language, "workspace": workspace}
            refusal = client.refusal("evaluate", code="shared.n = 1", **where)
            self.assertEqual((refusal.code, refusal.data), (UNAVAILABLE, {"may_have_happened": False}))
            self.assertEqual(client.ask("evaluate", code=code, **where), ["StoreUnavailable", False])

    def test_a_write_with_no_answer_may_have_happened_and_happens_at_most_once(self) -> None:
        client = self.connect(self.start_node("a", "--cluster-write-ms=60000"))
        client.ask("set", path="log", value=[])
        self.pause(self.valkey.process)
        append = [{"op": "add", "path": "/-", "value": 1}]
        refusal = client.refusal("patch", path="log", patch=append, timeout_ms=2400)
        self.assertEqual((refusal.code, refusal.data), (UNAVAILABLE, {"may_have_happened": True}))
        self.resume(self.valkey.process)
        eventually(lambda: client.ask("status")["store_error"] is None)
        self.assertIn(fresh(client, "log"), ([], [1]))

    def test_a_node_waits_for_it_at_the_start(self) -> None:
        self.valkey.kill()
        waiting = [self.launch(self.prepare_node(name)) for name in "ab"]
        self.assertEqual(waiting[0].stop(), 0)
        self.valkey.start()
        eventually(lambda: "listening on" in waiting[1].log())

    def launch(self, node: Node) -> Node:
        with open(node.folder / "log", "w") as log:
            node.process = subprocess.Popen(node._command, cwd=node.folder, stdout=log, stderr=log)
        eventually(lambda: "waiting for the cluster's state" in node.log())
        return node

    def test_a_write_needs_its_replicas(self) -> None:
        client = self.connect(self.start_node("a", "--cluster-replicas=1"))
        refusal = client.refusal("set", path="n", value=1)
        self.assertEqual((refusal.code, refusal.data), (UNAVAILABLE, {"may_have_happened": True}))
        self.valkey.ask("config", "set", "repl-diskless-sync-delay", "0")
        self.start_valkey("--replicaof", self.valkey.host, str(self.valkey.port))
        eventually(lambda: client.ask("status")["store_error"] is None)
        eventually(lambda: succeeds(client, "set", path="n", value=2))

    def test_a_newer_format_is_refused(self) -> None:
        self.valkey.ask("hset", "{koine}:head", "format", "2")
        with self.assertRaisesRegex(AssertionError, "needs a newer koined"):
            self.start_node("a")


class Trimming(FaultCase):
    def test_a_node_that_falls_behind_loads_a_snapshot(self) -> None:
        behind = self.start_node("behind")
        a, b = self.connect(self.start_node("a")), self.connect(behind)
        python(b, "shared.rows = [[1], [2]]; shared.m = {'f': len, 'x': 1, 'y': 1}; row = shared.rows[1]")
        python(b, "heard = []; koine.observe(shared, 'n', lambda change: heard.append(change.new))")
        b.ask("observe", path="rows")
        self.pause(behind.process)
        fresh(a)
        python(a, "shared.rows.reverse(); shared.rows[0].append(3); del shared.m['x']; shared.m.x = 2")
        python(a, "for n in range(300): shared.n = f'{n:300}'")
        eventually(lambda: int(self.valkey.ask("xlen", "{koine}:log")) < 200, "the log to be trimmed")
        self.resume(behind.process)

        self.assertEqual(int(fresh(b, "n")), 299)
        self.assertIn("loads a snapshot", behind.log())
        eventually(lambda: python(b, "heard and int(heard[-1])") == 299)
        self.assertTrue(b.incoming("changed")["params"]["patch"])
        self.assertEqual(python(b, "row.append(4); list(shared.m)"), ["f", "y", "x"])
        late = self.connect(self.start_node("late"))
        self.assertEqual([fresh(client, "rows") for client in (a, b, late)], [[[2, 3, 4], [1]]] * 3)


class Loss(FaultCase):
    def setUp(self) -> None:
        super().setUp()
        self.node = self.start_node("a")
        self.client = self.connect(self.node)
        self.files = self.valkey.folder / "appendonlydir"

    def lose_the_second_write(self) -> None:
        self.client.ask("set", path="first", value=1)
        shutil.copytree(self.files, self.valkey.folder / "earlier")
        self.client.ask("set", path="second", value=2)
        self.valkey.kill()
        shutil.rmtree(self.files)
        (self.valkey.folder / "earlier").rename(self.files)

    def test_a_node_puts_back_what_valkey_has_lost(self) -> None:
        self.lose_the_second_write()
        self.valkey.start()
        eventually(lambda: "has put its state back" in self.node.log())
        self.await_state(self.connect(self.start_node("b")), {"first": 1, "second": 2})

    def test_a_node_fills_an_emptied_valkey(self) -> None:
        other = self.connect(self.start_node("b"))
        self.client.ask("set", path="first", value=1)
        fresh(other)
        self.valkey.ask("flushall")
        eventually(lambda: succeeds(other, "set", path="second", value=2))
        for client in self.client, self.connect(self.start_node("c")):
            self.await_state(client, {"first": 1, "second": 2})

    def test_another_history_at_the_same_position_wins_and_is_reported(self) -> None:
        python(self.client, "heard = []; koine.observe(shared, '', lambda change: heard.append(change.path))")
        self.lose_the_second_write()
        self.pause(self.node.process)
        self.valkey.start()
        other = self.connect(self.start_node("b"))
        eventually(lambda: succeeds(other, "set", path="third", value=3))
        self.resume(self.node.process)
        self.await_state(self.client, {"first": 1, "third": 3})
        self.assertIn("writes are lost", self.node.log())
        eventually(lambda: python(self.client, "heard") == [["first"], ["second"], []])

    def test_another_cluster_of_the_same_name_is_not_joined(self) -> None:
        self.client.ask("set", path="first", value=1)
        self.pause(self.node.process)
        self.valkey.ask("flushall")
        other = self.connect(self.start_node("b"))
        other.ask("set", path="other", value=1)
        self.resume(self.node.process)
        eventually(lambda: "another cluster" in (self.client.ask("status")["store_error"] or ""))
        self.assertEqual(self.client.refusal("set", path="n", value=1, timeout_ms=2400).code, UNAVAILABLE)
        self.assertEqual((self.client.ask("get"), fresh(other)), ({"first": 1}, {"other": 1}))
