"""Draws the board. Reads one JSON value a line, as `koine watch board --json` prints them."""

import json
import shutil
import sys
from typing import Any

CLEAR = "\x1b[H\x1b[2J"
COLOURS = {"queued": 2, "running": 33, "passed": 32, "failed": 31}
ROW = "{:<16.16} {:<8} {:>7} {:>7}  {:<8} {}"


def row(build: dict[str, Any], trend: dict[str, Any] | None) -> str:
    usual, health = (f"{trend['usual_seconds']:.1f}s", trend["health"]) if trend else ("", "")
    text = ROW.format(build["name"], build["state"], f"{build['seconds']:.1f}s", usual, health, build["summary"])
    # A build's output must not steer the terminal.
    return "".join(letter if letter.isprintable() else " " for letter in text)


def draw(board: dict[str, Any], on_terminal: bool) -> str:
    lines = [ROW.format("BUILD", "STATE", "TIME", "USUAL", "HEALTH", "SUMMARY")]
    for build in board["builds"]:
        text = row(build, board["trends"].get(build["name"]))
        if on_terminal:
            text = f"\x1b[{COLOURS[build['state']]}m{text[: shutil.get_terminal_size().columns]}\x1b[0m"
        lines.append(text)
    return (CLEAR if on_terminal else "\n") + "\n".join(lines)


if __name__ == "__main__":
    for line in sys.stdin:
        print(draw(json.loads(line), sys.stdout.isatty()), flush=True)
