"""`call` with `typed`, which makes plain arguments into the types that a Python function declares."""

from support import DaemonCase
from test_descriptions import TYPES

PLAN = """
from __future__ import annotations
import dataclasses, datetime
@dataclasses.dataclass
class Plan:
    day: datetime.date
async def weekday(plan: Plan) -> int: return plan.day.isoweekday()
"""
CASES = [
    ("Colour | None", "red", "<Colour.RED: 'red'>"),
    ("Colour | None", None, "None"),
    ("Colour | str", "red", "'red'"),
    ("Colour | Literal['none']", "none", "'none'"),
    ("Node", {"value": 1, "next": {"value": 2}}, "Node(value=1, next=Node(value=2, next=None))"),
    ("list[Pair]", [[1], [2, "b"]], "[Pair(left=1, right=''), Pair(left=2, right='b')]"),
    ("dict[int, tuple[Colour, int]]", {"1": ["blue", 2]}, "{1: (<Colour.BLUE: 'blue'>, 2)}"),
    ("Annotated[set[int], 'note']", [1], "{1}"),
    ("datetime.date", "2027-01-02", "datetime.date(2027, 1, 2)"),
    ("Row", {"id": 1}, "{'id': 1}"),
    ("Tree", [1, [2]], "[1, [2]]"),
    ("'Undefined'", {"a": [1]}, "{'a': [1]}"),
]


class TypedCalls(DaemonCase):
    flags = ("--engines=python,js", "--modules=modules")
    files = {
        "modules/plain.py": PLAN,
        "modules/pool/main.py": PLAN,
        "modules/pool/module.toml": 'entry = "main.py"\nprocesses = 2\n',
    }

    def define(self, code, language="python"):
        self.client.ask("evaluate", language=language, code=code, **{"as": "none"})

    def test_hints(self):
        self.define(TYPES)
        for hint, given, made in CASES:
            with self.subTest(hint):
                self.define(f"def f(a: {hint}, *b: {hint}, **c: {hint}): return [repr(x) for x in (a, *b, c['k'])]")
                call = {"language": "python", "path": "f", "args": [given, given], "kwargs": {"k": given}}
                self.assertEqual(self.client.ask("call", typed=True, **call), [made] * 3)
                self.assertEqual(self.client.ask("call", **call), [repr(given)] * 3)

    def test_a_misfit_names_its_argument(self):
        self.define(TYPES + "def paint(colour: Colour | None): pass")
        refusal = self.client.refusal("call", language="python", path="paint", args=["green"], typed=True)
        self.assertRegex(refusal.message, "TypeError: the argument 'colour' .* 'green' is not a valid Colour")

    def test_modules_and_other_languages(self):
        for module in "plain", "pool":
            self.assertEqual(
                self.client.ask("call", path=[module, "weekday"], args=[{"day": "2027-01-02"}], typed=True), 6
            )
        self.define("function twice(n) { return 2 * n }", "js")
        self.assertEqual(self.client.ask("call", language="js", path="twice", args=[4], typed=True), 8)
