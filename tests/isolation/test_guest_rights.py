"""What a sandbox has of the registry, events and modules."""

from guest_support import DENIED, RAISED, GuestCase
from support import eventually

MODULE = """
import asyncio
def add(a, b=1): return {"sum": a + b, "by": koine.caller.name}
def noisy(): print("the module's own words")
def leak(): return {"tools": [1, len]}
def fail():
    try: {}["inner secret"]
    except KeyError as cause: raise ValueError("no good") from cause
async def later(n):
    await asyncio.sleep(0)
    return [n] if n else len
async def slow():
    shared.waiting = True
    await asyncio.sleep(0.3)
    return 7
def on_stop(): shared.stopped = True
"""


class Rights(GuestCase):
    config = """
        modules = ["modules"]
        [template.guest.sandbox]
        [[token]]
        name = "pupil"
        token-file = "pupil.token"
        template = "guest"
        read = ["course", "work", "users.ann", "seats.0"]
        write = ["work", "inbox", "seats.0"]
        call = ["app", "work.tool"]
        subscribe = ["bell"]
        emit = ["hand"]
    """
    files = {"modules/app.py": MODULE}
    tokens = ("pupil",)

    def setUp(self):
        super().setUp()
        self.as_admin(
            "shared.course = {'week': 3, 'grade': len, 'marks': koine.ref(shared), 'topics': ['a', 'b']}\n"
            "shared.users = {'ann': {'age': 9}, 'bo': {'age': 8}}\n"
            "shared.work = {}; shared.inbox = ['secret']; shared.seats = [{'who': 'ann'}, {'who': 'bo'}]"
        )
        self.guest = self.sign_in("pupil")

    def refuses(self, language, *codes, says="may n"):
        for code in codes:
            with self.subTest(code):
                error = self.guest.failure(language, code)
                self.assertIn(error.code, (RAISED, DENIED))
                self.assertIn(says, error.message)

    def test_it_reads_what_is_listed_and_passes_through_parents(self):
        for language in "js", "python", "ruby":
            self.assertEqual(self.guest.evaluate(language, "[shared.users.ann, shared.course.week]"), [{"age": 9}, 3])
            self.refuses(language, "shared.users.bo", "shared.users", "shared", "shared.nothing", "shared.inbox[0]")
        self.refuses("python", "list(shared.users)", "len(shared)", "'bo' in shared.users", "shared.users == {}")
        self.assertEqual(self.guest.failure("js", "shared.users", **{"as": "repr"}).code, DENIED)
        self.assertEqual(self.guest.evaluate("python", "[*shared.course.topics, *shared.users.ann]"), ["a", "b", "age"])

    def test_no_object_of_the_common_process_enters(self):
        self.refuses("python", "shared.course.grade", "shared.course.marks", "koine.copy(shared.course)")
        self.assertEqual(self.guest.evaluate("js", "Object.keys(shared.course)"), ["week", "grade", "marks", "topics"])
        self.refuses("js", "Object.getOwnPropertyDescriptor(shared.course, 'grade').get()", "({ ...shared.course })")
        self.refuses("python", "koine.observe(shared, 'course.grade.__self__', print)")
        self.as_admin("shared.work[len] = 1")
        self.refuses("python", "list(shared.work)")
        work = self.guest.evaluate("js", "shared.work", **{"as": "ref"})
        self.assertEqual(self.guest.refusal("keys", target=work).code, DENIED)
        self.assertEqual(self.guest.evaluate("js", "typeof shared.app.add.__globals__"), "undefined")

    def test_lists_and_maps_are_edited_as_anywhere(self):
        code = """
w = shared.work
w.rows = [{'n': 2}, {'n': 1}]
first = w.rows[0]
w.rows.sort(key=lambda row: row['n'])
first['moved'] = True
w.rows += [3]
w.update(extra={'a': [1]})
taken = w.pop('extra')
taken['a'].append(2)
shared.inbox.append('hello')
koine.patch('work', [{'op': 'add', 'path': '/last', 'value': w.rows.pop()}])
[w, taken]"""
        work = {"rows": [{"n": 1}, {"n": 2, "moved": True}], "last": 3}
        self.assertEqual(self.guest.evaluate("python", code), [work, {"a": [1, 2]}])
        self.guest.evaluate("js", "shared.inbox.push(1); shared.work.rows.reverse(); 0")
        self.assertEqual(self.client.ask("get", path="inbox"), ["secret", "hello", 1])

    def test_it_writes_only_what_is_listed(self):
        self.refuses(
            "python",
            "shared.course.week = 4",
            "del shared.course['week']",
            "shared.course.topics.append('c')",
            "shared.course.topics.reverse()",
            "shared.course.update(week=4)",
            "shared.fresh = 1",
            "shared.inbox.pop()",
            "del shared.seats[0]",
            "shared.seats[-1] = 1",
            "koine.did_change(shared.course, 'week')",
            "koine.patch('', [{'op': 'copy', 'from': '/users', 'path': '/work/u'}])",
            "koine.patch('', [{'op': 'copy', 'from': '/course/grade', 'path': '/work/tool'}])",
        )
        self.assertEqual(self.client.ask("get", path="course.topics"), ["a", "b"])

    def test_only_plain_data_leaves(self):
        self.refuses(
            "python",
            "shared.work.f = len",
            "shared.work.f = [{'deep': object()}]",
            "shared.work[len] = 1",
            "shared.work.f = koine.ref([1])",
            "shared.work.f = shared.app.add",
            "shared.inbox.append(len)",
            "koine.patch('work', [{'op': 'add', 'path': '/f', 'value': len}])",
            "koine.emit('hand', [len])",
            "shared.app.add(len)",
            "shared.app.add(1, b=[len])",
            says="only plain data",
        )
        self.refuses("ruby", "shared.app.add(1) { 2 }", says="only plain data")
        self.refuses("python", "ring = []; ring.append(ring); koine.emit('hand', ring)", says="cycle")
        self.assertEqual(self.client.ask("get", path="work"), {})

    def test_rights_stay_with_the_path(self):
        self.guest.evaluate("python", "seat, users, topics = shared.seats[0], shared.users, shared.course.topics")
        self.as_admin("shared.seats.reverse()")
        self.refuses("python", "seat['who']", "seat['who'] = 'me'")
        self.as_admin("shared.seats.reverse()")
        self.assertEqual(self.guest.evaluate("python", "seat['who']"), "ann")
        self.as_admin("del shared['seats'], shared['users'], shared['course']")
        self.refuses("python", "seat['who']", "users['bo']", "topics.append(1)")
        self.assertEqual(self.guest.evaluate("python", "[users['ann'], topics]"), [{"age": 9}, ["a", "b"]])

    def test_calls(self):
        self.assertEqual(self.guest.evaluate("python", "shared.app.add(1, b=2)"), {"sum": 3, "by": "pupil"})
        self.assertEqual(self.guest.evaluate("js", "await shared.app.later(2)"), [2])
        self.assertEqual(self.guest.evaluate("python", "await shared.app.later(3)"), [3])
        self.refuses("python", "shared.app.leak()", says="at 'tools.1' in the result")
        self.refuses("js", "await shared.app.later(0)")
        self.refuses("python", "shared.app.on_stop()", says="life-cycle hook")
        self.assertEqual(self.guest.evaluate("python", "shared.app.noisy()", output="capture")["stdout"], "")

    def test_a_reload_lets_its_asynchronous_call_finish(self):
        late = self.guest.send("evaluate", language="js", code="await shared.app.slow()")
        eventually(lambda: self.client.ask("has", path="waiting"), "the call")
        self.client.ask("module.reload", name="app")
        self.assertEqual(self.guest.result(late), 7)

    def test_a_modules_error_comes_with_no_source_and_is_logged(self):
        error = self.guest.failure("python", "shared.app.fail()")
        self.assertIn("no good", error.message)
        self.assertNotIn("secret", str(error))
        self.assertNotIn("app.py", str(error))
        self.assertRegex(self.daemon.log(), r"no good\n.*at fail .*app\.py(.|\n)*inner secret")
        self.assertIn('a call failed (token "pupil", private workspace)', self.daemon.log())

    def test_a_function_is_called_only_while_it_stands_where_that_is_allowed(self):
        self.as_admin("shared.work.tool = lambda: 1")
        self.assertEqual(self.guest.evaluate("python", "tool = shared.work.tool; tool()"), 1)
        self.as_admin("shared.work = {}")
        self.refuses("python", "tool()")

    def test_observers_and_listeners(self):
        self.refuses("python", "koine.observe(shared, 'users', print)", "koine.on('*', print)", "koine.emit('bell')")
        code = """
heard = []
koine.observe(shared, 'work', lambda change: heard.append([change.path, koine.copy(change.new)]))
koine.on('bell', lambda payload, name: heard.append([name, payload, koine.caller]))
shared.work.own = [1]
koine.copy(heard)"""
        own = [["work", "own"], [1]]
        self.assertEqual(self.guest.evaluate("python", code), [own])
        self.as_admin("shared.work.f = len; koine.emit('bell.ring', {'f': len, 'n': 1})")
        later = [own, [["work", "f"], None], ["bell.ring", {"f": None, "n": 1}, None]]
        eventually(lambda: self.guest.evaluate("python", "heard") == later)

        self.client.ask("subscribe", name="hand")
        self.guest.evaluate("ruby", "koine.emit('hand.up', [1])")
        self.assertEqual(self.client.incoming("event")["params"]["payload"], [1])

    def test_a_handle_to_a_view_has_the_same_rights(self):
        users = self.guest.evaluate("js", "shared.users", **{"as": "ref"})
        self.assertEqual(self.guest.ask("get", target=users, path="ann.age"), 9)
        for method in "get", "keys", "iterate", "observe":
            self.assertEqual(self.guest.refusal(method, target=users).code, DENIED, method)
        self.assertEqual(self.guest.refusal("set", target=users, path="ann.age", value=1).code, DENIED)

    def test_the_main_tokens_sandbox_has_only_the_rights_that_it_lists(self):
        self.assertIn("may not", self.client.open(template="guest").failure("js", "shared.course.week").message)
        given = self.client.open(template="guest", rights={"read": ["course.week"], "call": [["app", "add"]]})
        self.assertEqual(given.evaluate("js", "shared.app.add(shared.course.week)"), {"sum": 4, "by": "sandbox"})
        self.assertIn("may not", given.failure("js", "shared.app.fail()").message)
        for wrong in {"rights": {}}, {"template": "guest", "rights": {"list": []}}:
            self.assertEqual(self.client.refusal("workspace.open", **wrong).code, -32602)

    def test_the_main_token_carries_no_reference_across(self):
        box = self.client.open(template="guest", rights={"write": ["work"]})
        outer, inner = box.ask("get", path="app.add"), box.evaluate("js", "() => 1")
        callback = {"$k": "callback", "id": 1}
        for method, params in (
            ("evaluate", {"language": "js", "code": "1", "bindings": {"f": outer}}),
            ("call", {"target": inner, "args": [[outer]]}),
            ("set", {"path": "work.f", "value": inner}),
            ("call", {"path": "app.add", "args": [inner]}),
            ("call", {"target": outer, "args": [callback]}),
            ("emit", {"name": "hand", "payload": inner}),
            ("workspace.configure", {"args": [inner]}),
        ):
            self.assertEqual(self.client.refusal(method, workspace=box.name, **params).code, DENIED, params)

        earlier = {"$k": "result", "of": 0}
        inside = {"workspace": box.name, "language": "js"}
        for first, second in (
            (("evaluate", {**inside, "code": "() => 1"}), ("set", {"path": "work.f", "value": earlier})),
            (("get", {"path": "app.add"}), ("evaluate", {**inside, "code": "1", "bindings": {"f": earlier}})),
        ):
            self.assertEqual(self.client.batch(first, second)[1]["error"]["code"], DENIED)
