"""A daemon with a sandboxed template, and clients that come in with tokens."""

import re
import socket
from collections.abc import Sequence
from typing import Any, ClassVar

from support import PATIENCE, Client, DaemonCase, RpcError, eventually

RAISED, PAST_LIMIT, DENIED = -32000, -32005, -32006


class NetworkClient(Client):
    def __init__(self, port: int, token: str) -> None:
        self.attach(socket.create_connection(("127.0.0.1", port), PATIENCE))
        self.ask("auth", token=token)

    def evaluate(self, language: str, code: str, **params: Any) -> Any:
        return self.ask("evaluate", language=language, code=code, **params)

    def failure(self, language: str, code: str, **params: Any) -> RpcError:
        return self.refusal("evaluate", language=language, code=code, **params)


def token_of(name: str) -> str:
    return f"the-token-of-{name}"


class GuestCase(DaemonCase):
    """Each of `tokens` has its file, NAME.token."""

    tokens: ClassVar[Sequence[str]] = ()

    @classmethod
    def setUpClass(cls) -> None:
        cls.files = {**cls.files, **{f"{name}.token": token_of(name) for name in ("main", *cls.tokens)}}
        cls.flags = [*cls.flags, "--token-file=main.token", "--listen=tcp:127.0.0.1:0", "--listen=http:127.0.0.1:0"]
        super().setUpClass()

    def port(self, scheme: str = "tcp") -> int:
        found = eventually(lambda: re.search(rf"listening on {scheme}:127\.0\.0\.1:(\d+)", self.daemon.log()))
        assert found is not None
        return int(found[1])

    def sign_in(self, name: str) -> NetworkClient:
        client = NetworkClient(self.port(), token_of(name))
        self.addCleanup(client.close)
        return client

    def as_admin(self, code: str) -> Any:
        return self.client.ask("evaluate", language="python", code=code)
