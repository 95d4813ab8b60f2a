"""What a notebook shows, in the order in which it was made."""

import asyncio
from collections.abc import Callable
from typing import Any

# Jupyter's server drops the output of a kernel that sends over 1,000 messages a second.
_GATHER_SECONDS = 0.05


class Outputs:
    def __init__(self, publish: Callable[[str, dict[str, Any]], None]) -> None:
        self._publish = publish
        self._stream = "stdout"
        self._texts: list[str] = []
        self._timer: asyncio.TimerHandle | None = None

    def print(self, text: str, stream: str) -> None:
        if stream != self._stream:
            self.flush()
        self._stream = stream
        self._texts.append(text)
        self._timer = self._timer or asyncio.get_running_loop().call_later(_GATHER_SECONDS, self.flush)

    def warn(self, message: str) -> None:
        self.print(f"koine: {message}\n", "stderr")

    def display(self, bundle: dict[str, Any]) -> None:
        self.send("display_data", {"data": bundle, "metadata": {}, "transient": {}})

    def send(self, kind: str, content: dict[str, Any]) -> None:
        self.flush()
        self._publish(kind, content)

    def flush(self) -> None:
        if self._timer:
            self._timer.cancel()
            text, self._texts, self._timer = "".join(self._texts), [], None
            self._publish("stream", {"name": self._stream, "text": text})
