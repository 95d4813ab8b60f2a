from support.driver import Local
from support.scenario import Scenario

COUNTERS = {
    "js": "class Counter { constructor(n) { this.n = n } add(k) { return this.n += k } peek() { return this.n } }",
    "python": """
class Counter:
    def __init__(self, n): self.n = n
    def add(self, k): self.n += k; return self.n
    def peek(self): return self.n
""",
    "ruby": """
class Counter
  attr_accessor :n
  def initialize(n) = @n = n
  def add(k) = @n += k
  def peek = @n
end
""",
}


class Proxies(Scenario):
    def test_an_object_of_each_language(self):
        for language, source in COUNTERS.items():
            with self.subTest(language):
                self.client.evaluate(language, source)
                counter = self.driver.instantiate(self.client.scope(language), "Counter", [1])
                self.assertEqual(self.driver.invoke(counter, "add", [2], {}), 3)
                self.assertEqual(self.driver.read(counter, "n"), 3)
                self.driver.write(self.client.held, counter, "n", 10)
                self.assertEqual(self.driver.invoke(counter, "peek", [], {}), 10)
                self.assertEqual(self.client.call(self.driver.at(counter, "add"), 1), 11)

    def test_a_proxy_comes_home_as_the_object(self):
        thing = self.client.evaluate("python", "thing = object(); thing")
        self.assertTrue(self.client.evaluate("python", "back['in'][0] is thing", back={"in": [thing]}))

    def test_libraries_keywords_and_blocks(self):
        json = self.client.require("python", "json")
        self.assertEqual(self.driver.invoke(json, "dumps", [{"b": 1, "a": 2}], {"sort_keys": True}), '{"a": 2, "b": 1}')
        self.assertEqual(self.driver.apply(self.client.evaluate("js", "(a, b) => a + b"), [1, 2]), 3)
        self.assertEqual(
            self.driver.invoke_with_block(self.client.evaluate("ruby", "1..3"), "sum", Local("double")), 12
        )

    def test_iteration_is_lazy_and_goes_past_a_page(self):
        endless = self.client.evaluate("js", "(function* () { for (let n = 0; ; n++) yield n })()")
        self.assertEqual(self.driver.take(endless, 3), [0, 1, 2])
        self.assertEqual(self.driver.take(self.client.evaluate("python", "range(2500)"), 9999), list(range(2500)))

    def test_a_collected_proxy_is_released(self):
        client = self.client.options(workspace=self.name)
        things = client.evaluate("python", "[object() for _ in range(50)]")
        self.assertEqual(self.handles_in(self.name), 50)
        for thing in things[1:]:
            self.driver.drop(thing.number)
        # Ruby's collector may take a stale word on a stack for a reference.
        self.settles(lambda: [self.driver.collect(), self.handles_in(self.name) <= 3][1], True)
        self.assertTrue(client.evaluate("python", "type(kept) is object", kept=things[0]))

    def test_release_is_at_once_and_may_be_repeated(self):
        function = self.client.evaluate("python", "len")
        self.client.release(function)
        self.client.release(function)
        with self.raises("NotFound"):
            self.driver.apply(function, [[]])

    def test_closing_releases_what_a_named_workspace_holds(self):
        self.client.options(workspace=self.name).evaluate("python", "[object(), object()]")
        self.assertEqual(self.handles_in(self.name), 2)
        self.client.close()
        self.settles(lambda: self.handles_in(self.name), 0)

    def test_a_proxy_remembers_its_workspace(self):
        function = self.client.options(workspace=self.name).evaluate("python", "n = 4\nlambda: n")
        self.assertEqual([self.driver.apply(function, []), self.client.call(function)], [4, 4])
        self.assertEqual(self.other.options(workspace=self.name).evaluate("python", "n"), 4)
        with self.raises("ScriptError", "NameError"):
            self.client.evaluate("python", "n")

    def test_a_release_does_not_bring_back_a_closed_workspace(self):
        thing = self.client.options(workspace=self.name).evaluate("python", "object()")
        self.assertTrue(self.client.request("workspace.close", workspace=self.name))
        self.client.release(thing)
        self.assertNotIn(self.name, [row["name"] for row in self.client.request("workspace.list")])


class Callbacks(Scenario):
    def test_each_language_calls_a_local_function(self):
        for language, code in {"js": "f(21)", "python": "f(21)", "ruby": "f.call(21)"}.items():
            self.assertEqual(self.client.evaluate(language, code, f=Local("double")), 42)

    def test_a_callback_may_call_the_daemon_which_calls_back(self):
        code = "def down(n): return 0 if n == 0 else 1 + apply(down, n - 1)\ndown(12)"
        self.assertEqual(self.client.evaluate("python", code, apply=Local("apply")), 12)

    def test_a_callback_takes_and_gives_proxies_in_a_named_workspace(self):
        code = "things = [object() for _ in range(200)]\nall(f(thing) is thing for thing in things)"
        self.assertTrue(self.client.options(workspace=self.name).evaluate("python", code, f=Local("identity")))

    def test_a_background_thread_calls_after_the_request(self):
        code = """
import threading
def later():
    things = [object() for _ in range(200)]
    record(all(f(thing) is thing for thing in things))
threading.Timer(0.05, later).start()
"""
        self.client.evaluate("python", code, f=Local("identity"), record=Local("record"))
        self.assertEqual(self.hear(1), [[True]])

    def test_a_local_error_reaches_the_script(self):
        code = "try { f() } catch (error) { error.message }"
        self.assertEqual(self.client.evaluate("js", code, f=Local("fail")), "no good")
        with self.raises("ScriptError", "no good"):
            self.client.evaluate("python", "f()", f=Local("fail"))

    def test_a_forgotten_callback_raises(self):
        self.assertEqual(self.client.evaluate("python", "f(1)", f=Local("double")), 2)
        self.client.forget(Local("double"))
        with self.raises("ScriptError", "forgotten"):
            self.client.evaluate("python", "f(1)")
