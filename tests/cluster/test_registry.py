"""One registry, one set of events and one set of tokens over the nodes of a cluster."""

import base64
import http.client
import json
import select
import signal
import socket
from typing import Any

from nodes import TOKEN, ClusterCase, Node, free_port
from support import PATIENCE, Client, Daemon, RpcError, eventually

PAST_LIMIT, NOT_ALLOWED, TEST_FAILED = -32005, -32006, -32007

RANDOM_WRITES = """
import random

def shake(seed, rounds):
    dice = random.Random(seed)
    def value(depth=0):
        kind = dice.randrange(7 if depth < 2 else 4)
        if kind < 3: return dice.randrange(100)
        if kind == 3: return shake
        if kind == 4: return [value(depth + 1) for _ in range(dice.randrange(3))]
        return {dice.choice("abct"): value(depth + 1) for _ in range(dice.randrange(3))}
    def path():
        return "".join("/" + dice.choice("abct0") for _ in range(dice.randrange(1, 3)))
    for _ in range(rounds):
        try:
            place = shared
            while dice.randrange(3) and len(place):
                inner = place[dice.randrange(len(place)) if hasattr(place, "append") else dice.choice(list(place))]
                if not hasattr(inner, "clear"): break
                place = inner
            if hasattr(place, "append"):
                adding = [lambda: place.append(value()), lambda: place.insert(0, value())]
                dice.choice([*adding, place.pop, place.reverse])()
            else:
                key, op = dice.choice("abct"), dice.choice(["add", "remove", "replace", "move", "copy"])
                dice.choice([
                    lambda: place.__setitem__(key, value()),
                    lambda: place.__setitem__(key, value()),
                    lambda: place.pop(key),
                    lambda: place.setdefault(key, value()),
                    lambda: place.update({key: value(), "c": value()}),
                    lambda: koine.patch("", [{"op": op, "path": path(), "from": path(), "value": value()}]),
                ])()
        except (LookupError, ValueError, TypeError):
            pass
"""


def python(client: Client, code: str, **params: Any) -> Any:
    return client.ask("evaluate", language="python", code=code, **params)


def fresh(client: Client, path: str = "") -> Any:
    return client.ask("get", path=path, fresh=True)


def together(*runs: tuple[Client, str]) -> list[Any]:
    sent = [(client, client.send("evaluate", language="python", code=code)) for client, code in runs]
    return [client.result(number) for client, number in sent]


def back_up(client: Client) -> bytes:
    data, more = b"", {}
    while True:
        part = client.ask("state.backup", **more)
        data += base64.b64decode(part["data"]["value"])
        if part["next"] is None:
            return data
        more = {"next": part["next"]}


def restore(client: Client, data: bytes) -> Any:
    first, rest = ({"$k": "bytes", "value": base64.b64encode(part).decode()} for part in (data[:100], data[100:]))
    return client.ask("state.restore", data=rest, next=client.ask("state.restore", data=first, more=True)["next"])


class TwoNodes(ClusterCase):
    def setUp(self) -> None:
        super().setUp()
        self.nodes = self.start_node("a"), self.start_node("b")
        self.a, self.b = map(self.connect, self.nodes)

    def everywhere(self, code: str) -> None:
        python(self.a, code)
        self.b.ask("get", fresh=True, **{"as": "none"})


class Writes(TwoNodes):
    def test_appends_and_pops_are_atomic(self) -> None:
        self.everywhere("shared.queue = []")
        together(
            *(
                (client, f"for n in range(100): shared.queue.append({at} + n)")
                for client, at in ((self.a, 0), (self.b, 100))
            )
        )
        self.assertEqual(fresh(self.a, "queue"), fresh(self.b, "queue"))
        taken = together(*((client, "[shared.queue.pop(0) for _ in range(100)]") for client in (self.a, self.b)))
        self.assertEqual(sorted(taken[0] + taken[1]), list(range(200)))

    def test_a_test_is_judged_in_the_one_order(self) -> None:
        self.everywhere("shared.n = 0")
        count = """
won = 0
while won < 30:
    n = shared.n
    try:
        koine.patch("n", [{"op": "test", "path": "", "value": n}, {"op": "replace", "path": "", "value": n + 1}])
        won += 1
    except ValueError:
        pass
"""
        together((self.a, count), (self.b, count))
        self.assertEqual(fresh(self.a, "n"), 60)
        steps = [{"op": "add", "path": "/m", "value": 1}, {"op": "test", "path": "/n", "value": 0}]
        self.assertEqual(self.b.refusal("patch", patch=steps).code, TEST_FAILED)
        self.assertEqual(fresh(self.a), {"n": 60})

    def test_a_slow_method_is_not_starved_by_another_node(self) -> None:
        self.everywhere("shared.xs = list(range(30, 0, -1)); shared.done = False")
        busy = "while not shared.done: shared.xs[29] = shared.xs[29] + 1000"
        slow = "import time\nwhile shared.xs[29] == 1: pass\n"
        slow += "shared.xs.sort(key=lambda x: time.sleep(0.0005) or x)\nshared.done = True"
        together((self.b, busy), (self.a, slow))
        self.assertEqual(fresh(self.b, "xs")[:29], list(range(2, 31)))

    def test_a_proxy_keeps_meaning_its_list(self) -> None:
        self.everywhere("shared.rows = [[1], [2]]; row = shared.rows[1]")
        python(self.b, "shared.rows.insert(0, [0]); shared.rows.reverse()")
        python(self.a, "row.append(3)")
        self.assertEqual(fresh(self.b, "rows"), [[2, 3], [1], [0]])
        python(self.b, "shared.rows = [[7], [8]]")
        self.assertEqual(python(self.a, "row.append(4); list(row)"), [2, 3, 4])
        self.assertEqual(fresh(self.b, "rows"), [[7], [8]])

    def test_values_are_exact(self) -> None:
        value = "{'z': 2**80, 1: 1.0, (1, 2): b'\\xff', 'a': [None, -0.0, '\\ud800']}"
        self.everywhere(f"shared.v = {value}")
        self.assertEqual(python(self.b, "ascii(koine.copy(shared.v))"), python(self.a, "ascii(koine.copy(shared.v))"))
        self.assertIs(python(self.b, f"shared.v == {value}"), True)

    def test_functions_stay_on_their_node(self) -> None:
        self.everywhere("shared.api = {'f': lambda: 'a', 'n': 1}; shared.xs = [len, 5]")
        self.assertEqual(fresh(self.b), {"api": {"n": 1}, "xs": [None, 5]})
        python(self.b, "shared.api = {'f': lambda: 'b', 'n': 2}; shared.xs.append(6)")
        self.assertEqual(fresh(self.a, "api.n"), 2)
        self.assertEqual([client.ask("call", path="api.f") for client in (self.a, self.b)], ["a", "b"])
        self.assertEqual(python(self.a, "shared.xs[0](shared.xs)"), 3)
        test = [{"op": "test", "path": "/f", "value": None}]
        self.assertIn("test a function", self.a.refusal("patch", path="api", patch=test).message)
        self.b.ask("set", path="api.f", value=3)
        self.assertEqual(json.dumps(fresh(self.a, "api")), json.dumps({"n": 2, "f": 3}))

    def test_only_the_writer_judges_by_its_limits(self) -> None:
        small = self.connect(self.start_node("small", "--max-registry-bytes=20000", "--max-nesting=12"))
        self.assertEqual(small.refusal("set", path="big", value="x" * 30_000).code, PAST_LIMIT)
        python(self.a, "shared.big = 'x' * 30000; shared.deep = eval('[' * 20 + '1' + ']' * 20)")
        self.assertEqual(len(fresh(small, "big")), 30_000)
        self.assertEqual(small.ask("keys"), ["big", "deep"])
        self.assertIs(small.ask("delete", path="big"), True)


class Local(TwoNodes):
    flags = ("--engines=python", "--transient=a.t", "--transient=t", "--cluster-log-bytes=8KiB")

    def test_transient_data_is_each_node_s_own(self) -> None:
        self.a.ask("set", path="a.t.x", value=1)
        self.b.ask("set", path="a", value={"t": 2, "n": 1})
        self.assertEqual((fresh(self.a), fresh(self.b)), ({"a": {"t": {"x": 1}, "n": 1}}, {"a": {"t": 2, "n": 1}}))
        spanning = [{"op": "add", "path": "/t", "value": 1}, {"op": "add", "path": "/u", "value": 1}]
        self.assertIn("span transient and common", self.a.refusal("patch", patch=spanning).message)
        self.b.ask("delete", path="a")
        self.assertEqual((fresh(self.a), fresh(self.b)), ({"a": {"t": {"x": 1}}}, {}))
        self.valkey.kill()
        self.a.ask("patch", patch=spanning[:1])
        self.assertEqual(python(self.a, "shared.a.t.x += 1; [shared.t, shared.a.t.x]"), [1, 2])

    def test_replicas_stay_equal_whatever_is_local(self) -> None:
        together((self.a, RANDOM_WRITES + "shake(1, 700)"), (self.b, RANDOM_WRITES + "shake(2, 700)"))
        late = self.connect(self.start_node("late"))
        common = json.dumps(fresh(late))
        for client in self.a, self.b:
            fresh(client)
            self.assert_has_common(client.ask("get"), json.loads(common))

    def assert_has_common(self, found: Any, common: Any) -> None:
        if isinstance(common, dict):
            self.assertEqual([key for key in found if key in common], list(common))
            for key, item in found.items():
                if key in common:
                    self.assert_has_common(item, common[key])
                elif key != "t":
                    self.assertIsInstance(item, dict)
                    if "$k" not in item:
                        self.assert_has_common(item, {})
        elif isinstance(common, list):
            for item, twin in zip(found, common, strict=True):
                self.assert_has_common(item, twin)
        elif common is not None or not isinstance(found, dict):
            self.assertEqual(found, common)


class Modules(ClusterCase):
    def start_with_module(self, name: str) -> Client:
        node = self.prepare_node(name, "--modules=modules")
        node.file(
            "modules/shop.py",
            f"def who(): return {name!r}\ndef sell(): shared.shop.sold = shared.shop.get('sold', 0) + 1",
        )
        node.start()
        return self.connect(node)

    def test_each_node_has_its_own_modules_and_all_have_their_state(self) -> None:
        a, bare = self.start_with_module("a"), self.connect(self.start_node("bare"))
        self.assertEqual(fresh(bare), {})
        a.ask("call", path="shop.sell")
        b = self.start_with_module("b")
        b.ask("call", path="shop.sell")
        self.assertEqual((fresh(bare), fresh(a, "shop.sold")), ({"shop": {"sold": 2}}, 2))
        bare.ask("delete", path="shop")
        self.assertEqual(
            [(fresh(client, "shop").keys(), client.ask("call", path="shop.who")) for client in (a, b)],
            [({"who", "sell"}, "a"), ({"who", "sell"}, "b")],
        )


class Hearing(TwoNodes):
    def test_a_writer_calls_its_own_observers(self) -> None:
        note = "lambda c: heard.append([c.prior, c.new, shared.get('n')])"
        observe = f"heard = []; koine.observe(shared, 'n', {note}, prior=True)"
        together((self.a, observe), (self.b, observe))
        self.assertEqual(python(self.a, "shared.n = 1; heard"), [[True, None, None], [False, 1, 1]])
        eventually(lambda: python(self.b, "[call[:2] for call in heard]") == [[True, None], [False, 1]])

    def test_observers_and_listeners_hear_one_order(self) -> None:
        hear = "heard = []; koine.observe(shared, 'n', lambda c: heard.append(c.new))"
        hear += "; koine.on('e', lambda n, _: heard.append(n))"
        together((self.a, hear), (self.b, hear))
        write = "for n in range({}, 100, 2): shared.n = n; koine.emit('e', -n)"
        together((self.a, write.format(1)), (self.b, write.format(2)))
        eventually(lambda: python(self.a, "len(heard)") == python(self.b, "len(heard)") == 198)
        self.assertEqual(python(self.a, "heard"), python(self.b, "heard"))

    def test_a_stuck_observer_holds_up_no_other(self) -> None:
        python(self.b, "import threading; gate = threading.Event(); koine.observe(shared, 'n', lambda c: gate.wait())")
        other = self.connect(self.nodes[1])
        python(other, "heard = []; koine.observe(shared, 'n', lambda c: heard.append(c.new))")
        python(self.a, "for n in range(3): shared.n = n")
        self.assertEqual(fresh(other, "n"), 2)
        eventually(lambda: python(other, "heard") == [0, 1, 2])
        python(self.b, "gate.set()")

    def test_a_feedback_loop_between_nodes_ends(self) -> None:
        python(self.a, "koine.on('ping', lambda n, _: koine.emit('pong', n + 1))")
        python(self.b, "koine.on('pong', lambda n, _: koine.emit('ping', n + 1))")
        self.a.ask("emit", name="ping", payload=0)
        eventually(lambda: any("a feedback loop" in node.log() for node in self.nodes))

    def test_a_function_in_an_event_stays_on_its_node(self) -> None:
        listen = "heard = []; koine.on('e', lambda payload, _: heard.append(payload))"
        together((self.a, listen), (self.b, listen))
        self.assertEqual(python(self.a, "koine.emit('e', {'f': len, 'n': 1}); heard[0]['f']('ab')"), 2)
        eventually(lambda: python(self.b, "heard") == [{"f": None, "n": 1}])

    def test_a_cursor_resumes_on_another_node(self) -> None:
        self.a.ask("set", path="rooms", value=[{"lines": []}, {"lines": ["z"]}])
        cursor = self.a.ask("observe", path="rooms.0.lines")["cursor"]
        python(self.a, "shared.rooms[0].lines.append('x'); shared.other = 1")
        python(self.a, "shared.rooms[1].lines.append('y'); shared.rooms.pop(0)")
        heard = [self.a.incoming("changed")["params"] for _ in range(2)]
        self.assertIs(self.b.ask("observe", path="rooms.0.lines", since=cursor)["resumed"], True)
        resumed = [self.b.incoming("changed")["params"] for _ in range(2)]
        self.assertEqual([each["patch"] for each in resumed], [each["patch"] for each in heard])

        late = self.connect(self.start_node("late"))
        self.assertIs(late.ask("observe", path="rooms.0.lines", since=resumed[0]["cursor"])["resumed"], True)
        self.a.ask("set", path="rooms.0.lines.0", value="w")
        self.assertEqual(late.incoming("changed")["params"]["patch"], heard[1]["patch"])
        self.assertEqual(late.incoming("changed")["params"]["patch"][0]["value"], "w")
        self.assertEqual(self.b.ask("observe", path="other", since=cursor)["value"], 1)


class Jobs(TwoNodes):
    def test_one_node_runs_a_job_until_it_dies(self) -> None:
        self.everywhere("shared.runs = []")
        for client, name in (self.a, "a"), (self.b, "b"):
            python(client, f"koine.every(20, lambda: shared.runs.append({name!r}), once='tick')", workspace=name)
        eventually(lambda: len(fresh(self.b, "runs")) > 5)
        self.nodes[0].kill()
        runs = eventually(lambda: (runs := fresh(self.b, "runs"))[-1] == "b" and runs)
        self.assertEqual((runs[0], runs), ("a", sorted(runs)))

    def test_isolated_workspaces_of_a_lone_daemon_share_a_job(self) -> None:
        alone = Daemon(flags=self.flags)
        self.addCleanup(alone.close)
        alone.start()
        client = self.connect(alone)
        client.ask("set", path="runs", value=[])
        first, second = client.open(), client.open()
        for workspace, name in (first, "a"), (second, "b"):
            workspace.evaluate("python", f"job = koine.every(20, lambda: shared.runs.append({name!r}), once='tick')")
        eventually(lambda: len(fresh(client, "runs")) > 5)
        self.assertEqual(set(fresh(client, "runs")), {"a"})
        first.evaluate("python", "job.cancel()")
        eventually(lambda: fresh(client, "runs")[-1] == "b")


class Tokens(TwoNodes):
    config = '[[role]]\nname = "member"\nmethods = ["get"]\nread = ["board"]\n'

    def dial(self, node: Node) -> Client:
        client = Client.__new__(Client)
        client.attach(socket.create_connection(("127.0.0.1", node.port), PATIENCE))
        self.addCleanup(client.close)
        return client

    def sign_in(self, node: Node, token: str) -> Client:
        client = self.dial(node)
        client.ask("auth", token=token)
        return client

    def test_tokens_and_revocations_hold_everywhere(self) -> None:
        token = self.a.ask("token.issue", role="member", user="ann", ttl_ms=600_000)["token"]
        late = self.start_node("late")
        sessions = [self.sign_in(node, token) for node in (*self.nodes, late)]
        self.assertEqual(self.b.ask("token.revoke", user="ann"), 1)
        for session in sessions:
            with self.assertRaises(ConnectionError):
                session.incoming("event")
        with self.assertRaises(RpcError) as refusal:
            self.sign_in(late, token)
        self.assertEqual(refusal.exception.code, NOT_ALLOWED)

    def test_a_token_works_at_once_on_a_node_that_is_behind(self) -> None:
        port = free_port()
        behind = self.start_node("behind", f"--listen=http:127.0.0.1:{port}")
        assert behind.process is not None
        self.a.ask("set", path="board", value=7)
        behind.process.send_signal(signal.SIGSTOP)
        python(self.a, "for n in range(100): shared.filler = n")
        token = self.a.ask("token.issue", role="member", user="ann", ttl_ms=600_000)["token"]
        post = http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE)
        self.addCleanup(post.close)
        body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "get", "params": {"path": "board"}})
        post.request("POST", "/rpc", body, {"Authorization": f"Bearer {token}", "Content-Type": "application/json"})
        behind.process.send_signal(signal.SIGCONT)
        self.assertEqual(self.sign_in(behind, token).ask("get", path="board"), 7)
        self.assertEqual(json.load(post.getresponse())["result"], 7)

    def test_unknown_tokens_hold_up_nobody_while_valkey_stands_still(self) -> None:
        valkey = self.valkey.process
        assert valkey is not None

        def overtakes_strangers() -> bool:
            self.a.ask("get", fresh=True)
            valkey.send_signal(signal.SIGSTOP)
            strangers = [self.dial(self.nodes[0]) for _ in range(3)]
            greetings = [stranger.send("auth", token="0" * 64) for stranger in strangers]
            self.sign_in(self.nodes[0], TOKEN)
            answered, _, _ = select.select([stranger.socket for stranger in strangers], [], [], 0)
            for stranger, greeting in zip(strangers, greetings, strict=True):
                with self.assertRaisesRegex(RpcError, "the token is wrong"):
                    stranger.result(greeting)
            valkey.send_signal(signal.SIGCONT)
            eventually(lambda: self.a.ask("status")["store_error"] is None)
            return not answered

        eventually(overtakes_strangers, "a client to get in while strangers wait")

    def test_a_backup_goes_from_a_cluster_to_a_lone_daemon_and_to_another_cluster(self) -> None:
        data = {"board": [1, {"a": 2.0}], "n": "x" * 300_000}
        self.a.ask("patch", patch=[{"op": "add", "path": "", "value": data}])
        token = self.a.ask("token.issue", role="member", user="ann", ttl_ms=600_000)["token"]
        backup = back_up(self.b)
        with self.assertRaisesRegex(RpcError, "not empty: it has data at board"):
            restore(self.a, backup)

        alone = Daemon(self.config, self.flags)
        self.addCleanup(alone.close)
        alone.start()
        lone = self.connect(alone)
        with self.assertRaisesRegex(RpcError, "cannot use the backup"):
            restore(lone, backup[: len(backup) // 2])
        self.assertEqual(restore(lone, backup), {"keys": 2, "tokens": 1})

        first, second = (self.start_node(name, "--cluster-name=other") for name in "cd")
        restore(self.connect(first), back_up(lone))
        self.assertEqual(self.sign_in(second, token).ask("get", path="board", fresh=True), data["board"])
        self.assertEqual(fresh(self.connect(second)), data)
