"""Standard input as a request's client gives it. What a read leaves of a line stays with that request."""

import builtins
import io
import sys
from functools import wraps
from typing import Any

from . import ask_for_line, request_state, takes_input
from .overrides import override


def _unread() -> bytearray:
    unread: bytearray = request_state().setdefault("input", bytearray())
    return unread


def _next_line(prompt: str, is_password: bool) -> bytes:
    """Readers try again after the end, and the client is not to be asked twice."""
    line = b"" if "input_ended" in request_state() else ask_for_line(prompt, is_password)
    if not line:
        request_state()["input_ended"] = True
    return line


def _ask(prompt: str = "") -> bool:
    """Whether more came."""
    line = _next_line(prompt, False)
    _unread().extend(line)
    return bool(line)


def _take(size: int | None) -> bytes:
    unread = _unread()
    taken = bytes(unread if size is None or size < 0 else unread[:size])
    del unread[: len(taken)]
    return taken


def _text(data: bytes | bytearray) -> str:
    return data.decode(errors="surrogateescape")


def _first_characters(data: bytes, size: int | None) -> str:
    text = _text(data)
    if size is None or size < 0:
        return text
    _unread()[:0] = text[size:].encode(errors="surrogateescape")
    return text[:size]


def read(size: int | None) -> bytes:
    while (size is None or not 0 <= size <= len(_unread())) and _ask():
        pass
    return _take(size)


def read_some(size: int) -> bytes:
    if size and not _unread():
        _ask()
    return _take(size)


def read_line(size: int | None, prompt: str = "") -> bytes:
    if size != 0 and not _unread():
        _ask(prompt)
    length = _unread().find(b"\n") + 1 or len(_unread())
    return _take(length if size is None or size < 0 else min(length, size))


def read_text(size: int | None) -> str:
    if wrapper := _wrapper():
        return str(wrapper.read(size))
    if size is None or size < 0:
        return _text(read(None))
    count = len(_text(_unread()))
    while count < size:
        known = len(_unread())
        if not _ask():
            break
        count += len(_text(_unread()[known:]))
    return _first_characters(_take(None), size)


def read_text_line(size: int | None) -> str:
    if wrapper := _wrapper():
        return str(wrapper.readline(-1 if size is None else size))
    return _first_characters(read_line(None), size) if size != 0 else ""


def _wrapper() -> Any:
    """What the request has set up by `sys.stdin.reconfigure`, or None."""
    return request_state().get("input_wrapper")


def reconfigure(channel: Any, settings: dict[str, Any]) -> None:
    if _wrapper() is None:
        request_state()["input_wrapper"] = io.TextIOWrapper(channel, "utf-8", "surrogateescape", "\n")
    _wrapper().reconfigure(**settings)


def _answer(line: bytes) -> str:
    if not line:
        raise EOFError("EOF when reading a line")
    return _text(line.removesuffix(b"\n"))


def install() -> None:
    stock, own_stream = builtins.input, sys.stdin

    def input(prompt: object = "", /) -> str:
        if not takes_input() or sys.stdin is not own_stream or _wrapper():
            return stock(prompt)
        return _answer(read_line(None, str(prompt)))

    override(builtins, input=input)


def adapt_getpass(module: Any) -> None:
    stock = module.getpass

    # The stock one reads the terminal, and so takes nothing that standard input has left.
    @wraps(stock)
    def getpass(prompt: object = "Password: ", stream: object = None, **options: object) -> Any:
        return _answer(_next_line(str(prompt), True)) if takes_input() else stock(prompt, stream, **options)

    module.getpass = getpass


def adapt_pdb(pdb: Any) -> None:
    stock_start, stock_end = pdb.set_trace, pdb.Pdb.do_EOF

    @wraps(stock_start)
    def set_trace(*, header: str | None = None, commands: list[str] | None = None) -> None:
        if takes_input():
            from .debugger import for_request

            debugger = for_request()
        else:
            last = pdb.Pdb._last_pdb_instance
            debugger = last or pdb.Pdb(mode="inline", backend="monitoring", colorize=True)
        if header is not None:
            debugger.message(header)
        debugger.set_trace(sys._getframe(1), commands=commands)

    # At the end of its input the stock debugger exits, and many scripts have no input.
    @wraps(stock_end)
    def go_on(debugger: Any, argument: str) -> Any:
        if debugger.mode != "inline":
            return stock_end(debugger, argument)
        debugger.message("\nThe debugger has no input, so the script goes on.")
        return debugger.do_continue("")

    pdb.set_trace, pdb.Pdb.do_EOF = set_trace, go_on
