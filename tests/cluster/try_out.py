"""`./dev cluster`: a cluster to try by hand."""

import signal
import sys
from contextlib import ExitStack, suppress

from nodes import Node, ValkeyServer


def main(count: int, flags: list[str]) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with ExitStack() as running, suppress(KeyboardInterrupt):
        valkey = ValkeyServer()
        running.callback(valkey.close)
        valkey.start()
        print(f"Valkey is at {valkey.url}")
        for number in range(1, count + 1):
            node = Node(valkey.url, f"n{number}", *flags)
            running.callback(node.close)
            node.start()
            print(f"{node.name}: koine --connect {node.address}   pid {node.process.pid}, log {node.folder}/log")
        print("Ctrl-C ends them all, and removes their data.", flush=True)
        signal.pause()


main(int(sys.argv[1]), sys.argv[2:])
