"""What `describe` makes of JSDoc, and of PHP's types and docblocks."""

import unittest

from sandboxes import HAS_PHP
from support import DaemonCase

STRING, NUMBER, INTEGER, BOOLEAN, NULL = ({"type": name} for name in ("string", "number", "integer", "boolean", "null"))
TYPEDEF = "/** @typedef {{ n: number }} Box */\n"
DOC = "/** Packs.\r\n * @param {Box} box */\r\n"
BOX = {"type": "object", "properties": {"n": NUMBER}, "required": ["n"]}


def array(items):
    return {"type": "array", "items": items}


def record(required=(), **properties):
    return {"type": "object", "properties": properties, **({"required": list(required)} if required else {})}


class Described(DaemonCase):
    language = ""

    def describe(self, code, path="f"):
        self.client.ask("evaluate", language=self.language, code=code, **{"as": "none"})
        return self.client.ask("describe", language=self.language, path=path)

    def rows(self, code):
        return [(row["name"], row["required"], row["schema"]) for row in self.describe(code)["parameters"]]


class JavaScript(Described):
    language = "js"
    files = {
        "packs.cjs": f"{TYPEDEF}{DOC}exports.f = async (box) => {{}};",
        "packs.mjs": f"{DOC}export async function f(box) {{}}\n{TYPEDEF}",
        "crate.cjs": f"{TYPEDEF}/** Packs. */\nmodule.exports = class {{"
        "/** @param {Box} box */ constructor(box) {} };",
    }

    def test_types(self):
        pair = {"type": "array", "prefixItems": [STRING, NUMBER], "minItems": 2, "maxItems": 2}
        for written, schema in {
            "Boolean": BOOLEAN,
            "?string": {"anyOf": [STRING, NULL]},
            "(string|number)": {"anyOf": [STRING, NUMBER]},
            "'a' | \"b}\"": {"type": "string", "enum": ["a", "b}"]},
            "1 | -2.5 | null": {"anyOf": [{"type": "number", "enum": [1, -2.5]}, NULL]},
            "Array.<Array<string>>": array(array(STRING)),
            "readonly (string | null)[]": array({"anyOf": [STRING, NULL]}),
            "[string, number]": pair,
            "Record<string, number[]>": {"type": "object", "additionalProperties": array(NUMBER)},
            "Object.<string, number>": {"type": "object", "additionalProperties": NUMBER},
            "{ [key: string]: number }": {"type": "object", "additionalProperties": NUMBER},
            "{a: string, 'b-c'?: number}": record("a", a=STRING, **{"b-c": NUMBER}),
            "Partial<{a: string}> & {b: (x: number) => void}": record("b", a=STRING, b={}),
            "*": {},
            "URL | string": {},
            "Date": {**STRING, "format": "date-time"},
            "Buffer": {**STRING, "contentEncoding": "base64"},
            "import('./x').Y[]": {"type": "array"},
            "function(string): number": {},
            "Array<": {},
        }.items():
            with self.subTest(written):
                self.assertEqual(self.rows(f"/** @param {{{written}}} a */ function f(a) {{}}"), [("a", True, schema)])

    def test_parameters(self):
        found = self.describe("""
            /**
             * Greets, at a@b.c.
             *
             * @param {string} name - Who,
             *   in full.
             * @param {number=} age
             * @param {string} [mood=very glad]
             * @param {...number} rest
             * @returns {Promise<string[]>} Lines.
             * @throws If rude.
             */
            const f = async (name, age, mood, times = -1, when = Date.now(), ...rest) => ({});""")
        self.assertEqual(found["doc"], "Greets, at a@b.c.\n\n@throws If rude.")
        self.assertEqual(found["returns"], {**array(STRING), "description": "Lines."})
        self.assertEqual(
            [(row["name"], row["required"], row["kind"], row["schema"]) for row in found["parameters"]],
            [
                ("name", True, "positional", {**STRING, "description": "Who,\nin full."}),
                ("age", False, "positional", NUMBER),
                ("mood", False, "positional", {**STRING, "default": "very glad"}),
                ("times", False, "positional", {"default": -1}),
                ("when", False, "positional", {}),
                ("rest", False, "rest", NUMBER),
            ],
        )
        self.assertEqual(
            [self.describe("function f() {}")[key] for key in ("doc", "parameters", "returns")], [None, [], None]
        )

    def test_members_and_patterns(self):
        code = """/** @param {Object[]} rows
             * @param {string} rows[].id
             * @param {Object} [options]
             * @param {string} options.name
             * @param {number} [options.size] */
            function f(rows, { name, size = 3, extra } = {}) {}"""
        options = {**record(["name"], name=STRING, size={**NUMBER, "default": 3}, extra={}), "default": {}}
        self.assertEqual(
            self.rows(code), [("rows", True, array(record(["id"], id=STRING))), ("options", False, options)]
        )

    def test_typedefs(self):
        code = f"""{TYPEDEF}/** @param {{Tree}} tree */ function f(tree) {{}}
            /** @typedef {{Object}} Tree
             * @property {{Box}} box
             * @property {{Tree[]}} [children] */"""
        self.assertEqual(self.rows(code), [("tree", True, record(["box"], box=BOX, children={"type": "array"}))])

    def test_type_tags(self):
        found = self.describe("/** @type {(a: string, b?: number) => boolean} Tests. */ const f = (a, b) => true")
        self.assertEqual((found["doc"], found["returns"]), ("Tests.", BOOLEAN))
        self.assertEqual(
            [(row["required"], row["schema"]) for row in found["parameters"]], [(True, STRING), (False, NUMBER)]
        )
        self.assertEqual(
            self.rows(f"{TYPEDEF}function f(/** @type {{Box}} */ a, b) {{}}"), [("a", True, BOX), ("b", True, {})]
        )

    def test_places(self):
        for code in (
            f"{TYPEDEF}{DOC}export function f(box) {{}}",
            f"{TYPEDEF}const {{ f }} = {{ {DOC} async f(box) {{}} }}",
            f"{TYPEDEF}class A {{ {DOC} static f(box) {{}} }}; const {{ f }} = A",
            f"{TYPEDEF}class A {{ {DOC} constructor(box) {{}} }} /** Packs. */ class f extends A {{}}",
            "const { f } = require('./packs.cjs')",
            "const f = require('./crate.cjs')",
            "import { f } from './packs.mjs'",
        ):
            with self.subTest(code):
                found = self.describe(code)
                self.assertEqual((found["doc"], [row["schema"] for row in found["parameters"]]), ("Packs.", [BOX]))


@unittest.skipUnless(HAS_PHP, "PHP is not built")
class Php(Described):
    language = "php"

    def test_declared_types(self):
        code = """enum Suit: string { case Hearts = 'h'; case Spades = 's'; } enum Side { case Left; }
            class Loud { function __construct() { $GLOBALS['ran'] = true; } }
            function f(Suit $suit, $any, int|string $id, ?Side $side = Side::Left, array $tags = [],
                Loud $loud = new Loud, string $text = 'a new one', $later = MISSING, float ...$rest): ?bool {}"""
        self.assertEqual(
            self.rows(code),
            [
                ("suit", True, {**STRING, "enum": ["h", "s"]}),
                ("any", True, {}),
                ("id", True, {"anyOf": [STRING, INTEGER]}),
                ("side", False, {"anyOf": [{**STRING, "enum": ["Left"]}, NULL], "default": "Left"}),
                ("tags", False, {"type": ["array", "object"], "default": []}),
                ("loud", False, {}),
                ("text", False, {**STRING, "default": "a new one"}),
                ("later", False, {}),
                ("rest", False, NUMBER),
            ],
        )
        self.assertEqual(self.describe("")["returns"], {"anyOf": [BOOLEAN, NULL]})
        self.assertIs(self.client.ask("evaluate", language="php", code="isset($ran)"), False)
        self.describe("function g(Suit $suit, ?Side $side) { return [$suit->name, $side === Side::Left]; }", "g")
        self.assertEqual(self.client.ask("call", language="php", path="g", args=["s", "Left"]), ["Spades", True])
        self.assertIn(
            "must be of type Suit", self.client.refusal("call", language="php", path="g", args=["x", None]).message
        )

    def test_documented_types(self):
        for written, declared, schema in (
            ("int[]", "array", array(INTEGER)),
            ("string[][]", "?array", {"anyOf": [array(array(STRING)), NULL]}),
            ("array<string, int | null>", "", {"type": "object", "additionalProperties": {"anyOf": [INTEGER, NULL]}}),
            ("list<array{a: int, b?: mixed}>", "iterable", array(record("a", a=INTEGER, b={}))),
            ("array{int}", "", {"type": "array", "prefixItems": [INTEGER], "minItems": 1, "maxItems": 1}),
            ("'a'|'b'", "string", {**STRING, "enum": ["a", "b"]}),
            ("int<0, max>", "int", {**INTEGER, "minimum": 0}),
            ("string", "int", INTEGER),
            ("", "DateTimeInterface", {**STRING, "format": "date-time"}),
            ("callable(int): void", "", {}),
            ("array<", "", {}),
            ("", "bool", BOOLEAN),
        ):
            with self.subTest(written):
                rows = self.rows(f"/** @param {written} $a What. */ function f({declared} $a) {{}}")
                self.assertEqual(rows, [("a", True, {**schema, "description": "What."})])

    def test_places(self):
        doc = "/**\r\n * Sums.\r\n *\r\n * @param int ...$n\r\n * @return int The sum.\r\n */"
        for code, path in (
            (f"{doc} function f(...$n) {{}}", "f"),
            (f"$g = {doc} fn (...$n) => 0;", "g"),
            (f"class A {{ {doc} function m(...$n) {{}} }} $a = new A;", "a.m"),
            (f"class B {{ {doc} function __construct(...$n) {{}} }}", "B"),
        ):
            with self.subTest(path):
                found = self.describe(code, path)
                self.assertEqual((found["doc"], found["parameters"][0]["schema"]), ("Sums.", INTEGER))
                self.assertEqual(found["returns"], None if path == "B" else {**INTEGER, "description": "The sum."})

    def test_it_outlasts_the_workspace_that_asked_first(self):
        """What PHP caches for a closure of the glue must not lie in that workspace's memory."""
        classes = " ".join(f"class C{number} {{ public $n = {number}; }}" for number in range(40))
        for turn in range(8):
            where = {"language": "php", "workspace": f"short{turn}"}
            # Each has its classes where the one before had its caches.
            self.client.ask("evaluate", code=f"function f(int $a) {{}} {classes if turn else ''}", **where)
            self.assertEqual(self.client.ask("describe", path="f", **where)["parameters"][0]["schema"], INTEGER)
            if turn:
                total = "array_sum(array_map(fn ($n) => (new ('C' . $n))->n, range(0, 39)))"
                self.assertEqual(self.client.ask("evaluate", code=total, **where), 780)
            self.client.ask("workspace.close", workspace=where["workspace"])
            self.client.ask("evaluate", language="php", code="koine()->collect()")
