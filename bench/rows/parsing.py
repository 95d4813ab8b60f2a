"""The daemon's JSON reader beside nlohmann/json, which the rest of the project uses."""

import subprocess
from collections.abc import Iterator

from servers import BUILD, request
from table import Row, column_medians


def _time_readers(message: str) -> list[float]:
    printed = subprocess.check_output([BUILD / "bench/json_readers"], input=message, text=True)
    return [float(seconds) for seconds in printed.split()]


def json_readers() -> Iterator[Row]:
    records = [{"id": number, "name": f"record {number}", "score": number / 8} for number in range(10_000)]
    messages = {
        "a small request": request("call", language="js", path="add", args=[1, 1]),
        "10,000 records": request("set", path="records", value=records),
        "a string of 1 MB": request("set", path="text", value="some text " * 100_000),
    }
    for name, message in messages.items():
        ours, theirs = column_medians([_time_readers(message) for _ in range(5)])
        yield Row(f"Reading JSON, {name}", ours, "nlohmann/json", theirs, None, as_speedup=True)
