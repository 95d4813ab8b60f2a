"""Sandboxes with a network. These tests move into network namespaces of their own: a machine, and its outside."""

import errno
import os
import re
import socket
import socketserver
import subprocess
import tempfile
import threading
import unittest
from pathlib import Path

from sandboxes import GREET, NOBODY, SandboxCase

MACHINE, OUTSIDE, OUTSIDE6 = "192.0.2.1", "192.0.2.2", "2001:db8::2"
GREETING, ECHO = 7000, 7001
IS_ROOT = os.geteuid() == 0


class Greeter(socketserver.BaseRequestHandler):
    def handle(self):
        self.request.sendall(b"hello\n")


class Echo(socketserver.BaseRequestHandler):
    def handle(self):
        self.request[1].sendto(self.answer(self.request[0]), self.client_address)

    def answer(self, packet):
        return packet


class NameServer(Echo):
    def answer(self, packet):
        """Every name has the one address OUTSIDE."""
        question = packet[12 : packet.index(b"\0", 12) + 5]
        record = b"\xc0\x0c\0\1\0\1\0\0\0\1\0\4" + socket.inet_aton(OUTSIDE) if question.endswith(b"\0\1\0\1") else b""
        return packet[:2] + b"\x81\x80\0\1\0" + bytes([bool(record)]) + bytes(4) + question + record


class TcpServer(socketserver.TCPServer):
    address_family = socket.AF_INET6


class UdpServer(socketserver.UDPServer):
    address_family = socket.AF_INET6


def ip(*commands):
    subprocess.run(["ip", "-batch", "-"], input="\n".join(commands), text=True, check=True)


def setUpModule():
    if not IS_ROOT:
        user, group = os.geteuid(), os.getegid()
        os.unshare(os.CLONE_NEWUSER)
        for name, text in ("setgroups", "deny"), ("uid_map", f"0 {user} 1"), ("gid_map", f"0 {group} 1"):
            Path("/proc/self", name).write_text(text)
    os.unshare(os.CLONE_NEWNET | os.CLONE_NEWNS)
    subprocess.run(["mount", "--make-rprivate", "/"], check=True)
    resolvers = Path(unittest.enterModuleContext(tempfile.TemporaryDirectory()), "resolv.conf")
    resolvers.write_text("nameserver 127.0.0.53\n")
    resolvers.chmod(0o644)
    subprocess.run(["mount", "--bind", resolvers, "/etc/resolv.conf"], check=True)

    machine = os.open("/proc/self/ns/net", os.O_RDONLY)
    os.unshare(os.CLONE_NEWNET)
    ip(
        f"link add far type veth peer name near netns /proc/{os.getpid()}/fd/{machine}",
        f"address add {OUTSIDE}/24 dev far",
        f"address add {OUTSIDE6}/64 dev far nodad",
        "link set far up",
    )
    servers = [TcpServer(("::", GREETING), Greeter), UdpServer(("::", ECHO), Echo)]
    os.setns(machine)
    ip(
        f"address add {MACHINE}/24 dev near",
        "address add 2001:db8::1/64 dev near nodad",
        "link set near up",
        "link set lo up",
    )
    servers += [TcpServer(("::", GREETING), Greeter), socketserver.UDPServer(("127.0.0.53", 53), NameServer)]
    servers.append(socketserver.UnixStreamServer("\0greeter", Greeter))
    for server in servers:
        threading.Thread(target=server.serve_forever, daemon=True).start()


class Network(SandboxCase):
    config = """
        [template.open.sandbox]
        network = true

        [template.closed]
        engines = ["python"]
        sandbox = {}
    """
    flags = ("--listen=tcp:0.0.0.0:0", "--allow-plaintext", "--token-file=token")
    files = {"token": "the-main-token"}

    def setUp(self):
        super().setUp()
        self.guest = self.client.open(template="open")

    def test_the_outside_is_reached_by_address_and_by_name(self):
        for host in OUTSIDE, OUTSIDE6, "outside.test":
            self.assertEqual(self.results(self.guest, GREET, host=host, port=GREETING), ["hello\n"])
        self.assertEqual(self.guest.evaluate("ruby", f"`bash -c 'cat </dev/tcp/{OUTSIDE}/{GREETING}'`"), "hello\n")
        self.assert_refused(self.guest, GREET, host=OUTSIDE, port=GREETING + 9)

    def test_datagrams_pass(self):
        echoes = {
            "python": "import socket; peer = socket.socket(socket.AF_INET6 if ':' in host else 2, socket.SOCK_DGRAM)\n"
            "peer.sendto(b'ping', (host, port)); peer.recv(9).decode()",
            "js": "await new Promise((done) => require('node:dgram').createSocket(host.includes(':') ? 'udp6' : 'udp4')"
            ".on('message', (bytes) => done(String(bytes))).send('ping', port, host))",
            "ruby": "require 'socket'\n"
            "Addrinfo.udp(host, port).connect { it.write('ping'); it.recv(9).encode('UTF-8') }",
        }
        for host in OUTSIDE, OUTSIDE6:
            self.assertEqual(self.results(self.guest, echoes, host=host, port=ECHO), ["ping"])

    def test_without_it_nothing_is_reached(self):
        closed = self.client.open(template="closed")
        self.assert_refused(closed, {"python": GREET["python"]}, host=OUTSIDE, port=GREETING)

    def test_the_machines_loopback_and_the_daemon_are_not(self):
        for host in "127.0.0.1", "127.0.0.53", "0.0.0.0", "::1", "::ffff:127.0.0.1":
            self.assert_refused(self.guest, GREET, host=host, port=GREETING)
        self.assert_refused(self.guest, GREET, host="\0greeter", port=0)
        port = int(re.search(r"tcp:0\.0\.0\.0:(\d+)", self.daemon.log())[1])
        for host in "127.0.0.1", MACHINE, f"::ffff:{MACHINE}":
            self.assert_refused(self.guest, GREET, host=host, port=port)

    def test_a_socket_that_went_out_cannot_turn_to_the_loopback(self):
        self.guest.evaluate(
            "python",
            f"""
import ctypes, socket
peer = socket.create_connection(('{OUTSIDE}', {GREETING}))
peer.recv(100)
assert ctypes.CDLL(None).connect(peer.fileno(), bytes(16), 16) == 0  # AF_UNSPEC undoes the connection.
loopback = ('127.0.0.1', {GREETING})
""",
        )
        for attempt, cause in (
            ("connect(loopback)", errno.EACCES),
            ("sendto(b'x', socket.MSG_FASTOPEN, loopback)", errno.EOPNOTSUPP),
            ("listen()", errno.EACCES),
            ("bind(('127.0.0.1', 7002))", errno.EINVAL),
        ):
            self.assertIn(f"[Errno {cause}]", self.guest.failure("python", f"peer.{attempt}").message)

    def test_its_own_servers_work(self):
        serve = """await new Promise((done) => require('node:net').createServer((peer) => peer.end('own\\n'))
            .listen(place, function () { done(this.address().port ?? 0) }))"""
        for host, place in ("127.0.0.1", {"host": "127.0.0.1", "port": 0}), ("own.sock", "own.sock"):
            port = self.guest.evaluate("js", serve, bindings={"place": place})
            self.assertEqual(self.results(self.guest, GREET, host=host, port=port), ["own\n"])


class UnprivilegedNetwork(Network):
    user = NOBODY if IS_ROOT else None
