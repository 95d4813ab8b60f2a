"""What every scenario starts with: a daemon, a driver of the library that $KOINE_LIBRARY names, and a client."""

import atexit
import contextlib
import functools
import os
import unittest

from .daemon import TOKEN, Daemon, eventually
from .driver import Driver, Raised
from .relay import Relay

LIBRARY = os.environ["KOINE_LIBRARY"]


@functools.cache
def shared_daemon():
    daemon = Daemon("--max-batch=20", "--max-message-bytes=4000000")
    atexit.register(daemon.close)
    return daemon


class Client:
    """The library's client. A method with no entry here has the same name and arguments in every library."""

    def __init__(self, driver, held):
        self.driver, self.held = driver, held

    def __getattr__(self, name):
        return lambda *values: self.driver.method(self.held, name, values)

    def evaluate(self, language, code, filename=None, **bindings):
        return self.driver.evaluate(self.held, language, code, bindings, filename)

    def options(self, **options):
        return Client(self.driver, self.driver.options(self.held, options))

    def request(self, method, **params):
        return self.driver.request(self.held, method, params)

    def start(self, language, code):
        return self.driver.start(self.held, language, code)

    def batch(self, *calls):
        return self.driver.batch(self.held, calls)


class Scenario(unittest.TestCase):
    """`self.client` reaches the daemon through `self.relay`; `self.other` is a second client, with no relay."""

    maxDiff = None

    @classmethod
    def setUpClass(cls):
        cls.daemon = shared_daemon()
        cls.driver = Driver(LIBRARY)

    @classmethod
    def tearDownClass(cls):
        assert cls.driver.close() == 0

    def setUp(self):
        self.name = self.id().rpartition(".")[2]
        self.relay, self.address = self.relay_to(self.daemon)
        self.client = self.connect(self.address)
        self.driver.heard()

    @functools.cached_property
    def other(self):
        return self.connect(self.address_of(self.daemon))

    def address_of(self, daemon):
        return f"http:127.0.0.1:{daemon.http_port}" if LIBRARY == "websocket" else f"unix:{daemon.path}"

    def relay_to(self, daemon):
        path = None if LIBRARY == "websocket" else daemon.folder / f"{id(self)}.sock"
        relay = Relay(daemon.path if path else daemon.http_port, path)
        self.addCleanup(relay.close)
        return relay, f"unix:{path}" if path else f"ws://127.0.0.1:{relay.port}/rpc"

    def connect(self, address, **options):
        if not address.startswith("unix:"):
            options.setdefault("token", TOKEN)
        client = Client(self.driver, self.driver.connect(address, options))
        self.addCleanup(client.close)
        return client

    @contextlib.contextmanager
    def raises(self, name, text=""):
        with self.assertRaises(Raised) as caught:
            yield caught
        self.assertEqual(caught.exception.name, name, caught.exception.trace)
        self.assertIn(text, caught.exception.message)

    def settles(self, read, expected):
        with contextlib.suppress(AssertionError):
            eventually(lambda: read() == expected)
        self.assertEqual(read(), expected)

    def hear(self, count):
        """The arguments of the next `count` calls of the local function `record`."""
        calls = []
        eventually(lambda: calls.extend(self.driver.heard()) or len(calls) >= count, f"{count} calls")
        return calls

    def start_running(self, client, code):
        """Starts Python code, and returns once the daemon is running it."""
        started = client.start("python", f"shared[{self.name!r}] = 'running'\n{code}")
        eventually(lambda: self.other.has(self.name), "the code to start")
        return started

    def handles_in(self, workspace):
        return next(row["handles"] for row in self.other.request("workspace.list") if row["name"] == workspace)
