"""The Jupyter kernel beside ipykernel, on one Python and through one client."""

import os
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import KernelManager

from servers import BUILD, koined, output_of, timed
from table import Row, at_most, column_medians, in_turns


def _measure(name: str, folder: Path) -> tuple[float, float]:
    """The seconds from the start to the first cell's answer, and those of each later cell."""
    specs = KernelSpecManager(kernel_dirs=[str(folder / "kernels")])
    manager = KernelManager(kernel_name=name, kernel_spec_manager=specs, transport="ipc", ip=str(folder / name))
    began = time.perf_counter()
    manager.start_kernel(cwd=folder, env={"PATH": os.environ["PATH"], "HOME": str(folder)})
    client = manager.client()
    # A client that finds no socket yet tries again 100 ms later, which would hide any smaller difference.
    while not all(Path(f"{manager.ip}-{port}").exists() for port in manager.ports):
        time.sleep(0.001)
    client.start_channels()
    try:
        client.execute("1+1", reply=True, timeout=60)
        ready = time.perf_counter() - began
        client.wait_for_ready(timeout=60)
        results: list[dict[str, Any]] = []

        def cell() -> None:
            client.execute_interactive("1+1", timeout=60, output_hook=results.append)

        each = median(timed(cell) for _ in range(200))
        if sum(result["content"].get("data") == {"text/plain": "2"} for result in results) != 200:
            raise RuntimeError(f"{name} did not show each cell's result")
        return ready, each
    finally:
        client.stop_channels()
        manager.shutdown_kernel()


def beside_ipykernel() -> Iterator[Row]:
    with koined() as daemon, tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        in_folder = ("env", f"JUPYTER_DATA_DIR={folder}")
        output_of(*in_folder, BUILD / "bin/koine", "kernel", "install", "--connect", f"unix:{daemon.path}")
        output_of(*in_folder, sys.executable, "-m", "ipykernel", "install", "--user", "--name", "stock")
        ours, theirs = map(
            column_medians, in_turns(*(partial(_measure, n, folder) for n in ("koine", "stock")), rounds=7)
        )
    yield Row("A Jupyter kernel's start to its first answer", ours[0], "ipykernel", theirs[0], at_most(1))
    yield Row("A cell, with its result", ours[1], "ipykernel", theirs[1], at_most(1))
