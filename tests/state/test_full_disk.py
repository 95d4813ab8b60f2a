"""A disk with no room, made with RLIMIT_FSIZE."""

import json
import resource
import socket

from stored import UNAVAILABLE, StoredCase
from support import RpcError, eventually

TOO_MUCH = "x" * 600_000


class FullDisk(StoredCase):
    def setUp(self):
        self.begin("--transient=cache")
        self.client.ask("set", path="doc", value={"old": 1})
        self.allow(500_000)

    def allow(self, size):
        resource.prlimit(self.daemon.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    def assert_unavailable(self, error, words):
        self.assertEqual(error.code, UNAVAILABLE)
        self.assertIn(words, error.message)

    def fill(self):
        self.assert_unavailable(self.client.refusal("set", path="doc.big", value=TOO_MUCH), "may have happened")

    def make_room(self):
        self.allow(resource.RLIM_INFINITY)
        eventually(lambda: self.client.ask("status")["store_error"] is None)

    def test_writes_are_refused_until_there_is_room(self):
        self.fill()
        self.assert_unavailable(self.client.refusal("set", path="later", value=1), "refused")
        self.assertEqual(self.client.refusal("evaluate", language="python", code="shared.later = 1").code, UNAVAILABLE)
        self.assertEqual((self.client.ask("ping"), self.client.ask("cancel", id=0)), ("pong", False))
        self.assertIn("File too large", self.client.ask("status")["store_error"])
        self.assertEqual((self.client.ask("get", path="doc.old"), self.client.ask("has", path="later")), (1, False))
        for path in "doc.big", "doc", []:
            self.assertEqual(self.client.refusal("get", path=path).code, UNAVAILABLE)
        self.make_room()
        self.client.ask("set", path="after", value=1)
        self.crash_and_start()
        self.assertEqual(self.client.ask("get"), {"doc": {"old": 1, "big": TOO_MUCH}, "after": 1})

    def test_nothing_tells_of_a_write_before_it_is_stored(self):
        listener = self.connect()
        listener.ask("observe", path="doc.small")
        listener.ask("subscribe", name="done")
        bindings = {"back": {"$k": "callback", "id": 1}}
        self.python("def both(): shared.doc.update(small=1, big='x' * 600_000); koine.emit('done'); print('done')")
        code = "both(); back()"
        asked = self.client.send("evaluate", language="python", code=code, bindings=bindings, output="stream")
        eventually(lambda: self.client.ask("status")["store_error"])
        for client in listener, self.client:
            self.assertEqual((client.ask("ping"), client._unclaimed), ("pong", []))
        self.make_room()
        self.assertEqual(listener.incoming("changed")["params"]["patch"][0]["value"], 1)
        self.assertEqual(listener.incoming("event")["params"]["name"], "done")
        self.assertIn("done", self.client.incoming("output")["params"]["text"])
        self.client.write({"id": self.client.incoming("callback")["id"], "result": 5})
        self.assertEqual(self.client.result(asked), 5)

    def test_a_batch_fails_member_by_member_and_a_half_close_gets_its_answer(self):
        calls = [{"method": "set", "params": {"path": "big", "value": TOO_MUCH}}, {"method": "ping"}]
        self.client.socket.sendall(json.dumps([{"jsonrpc": "2.0", "id": 1, **call} for call in calls]).encode() + b"\n")
        self.client.socket.shutdown(socket.SHUT_WR)
        failed, answered = json.loads(self.client._lines.read())
        self.assert_unavailable(RpcError(failed["error"]), "may have happened")
        self.assertEqual(answered["result"], "pong")

    def test_a_stop_with_no_room_says_so_and_keeps_what_was_acknowledged(self):
        self.fill()
        self.assertEqual(self.daemon.stop(), 1)
        self.assertIn("the last writes", self.daemon.log())
        self.start()
        self.assertEqual(self.client.ask("get"), {"doc": {"old": 1}})
