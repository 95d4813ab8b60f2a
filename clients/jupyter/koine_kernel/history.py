"""The cells of this run of the kernel, for consoles that recall them."""

import fnmatch
from typing import Any

_SESSION = 1


class History:
    def __init__(self) -> None:
        self._cells: dict[int, str] = {}

    def add(self, number: int, code: str) -> None:
        self._cells[number] = code

    def rows(self, request: dict[str, Any]) -> list[tuple[int, int, Any]]:
        """What a `history_request` with that content asks for. Results are not kept."""
        cells = list(self._cells.items())
        if request["hist_access_type"] == "range":
            start, stop = request.get("start") or 0, request.get("stop")
            is_ours = request.get("session") in (None, 0, _SESSION)
            cells = [(n, code) for n, code in cells if is_ours and n >= start and (stop is None or n < stop)]
        elif request["hist_access_type"] == "search":
            cells = [(n, code) for n, code in cells if fnmatch.fnmatchcase(code, request.get("pattern") or "*")]
            if request.get("unique"):
                cells = sorted({code: (n, code) for n, code in cells}.values())
        if request.get("n") is not None:
            cells = cells[max(len(cells) - request["n"], 0) :]
        return [(_SESSION, n, (code, None) if request.get("output") else code) for n, code in cells]
