"""The handles that a client holds, and their release."""

from collections import deque
from collections.abc import Callable, Iterator
from typing import Any


class Ledger:
    """Handles die on any thread, even inside this class's own methods, so it takes no lock."""

    def __init__(self, wake: Callable[[], None]) -> None:
        self._wake = wake
        self._workspaces: dict[str, str | None] = {}
        self._dead: deque[str] = deque()

    def add(self, id: str, workspace: str | None) -> None:
        self._workspaces[id] = workspace

    def drop(self, id: str) -> None:
        self._dead.append(id)
        if len(self._dead) == 1:
            self._wake()

    def drop_all(self) -> None:
        self._dead.extend(list(self._workspaces))

    def take_releases(self) -> Iterator[dict[str, Any]]:
        """The parameters of one `release` for each workspace with dead handles."""
        groups: dict[str | None, list[dict[str, str]]] = {}
        while self._dead:
            id = self._dead.popleft()
            if id in self._workspaces:
                groups.setdefault(self._workspaces.pop(id), []).append({"$k": "ref", "id": id})
        for workspace, refs in groups.items():
            yield {"refs": refs} if workspace is None else {"refs": refs, "workspace": workspace}


class Handle:
    def __init__(self, tag: dict[str, Any], workspace: str | None, ledger: Ledger) -> None:
        self.id: str = tag["id"]
        self.kind: str = tag.get("kind", "object")
        self.language: str = tag.get("language", "")
        self.type: str = tag.get("type", "")
        self.workspace = workspace
        self._ledger = ledger
        ledger.add(self.id, workspace)

    def release(self) -> None:
        self._ledger.drop(self.id)

    def __del__(self) -> None:
        self.release()
