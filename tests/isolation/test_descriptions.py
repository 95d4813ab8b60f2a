"""The schemas that `describe` gives for Python's hints and Ruby's YARD comments."""

from support import DaemonCase

INTEGER, NUMBER, STRING, BOOLEAN, NULL = ({"type": name} for name in ("integer", "number", "string", "boolean", "null"))

TYPES = """
import dataclasses, datetime, enum, functools
from collections.abc import Callable, Mapping, Sequence
from typing import *
class Colour(enum.Enum):
    RED = "red"
    BLUE = "blue"
class Row(TypedDict):
    id: int
    note: NotRequired[str]
@dataclasses.dataclass
class Node:
    value: float
    next: "Node | None" = None
class Pair(NamedTuple):
    left: int
    right: str = ""
type Tree = int | list[Tree]
type Many[T] = list[T]
UserId = NewType("UserId", int)
"""


def array(items):
    return {"type": "array", "items": items}


def map_of(values):
    return {"type": "object", "additionalProperties": values}


def row(*items):
    return {"type": "array", "prefixItems": list(items), "minItems": len(items), "maxItems": len(items)}


def any_of(*schemas):
    return {"anyOf": list(schemas)}


ROW = {"type": "object", "properties": {"id": INTEGER, "note": STRING}, "required": ["id"]}
HINTS = {
    "bool": BOOLEAN,
    "Optional[int]": any_of(INTEGER, NULL),
    "int | Any": {},
    "Literal['a', 'b']": STRING | {"enum": ["a", "b"]},
    "Literal[1, None]": {"enum": [1, None]},
    "Colour": STRING | {"enum": ["red", "blue"]},
    "List[list['str']]": array(array(STRING)),
    "Sequence[UserId]": array(INTEGER),
    "Mapping[str, float]": map_of(NUMBER),
    "dict": {"type": "object"},
    "tuple[int, str]": row(INTEGER, STRING),
    "tuple[int, ...]": array(INTEGER),
    "frozenset[str]": array(STRING) | {"uniqueItems": True},
    "Annotated[int, 'How many']": INTEGER | {"description": "How many"},
    "Row": ROW,
    "Node": {
        "type": "object",
        "properties": {"value": NUMBER, "next": any_of({"type": "object"}, NULL) | {"default": None}},
        "required": ["value"],
    },
    "Pair": row(INTEGER, STRING) | {"minItems": 1},
    "Tree": any_of(INTEGER, {"type": "array"}),
    "Many[Many[bool]]": array(array(BOOLEAN)),
    "datetime.datetime": STRING | {"format": "date-time"},
    "Callable[[int], int]": {},
    "bytes": STRING | {"contentEncoding": "base64"},
    "Undefined": {},
    "list[Undefined]": {"type": "array"},
    "'not a type'": {},
    "[1]": {},
    "int[str]": {},
}
YARD = {
    "Integer, nil": any_of(INTEGER, NULL),
    "String, Symbol": STRING,
    "true, false": BOOLEAN,
    ":up, :down": STRING | {"enum": ["up", "down"]},
    "Array<Array<Float>, Boolean>": array(any_of(array(NUMBER), BOOLEAN)),
    "<String>": array(STRING),
    "Set<Integer>": array(INTEGER) | {"uniqueItems": True},
    "Array(String, Integer)": row(STRING, INTEGER),
    "Hash{Symbol=>Array<String>}": map_of(array(STRING)),
    "Hash<String, Numeric>": map_of(NUMBER),
    "String, #read": {},
    "Shop::Order": {},
    "Array<String": {},
}


class Descriptions(DaemonCase):
    flags = ("--engines=python,ruby",)
    config = 'modules = ["modules"]'
    files = {
        "modules/stock.py": f"from __future__ import annotations\n{TYPES}\ndef add(row: Row) -> None: pass",
        "modules/till.rb": "# Adds.\r\n# @param n [Integer]\r\ndef add(n = 1) = n\r\n",
    }

    def describe(self, language, code, path="f"):
        self.client.ask("evaluate", language=language, code=code)
        return self.client.ask("describe", language=language, path=path)

    def schemas(self, *arguments):
        return {each["name"]: each["schema"] for each in self.describe(*arguments)["parameters"]}

    def test_python_hints(self):
        for prelude in "", "from __future__ import annotations\n":
            self.client.ask("evaluate", language="python", code=prelude + TYPES)
            for hint, schema in HINTS.items():
                with self.subTest(prelude + hint):
                    found = self.describe("python", f"{prelude}async def f(x: {hint}) -> {hint}: pass")
                    self.assertEqual((found["parameters"][0]["schema"], found["returns"]), (schema, schema))

    def test_python_defaults_and_kinds_of_callable(self):
        code = """
def f(a, b: Colour = Colour.RED, c=(1, {'k': None}), d=print, *rest: 'int', e=float('nan'), **more: str): pass
class Shop:
    def __init__(self, row: 'Row'): pass
    def sell(self, count: 'UserId'): pass
    def __call__(self, count: 'UserId'): pass
shop, bound, cached = Shop({}), functools.partial(Shop.sell, None, count=2), functools.cache(Shop({}).sell)
"""
        self.assertEqual(
            self.schemas("python", TYPES + code),
            {"a": {}, "b": HINTS["Colour"] | {"default": "red"}, "c": {"default": [1, {"k": None}]}, "d": {}}
            | {"rest": INTEGER, "e": {}, "more": STRING},
        )
        self.assertIsNone(self.describe("python", "")["returns"])
        self.assertEqual(self.schemas("python", "", "Shop"), {"row": ROW})
        for path in "shop.sell", "shop", "cached":
            self.assertEqual(self.schemas("python", "", path), {"count": INTEGER})
        self.assertEqual(self.schemas("python", "", "bound"), {"count": INTEGER | {"default": 2}})
        self.assertIsNone(self.describe("python", "", "min")["parameters"])

    def test_python_docstrings(self):
        for doc in (
            "Sums.\n\nArgs:\n    a (int): The first:\n        of two.\n    *b: More.\n\nReturns:\n    The sum.",
            "Sums.\n\nParameters\n----------\na : int\n    The first:\n    of two.\n*b\n    More.\n\n"
            "Returns\n-------\nint\n    The sum.",
            "Sums.\n\n:param int a: The first:\n    of two.\n:param b: More.\n:returns: The sum.\n:rtype: int",
        ):
            found = self.describe("python", f"def f(a, *b) -> int:\n    {doc!r}")
            notes = [each["schema"]["description"] for each in found["parameters"]] + [found["returns"]["description"]]
            self.assertEqual((found["doc"], notes), (doc, ["The first: of two.", "More.", "The sum."]))

    def test_yard_types(self):
        for types, schema in YARD.items():
            with self.subTest(types):
                found = self.describe("ruby", f"# @param x [{types}]\n# @return [{types}]\ndef f(x) = raise")
                self.assertEqual((found["parameters"][0]["schema"], found["returns"]), (schema, schema))

    def test_yard_tags_and_defaults(self):
        code = """
# Ships.
#
# @param [String] to where it
#   goes
# @param extras [Hash] more
# @option extras [Boolean] :gift (false) wrapped
# @param rest [Array<Integer>]
# @param speed: [Symbol]
# @return [Float] the price
def f(to, extras = {}, *rest, speed: :slow, tags: [-1, 'a', { b: nil }], at: Time.now, by:) = raise
"""
        found = self.describe("ruby", code)
        self.assertEqual((found["doc"], found["returns"]), ("Ships.", NUMBER | {"description": "the price"}))
        gift = BOOLEAN | {"description": "wrapped"}
        self.assertEqual(
            self.schemas("ruby", ""),
            {
                "to": STRING | {"description": "where it goes"},
                "extras": {"type": "object", "properties": {"gift": gift}, "description": "more", "default": {}},
                "rest": INTEGER,
                "speed": STRING | {"default": "slow"},
                "tags": {"default": [-1, "a", {"b": None}]},
                "at": {},
                "by": {},
            },
        )
        self.assertEqual(self.schemas("ruby", "def f(a = 1.5) = a"), {"a": {"default": 1.5}})
        self.assertEqual(
            self.schemas("ruby", "# @param a [Float]\ng = ->(a = 2) {}", "g"), {"a": NUMBER | {"default": 2}}
        )
        code = "# A box.\nclass Box\n  # @param size [Integer]\n  def initialize(size = 3) = nil\nend"
        self.assertEqual(self.schemas("ruby", code, "Box"), {"size": INTEGER | {"default": 3}})

    def test_a_modules_functions(self):
        found = self.client.ask("describe", path="stock.add")
        self.assertEqual((found["parameters"][0]["schema"], found["returns"]), (ROW, NULL))
        found = self.client.ask("describe", path="till.add")
        self.assertEqual((found["doc"], found["parameters"][0]["schema"]), ("Adds.", INTEGER | {"default": 1}))
