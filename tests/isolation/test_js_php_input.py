"""JavaScript and PHP read a client's input, in the common process and in an isolated workspace."""

import unittest

from sandboxes import HAS_PHP
from support import DaemonCase, RpcError

PROMISES = "require('node:readline/promises').createInterface({ input: process.stdin, output: process.stdout })"
CALLBACKS = "require('node:readline').createInterface({ input: process.stdin, output: process.stdout })"
PAUSE = "await new Promise((resolve) => setTimeout(resolve, 20));"
ALL = ["a", "", "Zoë", None]
TEXT = "a\n\nZoë\n"


class Common(DaemonCase):
    def setUp(self):
        super().setUp()
        self.place = {}

    def start(self, language, code, **params):
        return self.client.send("evaluate", language=language, code=code, **{"input": True, **self.place, **params})

    def talk(self, language, code, lines, **params):
        """Gives the result and the prompts. The script must ask for exactly these lines."""
        number = self.start(language, code, **params)
        left, prompts = list(lines), []
        while (message := self.client._take(lambda m: m.get("method") in (None, "input"))).get("method"):
            self.assertTrue(left, f"{code} asks for too much")
            prompts.append(message["params"]["prompt"])
            self.client.write({"id": message["id"], "result": left.pop(0)})
        self.assertEqual((message["id"], message.get("error"), left), (number, None, []), code)
        return message["result"], prompts

    def reads(self, language, *cases):
        for code, lines, expected in cases:
            with self.subTest(code):
                self.assertEqual(self.talk(language, code, lines)[0], expected)

    def stop(self, language, code):
        number = self.start(language, code)
        self.client.incoming("input")
        self.client.ask("cancel", id=number)
        with self.assertRaises(RpcError) as caught:
            self.client.result(number)
        self.assertIs(caught.exception.data["stopped"], True)

    def test_a_question_asks_once_with_its_prompt(self):
        code = f"const rl = {PROMISES}; const a = await rl.question('A? '); {PAUSE} [a, await rl.question('B? ')]"
        result, prompts = self.talk("js", code, ["Zoë", ""], output="capture")
        self.assertEqual((result["value"], result["stdout"], prompts), (["Zoë", ""], "", ["A? ", "B? "]))
        self.assertEqual(self.talk("js", "1", [])[0], 1)
        self.assertEqual(self.talk("js", "await rl.question('C? ')", ["c"]), ("c", ["C? "]))
        self.assertEqual(self.talk("js", f"await {PROMISES}.question('D? ')", ["d"]), ("d", ["D? "]))
        self.assertEqual(self.talk("js", "rl.question('').catch((error) => error.name)", [None])[0], "AbortError")

    def test_imported_input_is_each_requests_own(self):
        code = """import { stdin as input, stdout as output } from 'node:process';
            import { createInterface } from 'node:readline/promises';
            const rl = createInterface({ input, output, terminal: true });
            try { await rl.question('? ') } finally { rl.close() }"""
        for line in "one", "two":
            self.assertEqual(self.talk("js", code, [line])[0], line)
            self.setUp()

    def test_an_evaluation_lasts_while_its_callbacks_wait(self):
        code = f"const rl = {CALLBACKS}; rl.question('A', (a) => rl.question('B', (b) => console.log(a + b)))"
        result, prompts = self.talk("js", code, ["1", "2"], output="capture")
        self.assertEqual((result["stdout"], prompts), ("12\n", ["A", "B"]))
        code = f"""const shell = {CALLBACKS}; shell.prompt();
            shell.on('line', (line) => (line ? shell.prompt() : shell.close()));
            shell.on('close', () => console.log('bye')); 7"""
        result, prompts = self.talk("js", code, ["x", ""], output="capture")
        self.assertEqual((result["value"], result["stdout"], prompts), (7, "bye\n", ["> ", "> "]))
        for code in (
            "process.stdin.pipe(process.stdout); 0",
            "process.stdin.on('data', (d) => process.stdout.write(d)).on('end', () => {}); 0",
        ):
            self.assertEqual(self.talk("js", code, ALL, output="capture")[0]["stdout"], TEXT)

    def test_a_listener_can_end_its_request(self):
        for code, line, expected in (
            (f"{CALLBACKS}.on('line', () => process.exit(3)); 0", "a", "status 3"),
            (f"{CALLBACKS}.on('line', () => {{}}).on('close', () => process.exit(4)); 0", None, "status 4"),
            ("new Promise(() => process.stdin.resume().on('end', () => JSON.parse('')))", None, "SyntaxError"),
        ):
            number = self.start("js", code)
            self.client.write({"id": self.client.incoming("input")["id"], "result": line})
            with self.assertRaisesRegex(RpcError, expected):
                self.client.result(number)

    def test_a_refusal_fails_only_its_question(self):
        number = self.start("js", f"const rl = {PROMISES}; await rl.question('')")
        self.client.write({"id": self.client.incoming("input")["id"], "error": {"code": 1, "message": "no keyboard"}})
        with self.assertRaisesRegex(RpcError, "no keyboard"):
            self.client.result(number)
        self.assertEqual(self.talk("js", "await rl.question('')", ["on"])[0], "on")

    def test_streams(self):
        listen = (
            "await new Promise((done) => { let s = ''; process.stdin.setEncoding('utf8').%s.on('end', () => done(s)) })"
        )
        self.reads(
            "js",
            (listen % "on('data', (d) => s += d)", ALL, TEXT),
            (listen % "on('readable', () => { for (let d; (d = process.stdin.read()) !== null;) s += d })", ALL, TEXT),
            (listen % "resume()", ALL, ""),
            ("let s = ''; for await (const d of process.stdin) s += d; s", ALL, TEXT),
            ("require('node:stream/consumers').text(process.stdin)", ALL, TEXT),
            (f"let s; for await (s of process.stdin) {{ {PAUSE} break }} String(s)", ["a"], "a\n"),
            (f"const [d] = await require('node:events').once(process.stdin, 'data'); {PAUSE} String(d)", ["a"], "a\n"),
            (f"await Array.fromAsync({CALLBACKS})", ALL, ALL[:-1]),
            (f"let l; for await (l of {CALLBACKS}) {{ {PAUSE} if (l === 'b') break }} l", ["a", "b"], "b"),
            (f"{CALLBACKS}; {PAUSE} process.stdin.fd", [], 0),
        )

    def test_a_last_line_needs_no_line_end(self):
        last = {"$k": "bytes", "value": "YWI="}
        self.reads(
            "js",
            (f"await {PROMISES}.question('')", [last], "ab"),
            (f"await Array.fromAsync({CALLBACKS})", ["a", last, None], ["a", "ab"]),
        )
        if HAS_PHP:
            self.reads("php", ("fgets(STDIN)", [last, None], "ab"), ("readline()", [last], "ab"))

    def test_an_interface_that_is_a_terminal_gives_keys(self):
        code = """
            const editor = require('node:readline').createInterface({ input: process.stdin, terminal: true });
            const seen = [];
            process.stdin.on('keypress', (_, key) => seen.push(key.name + editor.line));
            await require('node:events').once(editor, 'line').finally(() => editor.close()).then(() => seen)
        """
        self.reads("js", (code, ["ab"], ["aa", "bab", "enter"]))

    def test_files(self):
        self.talk("js", "const fs = require('node:fs'), { readFileSync } = fs, byte = Buffer.alloc(1)", [], input=False)
        raw = {"$k": "bytes", "value": "/w=="}
        self.reads(
            "js",
            ("readFileSync(0, 'utf8')", ALL, TEXT),
            ("readFileSync('/dev/stdin', 'utf8')", ALL, TEXT),
            ("readFileSync('/dev/stdin').toString()", ALL, TEXT),
            ("[...readFileSync(process.stdin.fd)]", [raw, None], [255]),
            ("readFileSync(0).length", ["x" * 20000, None], 20001),
            ("fs.promises.readFile('/dev/stdin', 'utf8')", ALL, TEXT),
            ("require('node:util').promisify(fs.readFile)(0, 'utf8')", ALL, TEXT),
            ("require('node:stream/consumers').text(fs.createReadStream('/dev/stdin'))", ALL, TEXT),
            ("[1, 2, 3, 4].map(() => fs.readSync(0, byte) && byte[0])", ["ab", None], [97, 98, 10, 0]),
            (f"fs.readSync(0, byte); await {PROMISES}.question('')", ["abc"], "bc"),
        )
        self.assertEqual(self.talk("js", "readFileSync(0, 'utf8')", [], input=False)[0], "")

    def test_a_wait_holds_nothing_up(self):
        number = self.start("js", f"await {PROMISES}.question('')")
        asked = self.client.incoming("input")
        self.assertEqual(self.connect().ask("evaluate", language="js", code=f"{PAUSE} 1"), 1)
        self.client.write({"id": asked["id"], "result": "late"})
        self.assertEqual(self.client.result(number), "late")

    def test_a_stop_ends_the_wait(self):
        self.talk("js", f"const rl = {PROMISES}", [])
        for code in (
            "await rl.question('')",
            "for await (const line of rl);",
            "for await (const chunk of process.stdin);",
            "require('node:fs').readFileSync(0)",
            "require('node:fs').promises.readFile('/dev/stdin')",
        ):
            self.stop("js", code)
            self.assertEqual(self.talk("js", "await rl.question('? ')", ["on"]), ("on", ["? "]))

    @unittest.skipUnless(HAS_PHP, "PHP is not built")
    def test_php(self):
        self.assertIs(self.talk("php", "fgets(STDIN)", [], input=False)[0], False)
        self.reads(
            "php",
            ("fgets(STDIN)", ["Zoë"], "Zoë\n"),
            ("stream_get_contents(STDIN)", ALL, TEXT),
            ("$n = 0; while (!feof(STDIN)) { fgets(STDIN); $n++; } $n", ALL, 4),
            ("fscanf(STDIN, '%d %s')", ["4 x"], [4, "x"]),
            ("file_get_contents('php://stdin')", ALL, TEXT),
            ("file('/dev/stdin', FILE_IGNORE_NEW_LINES)", ALL, ALL[:-1]),
            ("fread(STDIN, 100)", ["a"], "a\n"),
            ("stream_get_line(STDIN, 100, PHP_EOL)", ["a"], "a"),
            ("strlen(fgets(STDIN))", ["x" * 20000], 20001),
            ("[fgetc(STDIN), fgets(fopen('php://stdin', 'r'))]", ["abc"], ["a", "bc\n"]),
        )
        self.stop("php", "fgets(STDIN)")
        self.assertEqual(self.talk("php", "fgetc(STDIN)", ["ab"])[0], "a")
        self.client, self.place = self.connect(), {}
        self.assertEqual(self.talk("php", "fgets(STDIN)", ["mine"])[0], "mine\n")

    @unittest.skipUnless(HAS_PHP, "PHP is not built")
    def test_php_readline(self):
        if not self.talk("php", "function_exists('readline')", [])[0]:
            self.skipTest("PHP has no readline")
        self.assertEqual(self.talk("php", "[readline('A? '), readline()]", ["a", None]), (["a", False], ["A? ", ""]))


class Isolated(Common):
    def setUp(self):
        super().setUp()
        self.place = {"workspace": self.client.open().name}
