"""A sandbox that writes to its link itself, or asks for too much."""

import random
import re
import struct

from guest_support import PAST_LIMIT, GuestCase
from support import ENDED, PROJECT, RpcError, eventually, is_alive

VERBS = re.findall(r"^  (\w+),$", (PROJECT / "peer/message.h").read_text().split("enum class Verb")[1], re.M)
ASK, ANSWER, TELL = range(3)
NULL, INTEGER, STRING, LIST, MAP, OBJECT = b"\0", b"\3", b"\7", b"\12", b"\13", b"\15"
REGISTRY = OBJECT + b"\1\1"

WRITE_TO_LINK = """
import os, socket, stat, time
def is_link(number):
    try:
        if not stat.S_ISSOCK(os.fstat(number).st_mode): return False
    except OSError: return False
    with socket.socket(fileno=os.dup(number)) as found:
        return found.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)[:4] != os.getpid().to_bytes(4, 'little')
link = next(filter(is_link, range(3, 2048)))
def forge(text): os.write(link, bytes.fromhex(text))
"""


def number(n):
    return bytes([n]) if n < 128 else bytes([n & 127 | 128]) + number(n >> 7)


def text(words):
    return STRING + number(len(words)) + words.encode()


def integer(n):
    return INTEGER + number(2 * n)


def message(kind, verb, chain, *values):
    body = bytes([kind, VERBS.index(verb)]) + number(chain) + b"\0\0\0" + number(len(values)) + b"".join(values) + b"\0"
    return struct.pack("=I", len(body)) + body


def random_value(chance, depth=0):
    kind = chance.randrange(7 if depth < 3 else 5)
    if kind < 5:
        own = (
            OBJECT
            + b"\2"
            + number(chance.randrange(1, 4))
            + b"\2js\1T"
            + bytes([chance.randrange(5), chance.randrange(128), 0, 0])
        )
        return [NULL, integer(chance.randrange(4)), text(chance.choice(["open", "closed", "", "f"])), REGISTRY, own][
            kind
        ]
    size = chance.randrange(3)
    items = (random_value(chance, depth + 1) for _ in range(size * (kind - 4)))
    return (LIST if kind == 5 else MAP) + b"\0" + number(size) + b"".join(items)


class Link(GuestCase):
    config = """
        max-message-bytes = 1000000
        max-result-bytes = 4000000
        [template.guest.sandbox]
        [[token]]
        name = "ann"
        token-file = "ann.token"
        template = "guest"
        read = ["open"]
        write = ["open"]
    """
    tokens = ("ann",)

    def setUp(self):
        super().setUp()
        self.as_admin("shared.open = 0; shared.closed = {'a': 1}; shared.f = lambda *_: shared.closed.clear()")
        self.guest = self.sign_in("ann")

    def tearDown(self):
        self.assertEqual(self.as_admin("[sorted(shared), shared.closed]"), [["closed", "f", "open"], {"a": 1}])

    def forge(self, data, then=""):
        box = self.guest.open()
        try:
            return box.evaluate("python", f"{WRITE_TO_LINK}\nforge(data)\n{then}", bindings={"data": data.hex()})
        finally:
            box.ask("workspace.close")

    def test_a_forged_write_is_held_to_the_rights(self):
        box = self.guest.open()
        writes = [
            message(ASK, "set", 1001 + 2 * n, REGISTRY, text(key), integer(7), integer(1))
            for n, key in enumerate(["closed", "open"])
        ]
        code = f"{WRITE_TO_LINK}\nforge('{b''.join(writes).hex()}'); time.sleep(60)"
        self.guest.send("evaluate", workspace=box.name, language="python", code=code)
        eventually(lambda: self.client.ask("get", path="open") == 7)

    def test_a_flood_holds_up_nobody_else(self):
        box = self.guest.open()
        flood = message(TELL, "release_object", 0, integer(99), integer(1)).hex()
        code = f"{WRITE_TO_LINK}\nshared.open = 'flooding'\nwhile True: forge('{flood}' * 100)"
        flooding = self.guest.send("evaluate", workspace=box.name, language="python", code=code)
        eventually(lambda: self.client.ask("get", path="open") == "flooding")
        self.assertEqual(self.sign_in("ann").evaluate("js", "shared.open"), "flooding")
        self.assertIs(box.ask("workspace.close"), True)
        self.assertRaises(RpcError, self.guest.result, flooding)
        eventually(lambda: not is_alive(box.pid))

    def test_a_malformed_message_ends_the_sandbox(self):
        for data in (
            b"\xff\xff\xff\x7f",
            b"\1\0\0\0\x09",
            message(ASK, "get", 2000, REGISTRY),
            message(ANSWER, "get", 2001, NULL),
        ):
            with self.assertRaises(RpcError) as raised:
                self.forge(data, "time.sleep(60)")
            self.assertEqual((raised.exception.code, raised.exception.data["reason"]), (ENDED, "protocol"))

    def test_seeded_hostile_messages_harm_nobody_else(self):
        chance = random.Random(15)
        for attempt in range(12):
            data = bytearray()
            for chain in range(1001, 1601, 2):
                values = [random_value(chance) for _ in range(chance.randrange(7))]
                data += message(ASK, chance.choice(VERBS), chain, *([REGISTRY] * chance.randrange(2)), *values)
            data += message(chance.choice([ANSWER, TELL]), chance.choice(VERBS), 2, random_value(chance))
            for _ in range(attempt % 3 * 4):
                data[chance.randrange(len(data))] = chance.randrange(256)
            try:
                self.forge(data, "os._exit(0)")
            except RpcError as error:
                self.assertEqual(error.code, ENDED, error)
        self.assertEqual(self.guest.evaluate("js", "1"), 1)

    def test_too_much_at_once_is_an_error_that_it_survives(self):
        self.assertIn("max-message-bytes", self.guest.failure("python", "shared.open = 'x' * 2_000_000").message)
        self.assertEqual(self.guest.failure("python", "'x' * 2_000_000").code, PAST_LIMIT)
        bomb = "x = [1]\nfor _ in range(60): x = [x, x]\nshared.open = x"
        self.assertIn("max-result-bytes", self.guest.failure("python", bomb).message)
        many = "for _ in range(2000): koine.observe(shared, 'open', print)"
        self.assertIn("1024 observers", self.guest.failure("python", many).message)

    def test_what_has_left_the_registry_is_not_kept_without_bound(self):
        code = (
            "held = []\nfor _ in range(20):\n  shared.open = ['x' * 500_000]\n  held.append(shared.open)\nlen(held[-2])"
        )
        self.assertEqual(self.guest.evaluate("python", code), 1)
        self.assertIn("has left the registry", self.guest.failure("python", "len(held[0])").message)
