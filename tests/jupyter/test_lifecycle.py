"""Installing kernels, their daemons, and their ends."""

import json
import os
import signal
import ssl
import subprocess
import unittest

from kernels import HOME, Daemon, Kernel, eventually, install, is_alive, koine
from support.daemon import TOKEN
from support.relay import Relay

PID = "import os; os.getpid()"
GUESTS = """
[template.guest.sandbox]

[[token]]
name = "students"
token-file = "{token_file}"
template = "guest"
"""


class Installing(unittest.TestCase):
    def test_places_and_names(self):
        install("--name=Lab", "--language=JS", "--display-name=The lab")
        spec = json.loads((HOME / "data/kernels/lab/kernel.json").read_text())
        self.assertEqual((spec["display_name"], spec["language"]), ("The lab", "javascript"))
        install("--prefix", "shared")
        self.assertEqual((HOME / "shared/share/jupyter/kernels/koine").stat().st_mode, (HOME / "shared").stat().st_mode)

    def test_wrong_words_install_nothing(self):
        for words, cause in (
            (["--name=../up"], "kernel's name"),
            (["--language=cobol"], "cobol"),
            (["--connect=nowhere"], "nowhere"),
            (["--connect=tcp:127.0.0.1:1", "--token-file=missing"], "missing"),
            (["--connect=unix:a.sock", "--engines=js"], "private daemon"),
            (["--config=missing.toml"], "missing.toml"),
        ):
            done = koine("kernel", "install", "--prefix=never", *words)
            self.assertEqual(done.returncode, 2, words)
            self.assertIn(cause, done.stderr)
        self.assertFalse((HOME / "never").exists())


class Case(unittest.TestCase):
    def start(self, *words, cwd=HOME):
        install(*words, cwd=cwd)
        kernel = Kernel()
        self.addCleanup(kernel.close)
        return kernel

    def assert_ends(self, *pids):
        eventually(lambda: not any(map(is_alive, pids)), "the processes to end")


class Private(Case):
    def processes(self, kernel):
        """The workspace's, and those above it up to the daemon's."""
        pids = [int(kernel.value(f"%%python\n{PID}"))]
        while pids[-1] != kernel.manager.provisioner.pid:
            with open(f"/proc/{pids[-1]}/stat") as status:
                pids.append(int(status.read().rpartition(")")[2].split()[1]))
        return pids[:-1]

    def test_restart_and_kill(self):
        kernel = self.start("--language=ruby", "--engines=ruby,python")
        kernel.value("old = 1; at_exit { File.write('farewell', 'bye') }")
        pids = self.processes(kernel)
        kernel.manager.restart_kernel()
        kernel.client.wait_for_ready(60)
        self.assert_ends(*pids)
        self.assertEqual((HOME / "farewell").read_text(), "bye")
        self.assertEqual(kernel.value("defined?(old).inspect"), '"nil"')
        pids = self.processes(kernel)
        kernel.start("puts 1; loop {}")
        os.kill(kernel.manager.provisioner.pid, signal.SIGKILL)
        self.assert_ends(*pids)

    def test_crashes(self):
        kernel = self.start("--engines=python")
        version = kernel.reply_to(kernel.client.kernel_info())["implementation_version"]
        self.assertIn(version, koine("--version").stdout.split())
        ran = kernel.run("import os; old = 1; os.abort()")
        self.assertEqual(ran.reply["ename"], "WorkspaceEnded")
        self.assertIn("names are lost", ran.reply["evalue"])
        self.assertEqual(kernel.value("'old' in globals()"), "False")
        for victim in (0, -1):
            pids = self.processes(kernel)
            os.kill(pids[victim], signal.SIGKILL)
            self.assert_ends(pids[0])
            # It is told by the cell that met it, or before the one that came after.
            self.assertIn("new workspace", str(kernel.run("1").outputs))
            self.assertEqual(kernel.value("2"), "2")


class Connected(Case):
    @classmethod
    def setUpClass(cls):
        (HOME / "guest.token").touch(mode=0o600)
        (HOME / "guest.token").write_text("a-token-for-the-guests-of-the-test\r\n")
        (HOME / "guests.toml").write_text(GUESTS.format(token_file=HOME / "guest.token"))
        cls.daemon = Daemon("--engines=python", f"--config={HOME / 'guests.toml'}", "--timeout-ms=2000")
        cls.addClassCleanup(cls.daemon.close)

    def test_a_local_daemon(self):
        kernel = self.start("--connect=unix:koine.sock", cwd=self.daemon.folder)
        self.assertEqual(kernel.value("import os, time; time.sleep(2.2); os.getcwd()"), repr(str(HOME)))
        pid = int(kernel.value(PID))
        os.kill(kernel.manager.provisioner.pid, signal.SIGKILL)
        self.assert_ends(pid)

    def test_a_network_daemon_and_a_lost_connection(self):
        relay = Relay(self.daemon.tcp_port, None)
        self.addCleanup(relay.close)
        kernel = self.start(f"--connect=tcp:127.0.0.1:{relay.port}", "--token-file=token", cwd=self.daemon.folder)
        self.assertNotIn(TOKEN, (HOME / "data/kernels/koine/kernel.json").read_text())
        self.assertEqual(kernel.value("import os; os.getcwd()"), repr(str(self.daemon.folder)))
        request = kernel.start("print(1)\nwhile True: pass")
        relay.cut()
        self.assertIn("names are lost", kernel.finish(request).reply["evalue"])
        self.assertIn("cannot connect", kernel.run("1").reply["evalue"])
        relay.mend()
        self.assertEqual(kernel.value("2"), "2")

    def test_tls(self):
        command = "openssl req -x509 -newkey ed25519 -noenc -subj /CN=test -addext subjectAltName=DNS:localhost"
        subprocess.run([*command.split(), "-keyout", "key", "-out", "ca"], cwd=HOME, check=True, capture_output=True)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(HOME / "ca", HOME / "key")
        relay = Relay(self.daemon.tcp_port, tls=context)
        self.addCleanup(relay.close)
        words = [f"--connect=tls:localhost:{relay.port}", f"--token-file={self.daemon.folder / 'token'}"]
        self.assertEqual(self.start(*words, "--ca-file=ca").value("6 * 7"), "42")
        self.assertIn("certificate", self.start(*words).run("1").reply["evalue"])

    def test_sandboxes(self):
        guest = [f"--connect=tcp:127.0.0.1:{self.daemon.tcp_port}", "--token-file=guest.token"]
        for words in (guest, [f"--connect=unix:{self.daemon.path}", "--template=guest"]):
            kernel = self.start(*words)
            self.assertEqual(kernel.run("print(6 * 7)").printed(), "42\n")
            self.assertEqual(kernel.run(f"open({str(self.daemon.folder / 'token')!r})").reply["status"], "error")
