"""Writes the method reference and the frozen OpenRPC document from a daemon. Usage: update.py KOINED"""

import json
import subprocess
import sys
from pathlib import Path

from compatibility import Json, breaches
from reference import reference_page

PROJECT = Path(__file__).resolve().parents[2]
FROZEN = PROJECT / "protocol/openrpc.json"
PAGE = PROJECT / "docs/methods.md"


def discover(koined: str | Path) -> Json:
    request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "rpc.discover"})
    command = [koined, "--listen=stdio", "--engines=python", "--log-level=warn"]
    reply = subprocess.run(command, input=request, stdout=subprocess.PIPE, encoding="utf-8", check=True, timeout=60)
    document: Json = json.loads(reply.stdout)["result"]
    return document


def frozen() -> Json:
    document: Json = json.loads(FROZEN.read_text(encoding="utf-8"))
    return document


def main(koined: str) -> None:
    document = discover(koined)
    if FROZEN.exists() and (found := breaches(frozen(), document)):
        sys.exit("\n".join(["Nothing was written, since this would break clients:", *found]))
    FROZEN.write_text(json.dumps(document, indent=2) + "\n", encoding="utf-8")
    PAGE.write_text(reference_page(document), encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
