"""ipykernel's sockets and threads, without IPython's shell, profile and captured streams."""

import asyncio
import logging
from types import SimpleNamespace

from ipykernel.kernelapp import IPKernelApp

from .daemon import Daemon
from .kernel import KoineKernel
from .notebook import Notebook


def run_kernel(connection_file: str, daemon: Daemon, template: str | None, language: str) -> None:
    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    app = IPKernelApp.instance(
        connection_file=connection_file, kernel_class=KoineKernel, log_level=logging.WARNING, profile_dir=None
    )
    app.init_connection_file()
    app.init_poller()
    app.init_sockets()
    app.init_heartbeat()
    app.write_connection_file()
    app.log_connection_info()
    # init_kernel tells this of the execution count.
    app.displayhook = SimpleNamespace()
    app.init_kernel()
    notebook = Notebook(daemon, template, language, app.kernel.outputs)
    app.kernel.attach(notebook, loop)
    app.start()
    loop.run_until_complete(notebook.close())
    daemon.wait_if_private()
