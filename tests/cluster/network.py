"""Hosts that are network namespaces on one bridge, with links that nftables can cut."""

import os
import subprocess
import sys
from collections.abc import Iterable
from dataclasses import dataclass

INSIDE = "KOINE_TEST_IN_NAMESPACES"


def enter_own_namespaces() -> None:
    """Starts this program again in namespaces of its own, which take all its processes with them when it ends."""
    if INSIDE not in os.environ:
        namespaces = ["--map-root-user", "--net", "--mount-proc", "--pid", "--kill-child"]
        os.execvpe("unshare", ["unshare", *namespaces, *sys.orig_argv], {**os.environ, INSIDE: "1"})
    run("mount", "-t", "tmpfs", "tmpfs", "/run")
    run("ip", "link", "set", "lo", "up")
    run("ip", "link", "add", "hub", "up", "type", "bridge")


def run(*command: str, script: str = "") -> None:
    path = os.environ["PATH"] + ":/usr/sbin:/sbin"
    subprocess.run(command, input=script, text=True, check=True, env={**os.environ, "PATH": path})


@dataclass(frozen=True)
class Host:
    number: int

    @classmethod
    def make(cls, number: int) -> "Host":
        host = cls(number)
        name = f"host{number}"
        run("ip", "netns", "add", name)
        run("ip", "link", "add", name, "up", "master", "hub", "type", "veth", "peer", "name", "eth", "netns", name)
        run(
            "ip", "-n", name, "-batch", "-", script=f"address add {host.ip}/24 dev eth\nlink set eth up\nlink set lo up"
        )
        return host

    @property
    def ip(self) -> str:
        return f"10.77.0.{self.number}"

    @property
    def prefix(self) -> list[str]:
        """Runs a command there, as the same process."""
        return ["nsenter", f"--net=/run/netns/host{self.number}"]

    def cut_from(self, others: Iterable["Host"], only_input: bool = False) -> None:
        """Packets vanish, so that neither side is told. With `only_input`, what it sends still arrives."""
        addresses = ", ".join(other.ip for other in others if other != self)
        rules = f"chain in {{ type filter hook input priority 0; ip saddr {{ {addresses} }} drop; }}\n"
        if not only_input:
            rules += f"chain out {{ type filter hook output priority 0; ip daddr {{ {addresses} }} drop; }}\n"
        run(*self.prefix, "nft", "-f", "-", script=f"table ip cuts {{\n{rules}}}\n")

    def mend(self) -> None:
        run(*self.prefix, "nft", "flush", "ruleset")
