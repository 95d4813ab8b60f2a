import random
from datetime import UTC, datetime

from support.driver import Local, note_of
from support.scenario import Scenario

INSTANT = datetime(2031, 5, 9, 10, 0, 0, 250_000, UTC)


def random_value(dice, depth=0):
    scalars = [None, True, dice.randint(-9, 9), dice.getrandbits(90), dice.random(), dice.randbytes(5), INSTANT, "é\n"]
    shape = dice.choice(["scalar", "list", "map"]) if depth < 4 else "scalar"
    if shape == "list":
        return [random_value(dice, depth + 1) for _ in range(dice.randrange(4))]
    if shape == "map":
        return {key: random_value(dice, depth + 1) for key in dice.sample(["a", "", "$k", "value", 7, None], 2)}
    return dice.choice(scalars)


class Values(Scenario):
    def assert_same(self, found, expected):
        # The notation tells -0.0 from 0.0, 1 from True and one key order from another, and a NaN equals itself.
        self.assertEqual(note_of(found), note_of(expected))

    def test_values_are_native_on_both_sides(self):
        table = [
            (None, "None"),
            (True, "True"),
            (-3, "-3"),
            (2**53 - 1, "9007199254740991"),
            (-(2**53) - 1, "-9007199254740993"),
            (0.1, "0.1"),
            (-0.0, "-0.0"),
            (2.0**60, "1.152921504606847e+18"),
            (float("nan"), "float('nan')"),
            (float("-inf"), "-float('inf')"),
            ('a\n"\0\u2028\U0001f600', "'a\\n\"\\0\\u2028\\U0001f600'"),
            (b"\0\xff", "b'\\0\\xff'"),
            (b"", "b''"),
            (INSTANT, "datetime(2031, 5, 9, 10, 0, 0, 250000, UTC)"),
            (datetime(1969, 7, 20, 20, 17, tzinfo=UTC), "datetime(1969, 7, 20, 20, 17, tzinfo=UTC)"),
            ({"b": [1, {}], "a": []}, "{'b': [1, {}], 'a': []}"),
            ({1: "a", None: b"x"}, "{1: 'a', None: b'x'}"),
            ({"$k": "int", "value": "1"}, "{'$k': 'int', 'value': '1'}"),
            ({"__proto__": {"admin": True}}, "{'__proto__': {'admin': True}}"),
        ]
        self.client.evaluate("python", "from datetime import UTC, datetime")
        for value, source in table:
            with self.subTest(source):
                self.assert_same(self.client.evaluate("python", source), value)
                sent, expected = self.client.evaluate("python", f"[repr(sent), repr({source})]", sent=value)
                self.assertEqual(sent, expected)

    def test_random_values_survive_the_registry(self):
        dice = random.Random(7)
        for _ in range(60):
            value = random_value(dice)
            self.client.set(self.name, value)
            self.assert_same(self.client.get(self.name), value)

    def test_large_values(self):
        deep = []
        for _ in range(200):
            deep = [deep]
        for value in (7**6000, "ü€" * 200_000, bytes(range(256)) * 4000, deep):
            self.assertTrue(self.client.evaluate("python", "sent", sent=value) == value)

    def test_an_instant_keeps_its_nanoseconds_on_the_way_back(self):
        self.client.evaluate("ruby", "def nanos(f) = f.call(Time.at(1, 123_456_789, :nsec)).nsec")
        self.assertEqual(self.driver.invoke(self.client.scope("ruby"), "nanos", [Local("identity")], {}), 123_456_789)

    def test_what_cannot_be_sent_is_refused_and_nothing_is_lost(self):
        self.client.set(self.name, "before")
        with self.raises("NotConvertible", "contains itself"):
            self.client.set(self.name, Local("cycle"))
        with self.raises("NotConvertible", "cannot be sent"):
            self.client.set(self.name, {"inside": Local("instance")})
        with self.raises("NotConvertible", "is a place"):
            self.client.set(self.name, self.client.scope("python"))
        self.assertEqual(self.client.get(self.name), "before")

    def test_the_registry(self):
        self.client.set([self.name, "a.b"], [10, 20])
        self.assertEqual(self.client.keys(self.name), ["a.b"])
        self.assertEqual(self.client.get([self.name, "a.b", 1]), 20)
        self.client.patch(self.name, [{"op": "add", "path": "/n", "value": 2**70}])
        self.assertEqual(self.client.get(f"{self.name}.n"), 2**70)
        with self.raises("PatchTestFailed"):
            self.client.patch(self.name, [{"op": "test", "path": "/n", "value": 0}])
        self.assertEqual([self.client.delete(self.name), self.client.has(self.name)], [True, False])

    def test_the_form_of_a_result(self):
        self.assertEqual(self.client.options(result="repr").evaluate("ruby", "[:a, nil]"), "[:a, nil]")
        self.assertIsNone(self.client.options(result="none").evaluate("python", "5"))
        live = self.client.options(result="ref").evaluate("python", "items = [1, 0]; items")
        self.client.set(self.driver.at(live, [1]), 2)
        self.assertEqual(self.client.evaluate("python", "items"), [1, 2])
        self.assertEqual(self.client.get(live), [1, 2])

    def test_a_promise_is_awaited_unless_asked_otherwise(self):
        self.assertEqual(self.client.evaluate("js", "Promise.resolve(4)"), 4)
        promise = self.client.options(wait=False).evaluate("js", "new Promise((done) => { globalThis.go = done })")
        self.client.evaluate("js", "go(5)")
        self.assertEqual(self.client.get(promise), 5)
