import ssl
import subprocess
import unittest

from support.daemon import TOKEN, eventually
from support.driver import Driver, Local
from support.relay import Relay
from support.scenario import LIBRARY, Client, Scenario

needs_sockets = unittest.skipIf(LIBRARY == "websocket", "a browser has only WebSockets")


class Connections(Scenario):
    def network_address(self):
        return self.address if LIBRARY == "websocket" else f"tcp:127.0.0.1:{self.daemon.tcp_port}"

    def test_a_call_that_may_have_run_is_not_sent_again(self):
        named = self.client.options(workspace=self.name)
        named.evaluate("python", "import time\nruns = 0")
        started = self.start_running(named, f"runs += 1\nwhile shared[{self.name!r}] != 'go': time.sleep(0.01)")
        self.relay.cut()
        self.relay.mend()
        with self.raises("ConnectionLost", "may have run"):
            self.driver.finish(started)
        self.other.set(self.name, "go")
        self.assertEqual(named.evaluate("python", "runs"), 1)

    def test_a_call_with_no_connection_is_not_sent_later(self):
        client = self.connect(self.address, on_connection=Local("record"))
        self.relay.cut()
        self.assertEqual(self.hear(2), [[True], [False]])
        with self.raises("ConnectionFailed", self.address):
            client.set(self.name, 1)
        self.relay.mend()
        self.assertFalse(client.has(self.name))
        self.assertEqual(self.hear(1), [[True]])

    def test_a_reconnect_keeps_named_workspaces_and_not_the_private_one(self):
        client = self.connect(self.address, on_connection=Local("record"))
        private, named = (view.evaluate("python", "len") for view in (client, client.options(workspace=self.name)))
        self.relay.cut()
        self.hear(2)
        self.relay.mend()
        self.assertEqual(self.driver.apply(named, ["abc"]), 3)
        with self.raises("NotFound"):
            self.driver.apply(private, ["abc"])

    def test_a_reconnect_does_not_turn_an_isolated_workspace_into_a_common_one(self):
        client = self.connect(self.address, on_connection=Local("record"))
        method = "openWorkspace" if LIBRARY in ("js", "websocket") else "open_workspace"
        job = Client(self.driver, self.driver.method(client.held, method, []))
        self.assertEqual(job.evaluate("python", "1"), 1)
        self.relay.cut()
        self.hear(2)
        eventually(lambda: not any(row["isolated"] for row in self.other.request("workspace.list")))
        self.relay.mend()
        with self.raises("WorkspaceEnded"):
            job.evaluate("python", "1")

    def test_a_message_past_the_limit_ends_only_that_connection(self):
        with self.raises("ConnectionLost"):
            self.client.set(self.name, "x" * 4_000_000)
        self.assertFalse(self.client.has(self.name))

    def test_closing_stops_running_work_and_refuses_more(self):
        client = self.connect(self.network_address(), timeout=0)
        started = self.start_running(client, f"try:\n  while True: pass\nfinally: shared[{self.name!r}] = 'stopped'")
        client.close()
        with self.assertRaisesRegex(Exception, "Cancelled|ConnectionLost"):
            self.driver.finish(started)
        eventually(lambda: self.other.get(self.name) == "stopped")
        with self.raises("ConnectionFailed", "closed"):
            client.ping()

    def test_tokens(self):
        self.assertEqual(self.connect(self.network_address(), token=f"\ufeff{TOKEN}\r\n").evaluate("python", "1"), 1)
        with self.raises("NotAllowed"):
            self.connect(self.network_address(), token="wrong")
        with self.assertRaisesRegex(Exception, "needs a token"):
            self.driver.connect(self.network_address(), {})

    def test_a_bad_address_is_named(self):
        for address in ("localhost:7000", "tcp:127.0.0.1", "tcp:127.0.0.1:70000", "unix:"):
            with self.assertRaisesRegex(Exception, f"the address '{address}' is no"):
                self.connect(address)

    @needs_sockets
    def test_no_daemon(self):
        with self.raises("ConnectionFailed", "absent.sock"):
            self.connect(f"unix:{self.daemon.folder}/absent.sock")

    @needs_sockets
    def test_the_wrong_kind_of_listener(self):
        with self.raises("ConnectionFailed", "no Koine listener of this kind"):
            self.connect(f"tcp:127.0.0.1:{self.daemon.http_port}")

    @needs_sockets
    def test_the_environment_gives_the_defaults(self):
        nowhere = str(self.daemon.folder / "nowhere")
        for variables in (
            {"XDG_RUNTIME_DIR": str(self.daemon.folder)},
            {"XDG_RUNTIME_DIR": nowhere, "KOINE_ADDRESS": self.network_address(), "KOINE_TOKEN": TOKEN},
        ):
            driver = Driver(LIBRARY, **variables)
            self.addCleanup(driver.close)
            client = Client(driver, driver.connect(None, {}))
            self.assertEqual(client.status()["instance"], self.client.status()["instance"])
            client.close()

    @needs_sockets
    def test_tls_checks_the_certificate(self):
        key, certificate = self.daemon.folder / "key.pem", self.daemon.folder / "certificate.pem"
        command = "openssl req -x509 -newkey ed25519 -noenc -subj /CN=test -addext subjectAltName=DNS:localhost"
        subprocess.run([*command.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate, key)
        relay = Relay(self.daemon.tcp_port, tls=context)
        self.addCleanup(relay.close)
        client = self.connect(f"tls:localhost:{relay.port}", tls=str(certificate))
        self.assertEqual(client.evaluate("python", "f('ab' * 50000)", f=Local("identity")), "ab" * 50000)
        with self.raises("ConnectionFailed", "certificate"):
            self.connect(f"tls:localhost:{relay.port}")
        with self.raises("ConnectionFailed", "127.0.0.1"):
            self.connect(f"tls:127.0.0.1:{relay.port}", tls=str(certificate))
