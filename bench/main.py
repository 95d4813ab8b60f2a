"""Measures Koine beside its peers, and prints a Markdown table. Run it as ./dev bench."""

import argparse
import os
from pathlib import Path

from rows import cluster, crossings, isolation, kernel, memory, parsing, processes, scaling, state, wire
from table import HEADER

ROWS = {
    "round-trip": wire.round_trips,
    "remote-peers": wire.remote_peers,
    "fresh-source": wire.fresh_source,
    "throughput": wire.throughput,
    "registry": wire.registry,
    "registry-values": wire.registry_values,
    "fan-out": wire.fan_out,
    "durable-writes": state.durable_writes,
    "stored-start": state.start,
    "deadlines": wire.deadlines,
    "json": parsing.json_readers,
    "crossings": crossings.calls,
    "compute": crossings.compute,
    "arrays": crossings.arrays,
    "records": crossings.records,
    "command": processes.command,
    "start": processes.start,
    "open": isolation.opening,
    "sandboxed-open": isolation.sandboxed_opening,
    "empty-programs": isolation.empty_programs,
    "warm-job": isolation.warm_job,
    "idle-workspaces": isolation.idle_workspaces,
    "isolated-round-trip": isolation.round_trips,
    "two-cores": isolation.two_cores,
    "kernel": kernel.beside_ipykernel,
    "idle-connections": processes.idle_connections,
    "cluster-reads": cluster.reads,
    "cluster-writes": cluster.writes,
    "cluster-forwarding": cluster.forwarding,
    "cluster-jobs": cluster.jobs,
    "memory": memory.footprints,
    "scaling": scaling.ten_times,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("rows", nargs="*", choices=ROWS, help="the rows to measure (default: all)")
    chosen = parser.parse_args().rows or ROWS
    processor = Path("/proc/cpuinfo").read_text().partition("model name")[2].partition("\n")[0].strip(": \t")
    print(f"{os.process_cpu_count()} cores of {processor}; load average {os.getloadavg()[0]:.1f}\n\n{HEADER}")
    for name in chosen:
        for row in ROWS[name]():
            print(row, flush=True)


if __name__ == "__main__":
    main()
