"""Jupyter's requests. They are served on one event loop, which also reads the daemon and hears interrupts."""

import asyncio
import contextlib
import signal
from collections.abc import Coroutine
from pathlib import Path
from typing import Any

import zmq
import zmq.asyncio
from ipykernel._version import kernel_protocol_version
from ipykernel.kernelbase import Kernel
from koine_client import KoineError, NotFound
from traitlets import Float

from .cells import Cell, names_at, unfinished_magic
from .history import History
from .languages import LANGUAGE_INFO
from .magics import UsageError
from .notebook import Notebook
from .outputs import Outputs
from .reports import content_of, error_content

Content = dict[str, Any]

_END_OF_INPUT = "\x04"
_LAST_CELL_SECONDS = 0.5


class Interrupted(Exception):
    pass


#: What a request may meet with no fault of the kernel's. The last two are from reading a token or certificates.
_FAILURES = (Interrupted, KoineError, OSError, ValueError)


class KoineKernel(Kernel):
    implementation = "koine"
    implementation_version = (Path(__file__).parents[1] / "version").read_text().strip()
    banner = "Koine. Start a cell with %%js, %%python, %%ruby or %%php to choose its language."
    # A workspace runs one request at a time, so there are no subshells.
    control_msg_types = [*Kernel.msg_types, "usage_request"]
    # The base class pauses for streams that another thread flushes. Here all output is sent before the reply.
    _execute_sleep = Float(0)

    def __init__(self, **parts: Any) -> None:
        super().__init__(**{name: part for name, part in parts.items() if hasattr(Kernel, name)})
        self.outputs = Outputs(self._publish)
        self._history = History()
        #: The request of the latest cell that was not silent, and who sent it. Late output goes there.
        self._cell_request: Content = {}
        self._cell_sender: Any = None
        self._is_silent = False
        self._work: asyncio.Task[Any] | None = None
        self._readers: set[asyncio.Task[Any] | None] = set()
        self._executing = asyncio.Lock()
        self._reading = asyncio.Lock()

    def attach(self, notebook: Notebook, loop: asyncio.AbstractEventLoop) -> None:
        self._notebook = notebook
        self._loop = loop
        self.language_info = LANGUAGE_INFO[notebook.language]
        loop.add_signal_handler(signal.SIGINT, self._interrupt)
        loop.call_soon(notebook.open_early)

    @property
    def kernel_info(self) -> Content:
        """The base class would load a debugger, to offer it."""
        names = ("implementation", "implementation_version", "language_info", "banner", "help_links")
        own = {name: getattr(self, name) for name in names}
        return own | {"protocol_version": kernel_protocol_version, "debugger": False, "supported_features": []}

    def pre_handler_hook(self) -> None:
        """The base class would have an interrupt raise in the kernel's own code."""

    def post_handler_hook(self) -> None:
        pass

    async def execute_request(self, stream: Any, ident: Any, parent: Content) -> None:
        self.outputs.flush()
        self._is_silent = parent["content"].get("silent", False)
        if not self._is_silent:
            self._cell_request, self._cell_sender = parent, ident
        try:
            async with self._executing:
                await super().execute_request(stream, ident, parent)
        finally:
            self._is_silent = False

    async def do_execute(
        self,
        code: str,
        silent: bool,
        store_history: bool = True,
        user_expressions: dict[str, str] | None = None,
        allow_stdin: bool = False,
        **_: Any,
    ) -> Content:
        if store_history and not silent:
            self._history.add(self.execution_count, code)
        try:
            payload = await self._run(self._cell(code), silent, allow_stdin and not silent)
            values = {name: await self._expression(text) for name, text in (user_expressions or {}).items()}
            reply = {"status": "ok", "payload": payload, "user_expressions": values}
        except Exception as error:
            # Whatever it is, the front end waits for a reply.
            reply = {"status": "error", **(content := self._content_of(error))}
            self.outputs.send("error", content)
        self.outputs.flush()
        return reply | {"execution_count": self.execution_count}

    async def do_complete(self, code: str, cursor_pos: int) -> Content:
        cursor = len(code) if cursor_pos is None else cursor_pos
        prefix, matches = "", []
        with contextlib.suppress(*_FAILURES):
            if magic := unfinished_magic(code[:cursor]):
                magics = await self._interruptibly(self._notebook.magics())
                prefix, matches = magic, [each for each in magics if each.startswith(magic.lower())]
            else:
                prefix, matches = await self._interruptibly(self._notebook.complete(self._cell(code[:cursor])))
        span = {"cursor_start": cursor - len(prefix), "cursor_end": cursor}
        return {"status": "ok", "matches": matches, "metadata": {}, **span}

    async def do_inspect(self, code: str, cursor_pos: int, detail_level: int = 0, omit_sections: Any = ()) -> Content:
        with contextlib.suppress(*_FAILURES):
            for name in names_at(code, len(code) if cursor_pos is None else cursor_pos):
                if text := await self._describe(self._cell(code).language, name):
                    return {"status": "ok", "found": True, "data": {"text/plain": text}, "metadata": {}}
        return {"status": "ok", "found": False, "data": {}, "metadata": {}}

    async def do_is_complete(self, code: str) -> Content:
        cell = self._cell(code)
        try:
            status = "complete" if cell.question() else await self._interruptibly(self._notebook.check(cell.runnable()))
        except (NotFound, UsageError):
            status = "invalid"
        except _FAILURES:
            status = "unknown"
        is_only_magic = cell.code != code and not cell.code
        if status == "incomplete" or (status == "complete" and (is_only_magic or cell.has_open_block())):
            return {"status": "incomplete", "indent": cell.next_indent()}
        return {"status": status}

    async def do_history(self, *_: Any, **request: Any) -> Content:
        return {"status": "ok", "history": self._history.rows(request)}

    async def do_shutdown(self, restart: bool) -> Content:
        """On the control thread. A cell that runs gets its reply before the sockets close."""
        await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(self._stop_cell(), self._loop))
        return {"status": "ok", "restart": restart}

    def _cell(self, text: str) -> Cell:
        return Cell.read(text, self._notebook.language)

    def _content_of(self, error: Exception) -> Content:
        if isinstance(error, Interrupted):
            return error_content("KeyboardInterrupt", "")
        return content_of(error, self._notebook.sources)

    async def _run(self, cell: Cell, silent: bool, allow_stdin: bool) -> list[Content]:
        """Gives the reply's payload."""
        if page := await self._answer_question(cell):
            return [{"source": "page", "data": {"text/plain": page}, "start": 0}]
        if not cell.code.strip():
            return []
        cell = cell.runnable()
        filename = None if silent else f"<cell {self.execution_count}>"
        shows, on_input = not (silent or cell.hides_result()), self._read_line if allow_stdin else None
        try:
            result = await self._interruptibly(self._notebook.run(cell, filename, shows=shows, on_input=on_input))
        except Interrupted:
            await self._interruptibly(self._notebook.catch_up())
            raise
        finally:
            for reader in filter(None, self._readers):
                reader.cancel()
        if result:
            self.outputs.send(
                "execute_result", {"execution_count": self.execution_count, "data": result, "metadata": {}}
            )
        return []

    async def _answer_question(self, cell: Cell) -> str | None:
        if not (name := cell.question()):
            return None
        if cell.language != "ruby":
            return await self._describe(cell.language, name) or f"There is no {name}."
        # Ruby has methods such as `empty?`.
        is_method = cell.code.strip() == f"{name}?" and await self._describe("ruby", f"{name}?")
        return None if is_method else await self._describe("ruby", name)

    async def _describe(self, language: str, name: str) -> str | None:
        return await self._interruptibly(self._notebook.describe(Cell(language, name)))

    async def _expression(self, text: str) -> Content:
        try:
            result = await self._interruptibly(self._notebook.run(self._cell(text), None, shows=True, on_input=None))
        except _FAILURES as error:
            return {"status": "error", **self._content_of(error)}
        return {"status": "ok", "data": result or {"text/plain": ""}, "metadata": {}}

    async def _interruptibly[Result](self, work: Coroutine[Any, Any, Result]) -> Result:
        self._work = task = asyncio.create_task(work)
        await asyncio.wait([task])
        if task.cancelled():
            raise Interrupted
        return task.result()

    def _interrupt(self) -> None:
        if self._work:
            self._work.cancel()

    async def _stop_cell(self) -> None:
        self._interrupt()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_LAST_CELL_SECONDS), self._executing:
                pass

    def _publish(self, kind: str, content: Content) -> None:
        if self.session and not self._is_silent:
            self.session.send(self.iopub_socket, kind, content, self._cell_request, self._topic(kind))

    async def _read_line(self, prompt: str, password: bool) -> str | None:
        """The base class's way would block the loop. Each thread of a script may ask, and waits its turn."""
        assert self.session
        self._readers.add(reader := asyncio.current_task())
        try:
            async with self._reading:
                self.outputs.flush()
                # An answer to an interrupted cell's question is no answer to this one.
                while self.stdin_socket.poll(0):
                    self.stdin_socket.recv_multipart()
                question = {"prompt": prompt, "password": password}
                self.session.send(self.stdin_socket, "input_request", question, self._cell_request, self._cell_sender)
                poller = zmq.asyncio.Poller()
                poller.register(self.stdin_socket, zmq.POLLIN)
                await poller.poll()
                answer = self.session.recv(self.stdin_socket)[1]
                line = answer["content"]["value"] if answer else _END_OF_INPUT
                return None if line == _END_OF_INPUT else line
        finally:
            self._readers.discard(reader)
