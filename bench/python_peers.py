"""Prints the median seconds for RPyC or ipykernel to evaluate 1+1 on a Unix socket. Needs the peers installed."""

import multiprocessing
import sys
import tempfile
from pathlib import Path
from statistics import median

import rpyc
from jupyter_client.manager import KernelManager
from rpyc.utils.server import OneShotServer

from servers import timed


def time_rpyc(folder: Path) -> float:
    path = str(folder / "rpyc")
    server = OneShotServer(rpyc.ClassicService, socket_path=path)
    server.listener.listen()
    multiprocessing.get_context("fork").Process(target=server.start, daemon=True).start()
    with rpyc.classic.unix_connect(path) as connection:
        return median(timed(lambda: connection.eval("1+1")) for _ in range(3000))


def time_ipykernel(folder: Path) -> float:
    manager = KernelManager(transport="ipc", ip=str(folder / "kernel"))
    manager.start_kernel(env={"PATH": str(Path(sys.executable).parent), "HOME": str(folder)})
    try:
        client = manager.client()
        client.start_channels()
        client.wait_for_ready(timeout=60)
        return median(timed(lambda: client.execute("1+1", store_history=False, reply=True)) for _ in range(300))
    finally:
        manager.shutdown_kernel(now=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print({"RPyC": time_rpyc, "ipykernel": time_ipykernel}[sys.argv[1]](Path(scratch)))
