"""Every usual way in which Python and Ruby read standard input, when a client gives it."""

import base64

from support import DaemonCase, RpcError, Workspace


def exactly(data):
    return {"$k": "bytes", "value": base64.b64encode(data).decode()}


class Case(DaemonCase):
    flags = ("--engines=python,ruby",)
    language = ""

    def places(self):
        return Workspace(self.client, self.id(), 0), self.client.open()

    def start(self, place, code, **params):
        return place.client.send(
            "evaluate", workspace=place.name, language=self.language, code=code, input=True, output="capture", **params
        )

    def converse(self, place, code, lines):
        """Gives the captured result, and each prompt with a star where it is for a password."""
        request, lines, prompts = self.start(place, code), list(lines), []
        while "method" in (message := place.client._take(lambda message: True)):
            self.assertTrue(lines, f"{code} asked for too much")
            prompts.append(message["params"]["prompt"] + "*" * message["params"]["password"])
            place.client.write({"id": message["id"], "result": lines.pop(0)})
        self.assertEqual(message["id"], request)
        if "error" in message:
            raise RpcError(message["error"])
        self.assertEqual(lines, [], code)
        return message["result"], prompts

    def check(self, *cases):
        for place in self.places():
            for code, lines, value, *prompts in cases:
                with self.subTest(code, workspace=place.name):
                    result, asked = self.converse(place, code, lines)
                    self.assertEqual(result, {"value": value, "stdout": "", "stderr": ""})
                    self.assertEqual(asked, prompts or [""] * len(lines))

    def check_stop(self, code, after):
        for place in self.places():
            request = self.start(place, code)
            self.client.incoming("input")
            self.client.ask("cancel", id=request)
            self.assertRaises(RpcError, self.client.result, request)
            self.assertEqual(place.evaluate(self.language, after), "cleaned")


class Python(Case):
    language = "python"

    def test_reads(self):
        self.check(
            ("import sys, getpass, asyncio, threading, fileinput, io; input('Name? ')", ["Zoë"], "Zoë", "Name? "),
            ("try: input(1)\nexcept EOFError: ended = True\nended", [None], True, "1"),
            ("sys.stdin.read()", ["a", "", None], "a\n\n"),
            ("list(sys.stdin), sys.stdin.readlines()", ["a", "b", None], [["a\n", "b\n"], []]),
            ("sys.stdin.read(3), sys.stdin.readline(1), input()", ["é", "üßx"], ["é\nü", "ß", "x"]),
            ("sys.stdin.read(0), sys.stdin.readline(0), sys.stdin.buffer.read(0).hex()", [], ["", "", ""]),
            (
                "b = sys.stdin.buffer; [x.hex() for x in (b.read(1), b.readline(), *b)]",
                ["é", "a", None],
                ["c3", "a90a", "610a"],
            ),
            ("io.TextIOWrapper(sys.stdin.buffer).readline()", ["a"], "a\n"),
            ("input(), sys.stdin.readline(), sys.stdin.read()", [exactly(b"ab")] * 3 + [None], ["ab"] * 3),
            (
                "sys.stdin.reconfigure(encoding='latin-1', newline=None); sys.stdin.readline(), sys.stdin.read()",
                [exactly(b"\xe9\r\n"), "a", None],
                ["é\n", "a\n"],
            ),
            ("list(fileinput.FileInput('-'))", ["a", None], ["a\n"]),
            ("sys.stdin.read(1), getpass.getpass()", ["ab", "key"], ["a", "key"], "", "Password: *"),
            (
                "await asyncio.to_thread(input), await asyncio.wait_for(asyncio.sleep(0, input()), 60)",
                ["a", "b"],
                ["a", "b"],
            ),
            (
                "got = []; t = threading.Thread(target=lambda: got.append(input())); t.start(); t.join(); got",
                ["a"],
                ["a"],
            ),
            (
                "own, sys.stdin = sys.stdin, io.StringIO('x\\n'); got = input(); sys.stdin = own; got, input()",
                ["a"],
                ["x", "a"],
            ),
        )

    def test_the_rest_of_a_line_stays_with_its_request(self):
        self.check(("import sys; sys.stdin.read(1)", ["secret"], "s"), ("input()", ["new"], "new"))
        self.converse(Workspace(self.client, "first", 0), "import sys; sys.stdin.readline(1)", ["secret"])
        self.assertEqual(Workspace(self.client, "second", 0).evaluate("python", "import sys; sys.stdin.read()"), "")

    def test_a_stop_ends_a_read(self):
        self.check_stop("try: input()\nfinally: state = 'cleaned'", "state")

    def test_the_debugger_steps_lists_and_breaks(self):
        code = "def double(n):\n    m = n * 2\n    return m\nx = 20\nbreakpoint()\nx += 1\ndouble(x)"
        for place in self.places():
            result, prompts = self.converse(place, code, ["n", "n", "l", "b 3", "c", "w", "!m += 100", "c"])
            self.assertEqual((result["value"], set(prompts)), (142, {"(Pdb) "}))
            for part in "-> x += 1\n", "  7  ->\tdouble(x)\n", "(3)double()\n-> return m\n":
                self.assertIn(part, result["stdout"])
            self.assertNotIn("glue", result["stdout"])

    def test_the_debugger_ends_with_its_request(self):
        for place in self.places():
            self.assertEqual(self.converse(place, "breakpoint()\n1", ["s", "s"])[0]["value"], 1)
            self.assertEqual(self.converse(place, "import sys; sys.gettrace()", [])[0]["value"], None)
            code = "import asyncio\nbreakpoint()\nawait asyncio.sleep(0.001)\nx = 1\nx"
            result, _ = self.converse(place, code, ["n", "n", "w", None])
            self.assertEqual(result["value"], 1)
            self.assertIn("-> x = 1\n", result["stdout"])
            self.assertNotIn("glue", result["stdout"])

    def test_two_workspaces_debug_at_once(self):
        waiting = Workspace(self.connect(), "waiting", 0)
        request = self.start(waiting, "x = 1\nbreakpoint()\nx")
        asked = waiting.client.incoming("input")
        result, _ = self.converse(Workspace(self.client, "other", 0), "x = 2\nbreakpoint()\nx", ["x * 100", "c"])
        self.assertIn("200", result["stdout"])
        for line in "n", "!x += 10":
            waiting.client.write({"id": asked["id"], "result": line})
            asked = waiting.client.incoming("input")
        waiting.client.write({"id": asked["id"], "result": "c"})
        self.assertEqual(waiting.client.result(request)["value"], 11)


class Ruby(Case):
    language = "ruby"

    def test_reads(self):
        self.check(
            (
                "[gets, $_, $stdin.gets(chomp: true), STDIN.readline, $_]",
                ["Zoë", "b", "c"],
                ["Zoë\n", "Zoë\n", "b", "c\n", "c\n"],
            ),
            ("[gets, (readline rescue $!.class.name)]", [None], [None, "EOFError"]),
            (
                "[ARGF.read(2), $<.readlines(chomp: true), readlines]",
                ["a", "b", None],
                [{"$k": "bytes", "value": "YQo="}, ["b"], []],
            ),
            ("STDIN.binmode.read", [exactly(b"\xff\n"), exactly(b"\xfe"), None], exactly(b"\xff\n\xfe")),
            ("[STDIN.binmode?, gets, gets]", ["é", exactly(b"b"), None], [False, "é\n", "b"]),
            ("STDIN.set_encoding('ISO-8859-1').gets.encode('UTF-8')", [exactly(b"\xe9\n")], "é\n"),
            ("StringIO.new.tap { IO.copy_stream($stdin, it) }.string.bytes", ["a", "b", None], [97, 10, 98, 10]),
            ("STDIN.each_line.with_index.to_a", ["a", "b", None], [["a\n", 0], ["b\n", 1]]),
            ("lines = STDIN.each_line; [lines.next, lines.next]", ["a", "b"], ["a\n", "b\n"]),
            (
                "[STDIN.getc, STDIN.getbyte, STDIN.read(3).bytes, STDIN.readpartial(9).size]",
                ["éa", "bcd"],
                ["é", 97, [10, 98, 99], 2],
            ),
            ("[gets(','), gets(2), gets(nil)]", ["a", "b,cde", None], ["a\nb,", "cd", "e\n"]),
            ("[STDIN.eof?, STDIN.ungetc('x'), gets, $., STDIN.eof?]", ["a", None], [False, None, "xa\n", 1, True]),
            (
                "require 'io/console'; [STDIN.getpass('Key: '), STDIN.noecho(&:gets), gets]",
                ["a", "b", "c"],
                ["a", "b\n", "c\n"],
                "Key: *",
                "*",
                "",
            ),
            ("Thread.new { gets }.value", ["a"], "a\n"),
            (
                "require 'stringio'; $stdin = StringIO.new('x'); [gets, STDIN.gets].tap { $stdin = STDIN }",
                ["a"],
                ["x", "a\n"],
            ),
            ("STDIN.getc", ["secret"], "s"),
            ("gets", ["new"], "new\n"),
        )

    def test_files_are_read_as_before(self):
        path = self.daemon.file("lines.txt", "from the file\n")
        place = self.client.open()
        place.ask("set", language="ruby", path="path", value=str(path))
        result, _ = self.converse(place, "ARGV << path; [gets, $_, gets, STDIN.gets]", ["typed"])
        self.assertEqual(result["value"], ["from the file\n", "from the file\n", None, "typed\n"])
        self.assertEqual(place.evaluate("ruby", "ARGV << path; gets; $_"), "from the file\n")

    def test_a_stop_ends_a_read(self):
        self.check_stop("state = nil; begin; gets; ensure; state = 'cleaned'; end", "state")

    def test_irb(self):
        for place in self.places():
            result, prompts = self.converse(place, "x = 20; binding.irb; x", ["x += 22", "exit"])
            self.assertEqual(result["value"], 42)
            self.assertEqual(result["stdout"], "42\n")
            self.assertIn("irb", prompts[0])
