"""Applies the JSON Patches that the daemon sends."""

import threading
import time
from typing import Any

Steps = list[dict[str, Any]]

# A container with more items than this is worth a rest after it was copied.
_MOST_CHEAP_ITEMS = 1000
# As a multiple of the time that the copy took.
_REST_AFTER_COPY = 10


class Replica:
    """A value that is edited in place, but never in a part that a snapshot holds. Any thread may use it."""

    def __init__(self, value: Any) -> None:
        self._holder = {"": value}
        # The containers that were copied since the last snapshot, by their ids.
        self._own: dict[int, Any] = {}
        self._lock = threading.Lock()
        #: Until then, by `time.monotonic`, snapshots would take up too much of the time.
        self.rested_at = 0.0

    def snapshot(self) -> Any:
        """Later changes leave it as it is, and share its unchanged parts."""
        with self._lock:
            self._own.clear()
            return self._holder.get("")

    def apply(self, steps: Steps) -> None:
        with self._lock:
            for step in steps:
                self._apply_step(step)

    def _apply_step(self, step: dict[str, Any]) -> None:
        *way, last = (key.replace("~1", "/").replace("~0", "~") for key in step["path"].split("/"))
        parent: Any = self._holder
        for name in way:
            key = _key_in(parent, name)
            if id(parent[key]) not in self._own:
                parent[key] = self._copy(parent[key])
            parent = parent[key]
        key = _key_in(parent, last)
        if step["op"] == "remove":
            self._disown(parent.pop(key))
        elif isinstance(parent, list) and step["op"] == "add":
            parent.insert(key, step["value"])
        else:
            self._disown(parent[key] if isinstance(parent, list) else parent.get(key))
            parent[key] = step["value"]

    def _copy(self, container: Any) -> Any:
        start = time.monotonic()
        copy = container.copy()
        self._own[id(copy)] = copy
        if len(copy) > _MOST_CHEAP_ITEMS:
            now = time.monotonic()
            self.rested_at = max(self.rested_at, now) + _REST_AFTER_COPY * (now - start)
        return copy

    def _disown(self, gone: Any) -> None:
        if self._own.pop(id(gone), None) is not None:
            for item in gone.values() if isinstance(gone, dict) else gone:
                self._disown(item)


def _key_in(container: Any, name: str) -> Any:
    if not isinstance(container, list):
        return name
    return len(container) if name == "-" else int(name)
