"""One isolated workspace, and the connection that it ends with."""

import asyncio
import contextlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

from koine_client import AsyncClient, AsyncWorkspace, Cancelled, KoineError, NotAllowed, NotFound, TimedOut
from koine_client.request import Bundle

from .daemon import Daemon
from .outputs import Outputs
from .variables import Variables

# A sandbox takes no whole environment, and a guest may not lift the daemon's deadline.
_FORGONE = {"replace_env": ("replace_env", "env"), "timeout_ms": ("timeout_ms",)}
# Jupyter gives a kernel 2.5 s to end by itself.
_EXIT_HOOK_SECONDS = 1.5
_LOADER = "lambda source, name: (names := {}, __import__('builtins').exec(source, names)) and names[name]"


def _surroundings() -> dict[str, Any]:
    os.umask(umask := os.umask(0))
    variables = {name: os.fsencode(value) for name, value in os.environ.items() if name.isprintable()}
    # One that another kernel left would draw for IPython, which is not there.
    if b"matplotlib_inline" in variables.get("MPLBACKEND", b""):
        del variables["MPLBACKEND"]
    return {"cwd": os.getcwdb(), "env": variables, "replace_env": True, "umask": umask}


async def _open(client: AsyncClient, opening: dict[str, Any], warn: Callable[[str], None]) -> AsyncWorkspace:
    """Asks for less where the token or the template allows less."""
    try:
        opened = await client.open_workspace(**opening)
        return opened.options(timeout=opening["timeout_ms"])
    except (NotAllowed, NotFound) as refusal:
        if forgone := _FORGONE.get(refusal.data.get("parameter", "")):
            return await _open(client, opening | dict.fromkeys(forgone), warn)
        if not opening.get("cwd"):
            raise
        # The socket may lead into a container, and a sandbox has a folder of its own.
        opened = await _open(client, opening | dict.fromkeys(_surroundings()), warn)
        warn(f"cells do not run in the notebook's folder: {refusal}")
        return opened


class Workspace:
    def __init__(self, connection: AsyncClient, client: AsyncWorkspace, outputs: Outputs) -> None:
        self._connection = connection
        #: Any request may be handed what timers have printed.
        self.client = client.options(on_output=outputs.print, on_display=outputs.display)
        self.variables = Variables(self.client, outputs.warn)
        self.may_have_figures = False
        #: Why it is gone, once it is.
        self.end: KoineError | None = None
        self._languages: set[str] = set()
        self._figure_closer: Any = None
        self._listening = asyncio.create_task(self._listen())

    @classmethod
    async def open(cls, daemon: Daemon, template: str | None, outputs: Outputs, warn: Callable[[str], None]) -> Self:
        connection = await daemon.connect()
        try:
            opening = {"template": template, "late_output": "next", "timeout_ms": 0}
            client = await _open(connection, opening | (_surroundings() if daemon.is_local else {}), warn)
            return cls(connection, client, outputs)
        except BaseException:
            await connection.close()
            raise

    async def admit(self, language: str) -> None:
        """Raises NotFound if the workspace has no such language."""
        if language not in self._languages:
            await self.client.has(self.client.scope(language))
            if language == "python":
                # Notebooks that were written for IPython take this for granted.
                await self.client.evaluate("python", "__import__('builtins').display = koine.display")
            self._languages.add(language)

    async def close_figures(self, result: Bundle | None) -> None:
        """As under IPython, matplotlib's open figures are shown at the end of a cell."""
        if not self.may_have_figures:
            return
        if not self._figure_closer:
            source = Path(__file__).with_name("figures.py").read_text()
            load = await self.client.evaluate("python", _LOADER)
            self._figure_closer = await self.client.call(load, source, "close_figures")
        shown = (result["text/plain"], result["image/png"]) if result and "image/png" in result else (None, None)
        await self.client.options(result="none").call(self._figure_closer, *shown)

    async def catch_up(self) -> None:
        """Waits for what runs there to end, and sets `end` if the workspace has."""
        try:
            await self.client.has(self.client.scope(next(iter(self._languages), "python")))
        except (NotFound, TimedOut):
            pass
        except KoineError as error:
            self.end = self.end or error

    async def close(self) -> None:
        self._listening.cancel()
        await asyncio.wait([self._listening])
        if not self.end:
            with contextlib.suppress(KoineError, TimeoutError):
                await asyncio.wait_for(self.client.finish(abandon=True), _EXIT_HOOK_SECONDS)
        await self._connection.close()

    async def _listen(self) -> None:
        """Late output goes to the request that runs. So one always does: a call back here that never returns."""
        forever = asyncio.Event().wait
        while not self.end:
            try:
                await self.client.options(concurrent=True).request("call", target=forever)
            except (Cancelled, TimedOut):
                pass
            except KoineError as error:
                self.end = error
