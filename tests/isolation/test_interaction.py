"""Displays, input, `check` and `describe`, as the daemon carries them between clients and each kind of workspace."""

import http.client
import json
import socket

from guest_support import DENIED, PAST_LIMIT, RAISED, GuestCase, token_of
from support import ENDED, PATIENCE, RpcError, Workspace, eventually

DOT = "class Dot:\n  def __repr__(self): return 'dot'\n  def _repr_png_(self): return b'\\x89PNG'\n"
BUNDLE = {"text/plain": "dot", "image/png": "iVBORw=="}
MODULE = '''
def gross(net: int) -> float:
    """Adds the tax."""
def secret(): pass
def chat():
    koine.display("hello")
    return input("Who? ")
def on_start(): pass
'''


class Interaction(GuestCase):
    config = """
        modules = ["modules"]
        [template.guest.sandbox]
        [[token]]
        name = "ann"
        token-file = "ann.token"
        template = "guest"
        call = ["shop.gross"]
        [[token]]
        name = "page"
        token-file = "page.token"
        methods = ["call", "subscribe"]
        call = ["shop.gross", "shop.on_start", "pool"]
        [[token]]
        name = "reader"
        token-file = "reader.token"
        methods = ["get"]
        read = ["shop"]
    """
    flags = ("--engines=python", "--give-up-ms=30000", "--max-result-bytes=1000000")
    tokens = ("ann", "page", "reader")
    files = {
        "modules/shop.py": MODULE,
        "modules/pool/main.py": MODULE,
        "modules/pool/module.toml": 'entry = "main.py"\nprocesses = 1\n',
    }

    def places(self):
        return Workspace(self.connect(), self.id(), 0), self.connect().open(), self.sign_in("ann").open()

    def start(self, place, code, **params):
        return place.client.send("evaluate", workspace=place.name, language="python", code=code, **params)

    def test_a_result_is_a_bundle_wherever_as_works(self):
        for place in self.places():
            shown = {"as": "display"}
            self.assertIsNone(
                place.evaluate("python", DOT + "async def later(): return Dot()\ndots = [Dot()]", **shown)
            )
            self.assertEqual(place.evaluate("python", "Dot()", **shown), BUNDLE)
            self.assertEqual(place.ask("call", language="python", path="later", **shown), BUNDLE)
            self.assertEqual(place.ask("get", language="python", path="dots.0", **shown), BUNDLE)
            self.assertEqual(place.ask("iterate", language="python", path="dots", **shown)["items"], [BUNDLE])
            self.assertIn("math", place.ask("require", language="python", name="math", **shown)["text/plain"])

    def test_displays_keep_their_order_with_text(self):
        for place in self.places():
            first = "print('a')" if place.pid == 0 else "import os; os.write(1, b'a\\n')"
            sent = self.start(place, f"{DOT}{first}; koine.display(Dot()); print('b')", output="stream")
            place.client.result(sent)
            heard = [message["params"] for message in place.client._unclaimed]
            place.client._unclaimed.clear()
            self.assertEqual("".join(params.get("text", "*") for params in heard), "a\n*b\n")
            self.assertIn({"request": sent, "data": BUNDLE}, heard)

    def test_displays_are_captured_also_with_an_error_and_within_a_limit(self):
        for place in self.places():
            self.assertEqual(
                place.evaluate("python", DOT + "koine.display(Dot())", output="capture")["displays"], [BUNDLE]
            )
            self.assertNotIn("displays", place.evaluate("python", "1", output="capture"))
            self.assertEqual(
                place.failure("python", "koine.display(Dot()); 1/0", output="capture").data["displays"], [BUNDLE]
            )
            flood = place.failure("python", "while True: koine.display('x' * 50_000)", output="capture")
            self.assertIn((flood.code, flood.data.get("reason")), [(PAST_LIMIT, None), (ENDED, "output")])

    def test_the_log_takes_the_plain_text(self):
        for number, place in enumerate(self.places()):
            place.evaluate("python", f"koine.display(77000 + {number})")
            eventually(lambda wanted=f"7700{number}": wanted in self.daemon.log())

    def test_input_follows_the_text_before_it(self):
        for place in self.places():
            sent = self.start(place, "print('hi'); input('Name? ')", input=True, output="stream")
            asked = place.client.incoming("input")
            self.assertEqual("".join(message["params"]["text"] for message in place.client._unclaimed), "hi\n")
            self.assertEqual(asked["params"], {"request": sent, "prompt": "Name? ", "password": False})
            place.client.write({"id": asked["id"], "result": "Zoë"})
            self.assertEqual(place.client.result(sent), "Zoë")

    def test_each_way_for_a_read_to_fail_leaves_the_workspace_working(self):
        for place in self.places():
            for answer, expected in (
                ({"result": None}, "EOFError"),
                ({"result": 5}, "a string, bytes or null"),
                ({"error": {"code": 1, "message": "no keyboard"}}, "no keyboard"),
                (None, "cancelled"),
            ):
                sent = self.start(place, "input()", input=True)
                asked = place.client.incoming("input")
                place.client.write({"id": asked["id"], **answer}) if answer else place.client.ask("cancel", id=sent)
                self.assertRaisesRegex(RpcError, expected, place.client.result, sent)
            self.assertEqual(place.failure("python", "input()", input=True, timeout_ms=100).code, -32001)
            self.assertEqual(place.evaluate("python", "1"), 1)

    def test_a_client_that_can_no_longer_answer_ends_the_input(self):
        sent = self.client.send("evaluate", language="python", code="input()", input=True)
        self.client.incoming("input")
        self.client.socket.shutdown(socket.SHUT_WR)
        self.assertRaisesRegex(RpcError, "EOFError", self.client.result, sent)

    def test_a_post_cannot_be_asked(self):
        web = http.client.HTTPConnection("127.0.0.1", self.port("http"), timeout=PATIENCE)
        self.addCleanup(web.close)
        params = {"language": "python", "code": "1", "input": True}
        body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "evaluate", "params": params})
        web.request(
            "POST", "/rpc", body, {"Authorization": "Bearer " + token_of("main"), "Content-Type": "application/json"}
        )
        self.assertEqual(json.load(web.getresponse())["error"]["code"], DENIED)

    def test_a_module_displays_and_asks_for_its_caller(self):
        for module in "shop", "pool":
            direct = self.client.send("call", path=f"{module}.chat", input=True, output="capture")
            self.client.write({"id": self.client.incoming("input")["id"], "result": "me"})
            place = self.client.open()
            nested = self.start(place, f"shared.{module}.chat()", input=True, output="capture")
            self.client.write({"id": self.client.incoming("input")["id"], "result": "me"})
            for result in map(self.client.result, (direct, nested)):
                self.assertEqual((result["value"], len(result["displays"])), ("me", 1))

    def test_a_scoped_token_sees_no_display_and_answers_no_prompt(self):
        page = self.sign_in("page")
        for name, value in ("as", "display"), ("input", True):
            self.assertEqual(page.refusal("call", path="shop.gross", **{name: value}).data, {"parameter": name})

    def test_check_and_describe_work_in_each_place(self):
        for place in self.places():
            for code, status in ("ran = 1", "complete"), ("def f():", "incomplete"), ("1 +* )", "invalid"):
                self.assertEqual(place.ask("check", language="python", code=code), {"status": status})
            self.assertEqual(place.failure("python", "ran").code, RAISED)
            place.evaluate("python", MODULE + "rate = 0.2")
            found = place.ask("describe", language="python", path="gross")
            self.assertEqual((found["kind"], found["language"], found["doc"]), ("function", "python", "Adds the tax."))
            self.assertEqual(found["parameters"][0]["schema"], {"type": "integer"})
            found = place.ask("describe", language="python", path="rate")
            self.assertEqual((found["kind"], found["type"], found["name"]), ("value", "float", "rate"))
            self.assertEqual(place.ask("describe", language="python", path="shared.shop.gross")["doc"], "Adds the tax.")

    def test_a_token_finds_and_describes_just_what_it_may_call(self):
        def members(client, *path):
            return sorted(client.ask("describe", path=path)["members"])

        page, ann, reader = map(self.sign_in, ("page", "ann", "reader"))
        self.assertEqual(
            [members(one) for one in (self.client, page, ann, reader)], [["pool", "shop"]] * 2 + [["shop"], []]
        )
        self.assertEqual(members(self.client, "shop"), ["chat", "gross", "secret"])
        self.assertEqual([members(page, "shop"), members(page, "pool")], [["gross"], ["chat", "gross", "secret"]])
        for client, path in (page, "shop.gross"), (page, "pool.gross"), (ann, "shop.gross"):
            self.assertEqual(client.ask("describe", path=path)["returns"], {"type": "number"})
        for path in "shop.secret", "shop.on_start", "shop.gross.__globals__", "missing":
            self.assertEqual(page.refusal("describe", path=path).code, DENIED)
        self.assertEqual(reader.refusal("describe", path="shop.gross").code, DENIED)
        self.assertEqual(reader.ask("describe")["rights"], {"run": False, "read": [["shop"]]})

    def test_a_reload_is_announced(self):
        page = self.sign_in("page")
        page.ask("subscribe", name="koine.modules")
        self.client.ask("module.reload", name="shop")
        self.assertEqual(page.incoming("event")["params"]["name"], "koine.modules")
