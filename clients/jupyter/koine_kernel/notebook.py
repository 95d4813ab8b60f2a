"""What a notebook asks of Koine. When its workspace is lost, the next request gets a new one."""

import asyncio
import contextlib
import re
from typing import Any

from koine_client import (
    ConnectionFailed,
    ConnectionLost,
    InvalidRequest,
    NotFound,
    ScriptError,
    WorkspaceEnded,
    at,
)
from koine_client.request import Bundle, OnInput

from .cells import Cell, path_of
from .daemon import Daemon
from .outputs import Outputs
from .reports import description_text
from .workspace import Workspace

_LONGEST_VALUE = 2000


class Notebook:
    def __init__(self, daemon: Daemon, template: str | None, language: str, outputs: Outputs) -> None:
        self.language = language
        #: Each cell's code, by the file name that it ran under.
        self.sources: dict[str, str] = {}
        self._daemon = daemon
        self._template = template
        self._outputs = outputs
        self._opening: asyncio.Task[Workspace] | None = None
        self._current: Workspace | None = None
        #: What the next cell is to say first.
        self._notices: list[str] = []

    def open_early(self) -> None:
        """So that the first cell need not wait. If this fails, that cell tries again, and tells why."""
        self._opening = asyncio.create_task(self._open())
        self._opening.add_done_callback(self._opened)

    async def close(self) -> None:
        if self._opening:
            self._opening.cancel()
        if self._current:
            await self._current.close()

    async def run(self, cell: Cell, filename: str | None, *, shows: bool, on_input: OnInput | None) -> Bundle | None:
        workspace = await self._workspace(cell)
        while self._notices:
            self._outputs.warn(self._notices.pop(0))
        if filename:
            self.sources[filename] = cell.code
        workspace.may_have_figures |= cell.language == "python" or "matplotlib.pyplot" in cell.code
        client = workspace.client.options(result="display" if shows else "none", on_input=on_input)
        try:
            await workspace.variables.prepare(cell.language, cell.names())
            try:
                result: Bundle | None = await client.evaluate(cell.language, cell.code, filename=filename)
            except ScriptError:
                await workspace.close_figures(None)
                raise
            await workspace.close_figures(result)
            return result
        except (WorkspaceEnded, ConnectionFailed, ConnectionLost):
            # The workspace that has ended may be another, whose object the cell used.
            await self.catch_up()
            raise

    async def catch_up(self) -> None:
        """Waits for a stopped cell to end. Raises if the workspace went with it."""
        if workspace := self._current:
            await workspace.catch_up()
            if end := workspace.end:
                await self._drop(workspace)
                raise type(end)(f"{end}. The notebook's names are lost, and the next cell starts a new workspace.")

    async def magics(self) -> list[str]:
        status = await (await self._workspace()).client.status()
        return [f"%%{engine['name']}" for engine in status["engines"]]

    async def complete(self, before_cursor: Cell) -> tuple[str, list[str]]:
        """The word that ends the code, and what may replace it."""
        workspace, language = await self._workspace(before_cursor), before_cursor.language
        line = Cell(language, before_cursor.code.rpartition("\n")[2])
        await workspace.variables.prepare(language, line.names())
        found = await workspace.client.request("complete", language=language, code=line.code)
        prefix, matches = found["prefix"], set(found["matches"])
        if prefix and not re.search(r"(\.|->|::)$", line.code.removesuffix(prefix)):
            shared = ("$" * (language == "php") + name for name in await workspace.variables.of_others(language))
            matches.update(name for name in shared if name.startswith(prefix))
        return prefix, sorted(matches)

    async def describe(self, name: Cell) -> str | None:
        workspace = await self._workspace(name)
        await workspace.variables.prepare(name.language, name.names())
        place = at(workspace.client.scope(name.language), path_of(name.code))
        with contextlib.suppress(NotFound, InvalidRequest, ScriptError):
            found = await workspace.client.describe(place)
            if found["kind"] in ("function", "class"):
                return description_text(name.code, found, None)
            value = await workspace.client.options(result="repr", wait=False).get(place)
            return description_text(name.code, found, value[:_LONGEST_VALUE] + "…" * (len(value) > _LONGEST_VALUE))
        return None

    async def check(self, cell: Cell) -> Any:
        return (await (await self._workspace(cell)).client.check(cell.language, cell.code))["status"]

    async def _workspace(self, cell: Cell | None = None) -> Workspace:
        if self._current and self._current.end:
            self._notices.append(f"{self._current.end}. This is a new workspace, without the earlier names.")
            await self._drop(self._current)
        if not (self._current or self._opening):
            self.open_early()
        # An interrupt ends the wait, and leaves the workspace to come.
        workspace = await asyncio.shield(self._opening) if self._opening else self._current
        assert workspace
        if cell:
            await workspace.admit(cell.language)
        return workspace

    async def _open(self) -> Workspace:
        self._current = await Workspace.open(self._daemon, self._template, self._outputs, self._notices.append)
        return self._current

    def _opened(self, opening: asyncio.Task[Workspace]) -> None:
        self._opening = None
        if not opening.cancelled():
            opening.exception()

    async def _drop(self, workspace: Workspace) -> None:
        self._current = None
        await workspace.close()
