"""A running request's output, displays and input. A handler that raises fails and stops its request."""

import contextlib
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from typing import Any

from .callbacks import Runner
from .link import Link
from .request import Request, message_text
from .values import tagged_bytes


@contextlib.contextmanager
def _handling(link: Link, request: Request) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        link.cancel(request)
        request.fail(error)


def _waiting(link: Link, params: dict[str, Any]) -> Request | None:
    request = link.pending.get(params["request"])
    return request if request and not request.future.done() else None


def print_output(link: Link, output: dict[str, Any]) -> None:
    if (request := _waiting(link, output)) and request.on_output:
        with _handling(link, request):
            request.on_output(output["text"], output["stream"])


def display(link: Link, shown: dict[str, Any]) -> None:
    if request := _waiting(link, shown):
        with _handling(link, request):
            if request.on_display:
                request.on_display(request.read(shown["data"]))
            elif request.on_output:
                request.on_output(f"{shown['data']['text/plain']}\n", "stdout")


def answer_input(link: Link, question: dict[str, Any], runner: Runner, soon: Callable[..., None]) -> None:
    params = question["params"]
    request = _waiting(link, params)
    if not (request and request.on_input):
        return link.write(message_text(id=question["id"], result=None))

    def reply(outcome: "Future[Any]") -> None:
        # After a failure the stop ends the script's wait. An answer could reach it first, and let it go on.
        with _handling(link, request):
            line = None if isinstance(outcome.exception(), EOFError) else outcome.result()
            if not isinstance(line, str | bytes | None):
                raise TypeError(f"on_input gave a {type(line).__name__}, not a str, bytes or None")
            link.write(message_text(id=question["id"], result=tagged_bytes(line) if isinstance(line, bytes) else line))

    outcome: Future[Any] = Future()
    outcome.add_done_callback(lambda done: soon(reply, done))
    runner.call(request.on_input, [params["prompt"], params["password"]], outcome)
