"""Where the daemon is, and how to open a socket to it."""

import asyncio
import os
import re
import socket
import ssl
import tempfile
from pathlib import Path

#: A socket is one that is connected already, as to a child that was given its other end as `--private-fd`.
Address = str | socket.socket


def _default_address() -> str:
    folder = os.environ.get("XDG_RUNTIME_DIR")
    if not folder:
        private = Path(tempfile.gettempdir(), f"koine-{os.getuid()}")
        # Anyone can make a folder there, and would be handed this client's requests.
        if private.exists() and private.lstat().st_uid != os.getuid():
            raise PermissionError(f"{private} belongs to another user")
        folder = str(private)
    return f"unix:{folder}/koine.sock"


class Endpoint:
    def __init__(
        self, address: Address | None, token: str | None, tls: ssl.SSLContext | None, heartbeat: float
    ) -> None:
        if not heartbeat >= 0:
            raise ValueError(f"a heartbeat is a number of seconds, or 0 for none, not {heartbeat!r}")
        self.heartbeat = heartbeat
        self._socket = None
        if isinstance(address, socket.socket):
            self._socket, address = address, f"unix:/dev/fd/{address.fileno()}"
        self.address = address or os.environ.get("KOINE_ADDRESS") or _default_address()
        parts = re.fullmatch(r"unix:(?P<path>.+)|(tcp|tls):(?://)?\[?(?P<host>.+?)\]?:(?P<port>\d+)", self.address)
        if not parts or "?framing=" in self.address or int(parts["port"] or 0) > 65535:
            raise ValueError(f"the address {self.address!r} is none of unix:PATH, tcp:HOST:PORT and tls:HOST:PORT")
        if tls and not self.address.startswith("tls:"):
            raise ValueError(f"the option tls needs a tls: address, not {self.address!r}")
        self._parts = parts
        self._tls = tls or self.address.startswith("tls:")
        if token is None and not parts["path"]:
            token = os.environ.get("KOINE_TOKEN")
            if not token:
                raise ValueError(f"{self.address} needs a token: pass one, or set KOINE_TOKEN")
        # A token is often a file's whole text.
        self.token = token and token.removeprefix("\ufeff").strip()

    async def open(self, protocol: asyncio.Protocol) -> asyncio.Transport:
        loop = asyncio.get_running_loop()
        if self._socket:
            return (await loop.create_connection(lambda: protocol, sock=self._socket))[0]
        if path := self._parts["path"]:
            return (await loop.create_unix_connection(lambda: protocol, path))[0]
        host, port = self._parts["host"], int(self._parts["port"])
        transport, _ = await loop.create_connection(lambda: protocol, host, port, ssl=self._tls)
        transport.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        return transport
