"""Displays, input, descriptions, detached jobs and files."""

import base64
import random

from support.driver import Local
from support.scenario import Client, Scenario

DOT = "class Dot:\n  def _repr_png_(self): return b'\\x89PNG'\n  def __repr__(self): return 'dot'\n"
SHOWN = {"text/plain": "dot", "image/png": base64.b64encode(b"\x89PNG").decode()}


class Displays(Scenario):
    def test_a_result_as_a_bundle(self):
        self.assertEqual(self.client.options(result="display").evaluate("python", f"{DOT}Dot()"), SHOWN)
        self.assertIsNone(self.client.options(result="display").evaluate("python", "None"))

    def test_they_come_in_order_with_the_text(self):
        code = f"{DOT}print('a', end='')\nkoine.display(Dot())\nprint('b', end='')"
        self.client.options(on_output=Local("record"), on_display=Local("record")).evaluate("python", code)
        self.assertEqual(self.driver.heard(), [["a", "stdout"], [SHOWN], ["b", "stdout"]])
        self.client.options(on_output=Local("record")).evaluate("python", code)
        self.assertEqual("".join(text for text, _ in self.driver.heard()), "adot\nb")

    def test_captured(self):
        capturing = self.client.options(capture=True)
        result = capturing.evaluate("python", f"{DOT}print(1); koine.display(Dot()); abs")
        self.assertEqual(self.driver.apply(result.pop("value"), [-2]), 2)
        self.assertEqual(result, {"stdout": "1\n", "stderr": "", "displays": [SHOWN]})
        self.assertFalse(capturing.has("no.such.path"))

    def test_a_failing_handler_fails_the_request(self):
        with self.assertRaisesRegex(Exception, "no good"):
            self.client.options(on_display=Local("fail")).evaluate("python", "koine.display(1)\nwhile True: pass")


class Input(Scenario):
    def test_bytes_are_read_exactly(self):
        client = self.client.options(on_input=Local("raw"))
        self.assertEqual(client.evaluate("python", "import sys; sys.stdin.buffer.readline()"), b"\xff")

    def test_the_handler_answers(self):
        self.assertEqual(self.client.options(on_input=Local("first")).evaluate("python", "input('Zoë')"), "Zoë")

    def test_nothing_is_the_end(self):
        with self.raises("ScriptError", "EOFError"):
            self.client.options(on_input=Local("record")).evaluate("python", "import getpass; getpass.getpass('?')")
        self.assertEqual(self.driver.heard(), [["?", True]])

    def test_a_failing_handler_fails_and_stops_the_request(self):
        with self.assertRaisesRegex(Exception, "no good"):
            self.client.options(on_input=Local("fail")).evaluate(
                "python", "try: input()\nexcept Exception: went_on = 1"
            )
        self.assertFalse(self.client.evaluate("python", "'went_on' in globals()"))


class Descriptions(Scenario):
    def test_check(self):
        self.assertEqual(self.client.check("ruby", "def f"), {"status": "incomplete"})

    def test_describe_in_a_view_with_other_options(self):
        client = self.client.options(workspace=self.name, on_output=Local("record"), result="ref")
        found = client.describe(client.evaluate("python", "def f(n: int): 'Does it.'\nf"))
        self.assertEqual((found["doc"], found["parameters"][0]["schema"]), ("Does it.", {"type": "integer"}))

    def test_a_fresh_read(self):
        fresh = self.client.options(fresh=True)
        fresh.set(self.name, 1)
        self.assertEqual(fresh.get(self.name), 1)


class Jobs(Scenario):
    def detach(self, method, *values):
        client = self.client.options(workspace=self.name, on_output=Local("record"), on_input=Local("record"))
        return Client(self.driver, self.driver.detach(client.held, method, values))

    def test_another_client_gets_the_result(self):
        code = f"import time\nprint('begun', end='')\nwhile {self.name!r} not in shared: time.sleep(0.01)\nabs"
        id = self.driver.read(self.detach("evaluate", "python", code).held, "id")
        self.client.close()
        job = Client(self.driver, self.other.job(id))
        self.assertIn([id, self.name], [[row["job"], row["workspace"]] for row in self.other.jobs()])
        self.settles(lambda: job.output()["chunks"], [{"stream": "stdout", "text": "begun"}])
        self.assertEqual(job.output(job.output()["next"])["chunks"], [])
        with self.raises("TimedOut"):
            self.driver.wait_for_job(job.held, 0.05)
        self.other.set(self.name, "go")
        self.assertEqual(self.driver.apply(job.wait(), [-3]), 3)

    def test_a_call_and_its_error(self):
        function = self.client.options(workspace=self.name).evaluate("python", "lambda n: 6 // n")
        self.assertEqual(self.detach("call", function, 2).wait(), 3)
        with self.raises("ScriptError", "ZeroDivisionError"):
            self.detach("call", function, 0).wait()

    def test_cancel(self):
        job = self.detach("evaluate", "python", "while True: pass")
        self.assertTrue(job.cancel())
        with self.raises("Cancelled"):
            job.wait()

    def test_an_unknown_job(self):
        with self.raises("NotFound"):
            Client(self.driver, self.client.job("no-such-job")).wait()


class Files(Scenario):
    def test_a_file_larger_than_a_message(self):
        data = random.Random(1).randbytes(3 * 2**20 + 5)
        self.client.write_file(f"{self.name}/deep/big", data)
        self.assertTrue((self.daemon.folder / self.name / "deep/big").read_bytes() == data)
        self.assertTrue(self.client.read_file(f"{self.name}/deep/big") == data)

    def test_text_pieces_and_nothing_replace_a_file(self):
        path = f"{self.name}/a"
        for data, expected in (("crème", "crème".encode()), ([b"\0", "", "b"], b"\0b"), (b"", b"")):
            self.client.write_file(path, data)
            self.assertEqual(self.client.read_file(path), expected)
        self.assertEqual(self.client.list_files(self.name), [{"name": "a", "kind": "file", "size": 0}])

    def test_a_write_that_fails_halfway_leaves_the_file(self):
        path = f"{self.name}/a"
        self.client.write_file(path, "kept")
        with self.raises("TypeError", "written from"):
            self.client.write_file(path, ["a", "b", "c", 5])
        self.assertEqual(self.client.list_files(self.name), [{"name": "a", "kind": "file", "size": 4}])

    def test_what_is_no_data_leaves_the_file(self):
        self.client.write_file(self.name, "kept")
        with self.raises("TypeError", "written from"):
            self.client.write_file(self.name, 5)
        self.assertEqual(self.client.read_file(self.name), b"kept")
        with self.raises("NotFound"):
            self.client.read_file("no/such/file")
