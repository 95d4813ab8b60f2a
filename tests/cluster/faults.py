"""Breaks a cluster of three nodes and three Valkeys with Sentinels, under concurrent writers: [ROUNDS [SEED]].

Each round has every fault once, in an order that the seed gives.
"""

import itertools
import random
import signal
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress

from history import FreshRead, History, Outcome, Write
from network import Host, enter_own_namespaces
from nodes import UNAVAILABLE, Node, ValkeyServer
from support import ENDED, Client, RpcError, eventually

TEST_FAILED = -32007
TIMED_OUT = -32001
DEADLINE_MS = 2000


class Sentinel(ValkeyServer):
    def __init__(self, host: Host, primary: ValkeyServer) -> None:
        watching = f"monitor main {primary.host} {primary.port} 2", "down-after-milliseconds main 1500"
        config = "".join(f"sentinel {line}\n" for line in (*watching, "failover-timeout main 3000"))
        super().__init__("--sentinel", host=host.ip, prefix=host.prefix, config=config)


class Cluster:
    def __init__(self, running: ExitStack) -> None:
        self.hosts = {host.ip: host for host in map(Host.make, range(1, 10))}
        hosts = list(self.hosts.values())
        quick = "--repl-diskless-sync-delay", "0"
        self.valkeys = [ValkeyServer(*quick, host=host.ip, prefix=host.prefix) for host in hosts[:3]]
        first = self.valkeys[0]
        for replica in self.valkeys[1:]:
            (replica.folder / "valkey.conf").write_text(f"replicaof {first.host} {first.port}\n")
        self.sentinels = [Sentinel(host, first) for host in hosts[3:6]]
        for server in self.valkeys:
            running.callback(server.close)
            server.start()
        eventually(lambda: first.ask("info", "replication").count("state=online") == 2, "the replicas")
        for server in self.sentinels:
            running.callback(server.close)
            server.start()

        url = "valkey+sentinel://" + ",".join(f"{each.host}:{each.port}" for each in self.sentinels) + "/main"
        flags = "--engines=python", "--allow-plaintext", "--cluster-replicas=1", "--cluster-log-bytes=16KiB"
        flags += ("--cluster-lease-ms=2000",)
        self.nodes = [Node(url, f"n{host.number}", *flags, host=host.ip, prefix=host.prefix) for host in hosts[6:]]
        for node in self.nodes:
            running.callback(node.close)
            node.start()

    def primary(self) -> ValkeyServer:
        named = self.sentinels[0].ask("sentinel", "get-master-addr-by-name", "main").split()[0]
        return next(server for server in self.valkeys if server.host == named)

    def is_whole(self) -> bool:
        views = [sentinel.ask("info", "sentinel") for sentinel in self.sentinels]
        primary = self.primary()
        wanted = f"status=ok,address={primary.host}:{primary.port},slaves=2,sentinels=3"
        return all(wanted in view for view in views) and primary.ask("info", "replication").count("state=online") == 2

    def host_of(self, node: Node) -> Host:
        return self.hosts[node.advertised.split(":")[1]]


class Faults:
    """Each method makes one, and undoes it."""

    def __init__(self, cluster: Cluster, chance: random.Random) -> None:
        self.cluster, self.chance = cluster, chance

    def all(self) -> list[Callable[[], None]]:
        of_nodes = [self.kill_a_node, self.freeze_a_node, self.cut_off_a_node, self.lose_valkeys_answers]
        return [*of_nodes, self.restart_every_valkey, self.kill_the_primary, self.cut_off_the_primary]

    def kill_a_node(self) -> None:
        node = self.chance.choice(self.cluster.nodes)
        node.kill()
        self._last()
        node.start()

    def freeze_a_node(self) -> None:
        process = self.chance.choice(self.cluster.nodes).process
        process.send_signal(signal.SIGSTOP)
        self._last()
        process.send_signal(signal.SIGCONT)

    def cut_off_a_node(self) -> None:
        host = self.cluster.host_of(self.chance.choice(self.cluster.nodes))
        host.cut_from(self.cluster.hosts.values())
        self._last()
        host.mend()

    def lose_valkeys_answers(self) -> None:
        host = self.cluster.host_of(self.chance.choice(self.cluster.nodes))
        host.cut_from([self.cluster.hosts[self.cluster.primary().host]], only_input=True)
        self._last()
        host.mend()

    def restart_every_valkey(self) -> None:
        primary = self.cluster.primary()
        for server in self.cluster.valkeys:
            server.kill()
        self._last()
        for server in sorted(self.cluster.valkeys, key=lambda server: server is not primary):
            server.start()

    def kill_the_primary(self) -> None:
        former = self.cluster.primary()
        former.kill()
        self._await_successor(former)
        former.start()

    def cut_off_the_primary(self) -> None:
        """The nodes still reach it, while the Sentinels replace it."""
        former = self.cluster.primary()
        servers = *self.cluster.valkeys, *self.cluster.sentinels
        self.cluster.hosts[former.host].cut_from(self.cluster.hosts[server.host] for server in servers)
        self._await_successor(former)
        self.cluster.hosts[former.host].mend()

    def _await_successor(self, former: ValkeyServer) -> None:
        eventually(lambda: self.cluster.primary() is not former, "a failover")

    def _last(self) -> None:
        time.sleep(self.chance.uniform(0.5, 5))


def outcome_of(error: RpcError) -> Outcome:
    if error.code == UNAVAILABLE:
        return "unknown" if error.data["may_have_happened"] else "refused"
    if error.code == TIMED_OUT:
        return "unknown"
    assert error.code == TEST_FAILED, error
    return "refused"


class Writer(threading.Thread):
    """Appends, claims numbers and reads on one node, and runs code in workspaces that may be on any."""

    def __init__(self, name: str, node: Node, history: History, runs: str, seed: int) -> None:
        super().__init__(name=name, daemon=True)
        self.node, self.history, self.runs = node, history, runs
        self.chance = random.Random(f"{seed} {name}")
        self.marks = (f"{name}.{number}" for number in itertools.count())
        self.acknowledged = 0
        self.is_wanted = True
        self.has_ended_well = False

    def run(self) -> None:
        while self.is_wanted:
            with suppress(OSError), closing(Client(self.node.path)) as client:
                while self.is_wanted:
                    self.chance.choices([self.append, self.claim, self.read, self.evaluate], [4, 3, 2, 1])[0](client)
                    time.sleep(self.chance.uniform(0, 0.02))
            time.sleep(0.05)
        self.has_ended_well = True

    def append(self, client: Client, *more: dict, claims: int | None = None) -> None:
        mark, began, outcome = next(self.marks), time.monotonic(), "unknown"
        steps = [*more, {"op": "add", "path": "/marks/-", "value": mark}, {"op": "add", "path": "/last", "value": mark}]
        try:
            client.ask("patch", path="run", patch=steps, timeout_ms=DEADLINE_MS)
            outcome = "done"
            self.acknowledged += 1
        except RpcError as error:
            outcome = outcome_of(error)
        finally:
            self.history.writes.append(Write(mark, began, time.monotonic(), outcome, claims))

    def claim(self, client: Client) -> None:
        seen = client.ask("get", path="run.counter")
        test = {"op": "test", "path": "/counter", "value": seen}
        self.append(client, test, {"op": "replace", "path": "/counter", "value": seen + 1}, claims=seen)

    def read(self, client: Client) -> None:
        began = time.monotonic()
        try:
            last_mark = client.ask("get", path="run.last", fresh=True, timeout_ms=DEADLINE_MS)
            self.history.reads.append(FreshRead(began, last_mark))
        except RpcError as error:
            assert error.code in (UNAVAILABLE, TIMED_OUT), error

    def evaluate(self, client: Client) -> None:
        workspace = f"w{self.chance.randrange(6)}"
        code = "with open(runs, 'a') as file: print(mark, file=file)"
        bindings = {"runs": self.runs, "mark": next(self.marks)}
        try:
            client.ask(
                "evaluate", workspace=workspace, language="py", code=code, bindings=bindings, timeout_ms=DEADLINE_MS
            )
        except RpcError as error:
            assert error.code in (ENDED, UNAVAILABLE, TIMED_OUT, -32002), error
            if error.code == ENDED:
                with suppress(RpcError):
                    client.ask("workspace.close", workspace=workspace)


def await_recovery(cluster: Cluster, writers: list[Writer]) -> None:
    eventually(cluster.is_whole, "Valkey and the Sentinels to recover")
    for writer, before in [(writer, writer.acknowledged) for writer in writers]:
        eventually(lambda: writer.acknowledged > before or not writer.is_alive(), f"writes on {writer.node.name}")  # noqa: B023
        assert writer.is_alive(), f"{writer.name} got an answer that no fault explains"


def judge(cluster: Cluster, history: History, runs: list[str]) -> list[str]:
    def replicas_if_equal() -> list[dict]:
        with ExitStack() as opened, suppress(RpcError):
            clients = [opened.enter_context(closing(Client(node.path))) for node in cluster.nodes]
            found = [client.ask("get", path="run", fresh=True) for client in clients]
            members = [len(client.ask("status")["cluster"]["nodes"]) for client in clients]
            return found if found == found[:1] * 3 and members == [3] * 3 else []
        return []

    state = eventually(replicas_if_equal, "three equal replicas that know each other")[0]
    repeated = [f"{mark} was run {times} times" for mark, times in Counter(runs).items() if times > 1]
    return history.flaws(state["marks"], state["counter"]) + repeated


def play(cluster: Cluster, rounds: int, seed: int) -> list[str]:
    history, chance = History(), random.Random(seed)
    runs = cluster.nodes[0].file("runs", "")
    with closing(Client(cluster.nodes[0].path)) as client:
        client.ask("set", path="run", value={"marks": [], "counter": 0, "last": ""})
    for node in cluster.nodes:
        with closing(Client(node.path)) as client:
            client.ask("get", path="run", fresh=True)
    writers = [Writer(node.name + half, node, history, str(runs), seed) for node in cluster.nodes for half in "ab"]
    for writer in writers:
        writer.start()
    await_recovery(cluster, writers)
    faults = Faults(cluster, chance).all()
    for _ in range(rounds):
        for fault in chance.sample(faults, len(faults)):
            print(fault.__name__.replace("_", " "), flush=True)
            fault()
            await_recovery(cluster, writers)
    for writer in writers:
        writer.is_wanted = False
    for writer in writers:
        writer.join()
        assert writer.has_ended_well, f"{writer.name} got an answer that no fault explains"
    ran = runs.read_text().split()
    outcomes = dict(Counter(write.outcome for write in history.writes))
    print(f"writes {outcomes}, {len(history.reads)} fresh reads, {len(ran)} scripts")
    return judge(cluster, history, ran)


def main(rounds: int = 10, seed: int = 1) -> None:
    enter_own_namespaces()
    with ExitStack() as running:
        cluster = Cluster(running)
        try:
            flaws = play(cluster, rounds, seed)
            assert not flaws, "\n".join(flaws[:20])
        except BaseException:
            for node in cluster.nodes:
                print(f"--- {node.name}, status {node.process.poll()}\n{node.log()[-3000:]}")
            raise
    print("no acknowledged write is lost or doubled, all have one order, and the replicas are equal")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
