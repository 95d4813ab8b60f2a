"""Several nodes on one Valkey, all on this machine."""

import socket
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from rows.wire import compare
from servers import FRESH, Client, Server, koined, reply, request, timed, valkey, valkey_command
from table import Row, at_least, at_most, median_of, rate

#: Jobs that one node may have at once, and how long each sleeps.
CAP = 2
NAP = 0.5


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


@contextmanager
def _cluster(size: int, *flags: str, is_durable: bool = False) -> Iterator[tuple[Server, list[Server]]]:
    with ExitStack() as running:
        token = Path(running.enter_context(TemporaryDirectory()), "token")
        token.write_text("the-token-of-the-benchmark")
        port = _free_port()
        keeping = ["--appendonly", "yes", "--appendfsync", "always"] if is_durable else []
        store = running.enter_context(valkey("--bind", "127.0.0.1", "--port", str(port), *keeping))
        nodes = []
        for number in range(size):
            address = f"tcp:127.0.0.1:{_free_port()}"
            joining = [f"--cluster=valkey://127.0.0.1:{port}", f"--node=n{number}", f"--token-file={token}"]
            nodes.append(
                running.enter_context(koined(*joining, f"--advertise={address}", f"--listen={address}", *flags))
            )
            nodes[-1].connect().ask("ping")
        # The peer is reached as the nodes reach it.
        yield replace(store, path=Path(str(port))), nodes


def reads() -> Iterator[Row]:
    read = request("get", path="key"), reply("value")
    with _cluster(3) as (_, nodes), koined() as alone:
        for daemon in (nodes[0], alone):
            daemon.connect().ask("set", path="key", value="value")
        ours, theirs = compare(partial(nodes[0].load, *read), partial(alone.load, *read))
    yield Row("`get` on a node", ours.median, "a lone daemon", theirs.median, at_most(1.1))


def writes() -> Iterator[Row]:
    write = request("set", path="key", value=FRESH), reply(None)
    # The load client must know the reply, so a PING in the same packet answers in place of the entry's id.
    commands = ("CLIENT", "REPLY", "SKIP"), ("XADD", "log", "*", "key", FRESH), ("PING",)
    append = "".join(valkey_command(*words) for words in commands), "+PONG\r\n"
    for keeping, is_durable in ("in memory", False), ("on disk", True):
        work = f"`set` on a node, with Valkey {keeping}"
        with _cluster(1, is_durable=is_durable) as (store, (node,)):
            ours, theirs = compare(partial(node.load, *write, count=1000), partial(store.load, *append, count=1000))
            yield Row(work, ours.median, "its `XADD`", theirs.median, at_most(3))
            ours, theirs = compare(partial(node.load, *write, clients=50), partial(store.load, *append, clients=50))
            yield Row(f"{work}, from 50 clients", ours.rate, "its `XADD`", theirs.rate, None, rate)


def forwarding() -> Iterator[Row]:
    work = request("evaluate", language="python", code="1+1", workspace="w"), reply(2)
    with _cluster(2) as (_, (owner, other)):
        owner.connect().run("python", "1", workspace="w")
        forwarded, local = compare(partial(other.load, *work), partial(owner.load, *work))
    yield Row("`evaluate` through another node", forwarded.median, "on its own node", local.median, at_most(3))


def _run_jobs(count: int, client: Client) -> None:
    for _ in range(count):
        _run_job(client)


def _run_job(client: Client) -> None:
    # The process of this client's last job may not have gone yet.
    while "result" not in (opened := client.exchange("workspace.open")):
        if opened["error"]["code"] != -32005:
            raise RuntimeError(f"workspace.open failed: {opened}")
        time.sleep(0.005)
    name = opened["result"]["workspace"]
    client.run("python", "import time; time.sleep(seconds)", bindings={"seconds": NAP}, workspace=name)
    client.ask("workspace.close", workspace=name)


def _jobs_a_second(size: int) -> float:
    """All the jobs go to the first node, from as many clients as the cluster has room for."""
    rounds = 4
    with _cluster(size, "--engines=python", f"--max-isolated-workspaces={CAP}") as (_, nodes):
        clients = [nodes[0].connect() for _ in range(CAP * size)]

        def work(count: int) -> None:
            with ThreadPoolExecutor(len(clients)) as pool:
                list(pool.map(partial(_run_jobs, count), clients))

        # This starts each node's template.
        work(1)
        seconds = median_of(lambda: timed(lambda: work(rounds)), rounds=3)
    return rounds * len(clients) / seconds


def jobs() -> Iterator[Row]:
    alone = _jobs_a_second(1)
    for size in (2, 4, 8):
        yield Row(
            f"Sleeping jobs on {size} nodes",
            _jobs_a_second(size),
            "1 node",
            alone,
            at_least(0.9 * size),
            "{:.1f}/s".format,
        )
