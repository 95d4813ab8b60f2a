"""JavaScript in templates and isolated workspaces."""

import os
import signal
import unittest

from support import ENDED, DaemonCase, Workspace

LEFTOVERS = {
    "a Worker": "new (require('worker_threads').Worker)('setInterval(() => {}, 1000)', { eval: true })",
    "a pipe or a Unix socket": "require('net').createServer().listen('left.sock')",
    "a file watcher": "require('fs').watch(__dirname)",
}


class JsCase(DaemonCase):
    flags = ("--engines=js",)


class Templates(JsCase):
    config = '[template.warm.js]\npaths = ["."]\npreload = ["dice", "waits", "./local.js"]\n' + "".join(
        f'[template.left{index}.js]\npaths = ["."]\npreload = ["./left{index}.js"]\n' for index in range(len(LEFTOVERS))
    )
    files = {
        "node_modules/dice/index.js": """
            const crypto = require('crypto'), vm = require('vm'), early = vm.createContext();
            const inWorker = () => new Promise((done) => new (require('worker_threads').Worker)(
              'require("worker_threads").parentPort.postMessage(Math.random())', { eval: true }).on('message', done));
            const now = () => [Math.random(), vm.runInContext('Math.random()', early),
              vm.runInNewContext('Math.random()'), crypto.randomUUID(), crypto.randomInt(2 ** 47),
              crypto.randomBytes(16).toString('hex')];
            now();
            exports.throw = async () => [...now(), await inWorker()];""",
        "node_modules/waits/package.json": '{ "exports": "./old.mjs" }',
        "node_modules/waits/old.mjs": """
            import { stat } from 'node:fs/promises';
            await stat('.');
            export const loader = process.pid;""",
        "node_modules/waits/new.mjs": "export const loader = 'new';",
        "local.js": "globalThis.ticks = 0; setInterval(() => ticks++, 1);",
        **{f"left{index}.js": code for index, code in enumerate(LEFTOVERS.values())},
    }

    def child(self) -> Workspace:
        return self.client.open(template="warm")

    def test_children_share_no_random_numbers(self) -> None:
        one, other = (self.child().evaluate("js", "require('dice').throw()") for _ in range(2))
        self.assertEqual(len({*one, *other}), 14, (one, other))

    def test_a_library_is_loaded_once_until_its_manifest_changes(self) -> None:
        code = "(await import('waits')).loader"
        first = self.child()
        self.assertNotEqual(first.evaluate("js", code), first.pid)
        self.assertEqual(first.evaluate("js", code), self.child().evaluate("js", code))
        self.daemon.file("node_modules/waits/package.json", '{ "exports": "./new.mjs" }')
        self.assertEqual(self.child().evaluate("js", code), "new")

    def test_a_child_has_timers_and_background_threads(self) -> None:
        code = """
            for (const seen = ticks; ticks === seen;) await require('timers/promises').setTimeout(1);
            let kept = []; for (let n = 0; n < 1e6; n++) kept = kept.length > 1e5 ? [] : (kept.push({ n }), kept);
            const module = await WebAssembly.compile(new Uint8Array([0, 97, 115, 109, 1, 0, 0, 0]));
            [module instanceof WebAssembly.Module, (await require('fs/promises').stat('.')).isDirectory()]"""
        self.assertEqual(self.child().evaluate("js", code), [True, True])

    def test_what_a_fork_would_lose_is_refused(self) -> None:
        for index, what in enumerate(LEFTOVERS):
            self.assertIn(
                f"has left {what} open", self.client.refusal("workspace.open", template=f"left{index}").message
            )


class OwnProcess(JsCase):
    files = {"place/lib/found.js": "module.exports = 'found'"}

    def status_of(self, *scripts: str) -> tuple[int, str]:
        workspace = self.client.open(late_output="next")
        name = str(self.daemon.file("job.js", ""))
        printed = [workspace.evaluate("js", code, filename=name, output="capture")["stdout"] for code in scripts]
        ending = workspace.ask("workspace.finish", output="capture")
        return ending["value"]["status"], "".join(printed) + ending["stdout"]

    def test_it_knows_its_process(self) -> None:
        place = self.daemon.folder / "place"
        workspace = self.client.open(cwd=str(place), env={"TZ": "Asia/Tokyo", "LC_ALL": "de_DE", "NODE_PATH": "lib"})
        code = "[process.pid, process.cwd(), new Date(0).getHours(), (0.5).toLocaleString(), require('found')]"
        self.assertEqual(workspace.evaluate("js", code), [workspace.pid, str(place), 9, "0,5", "found"])

    def test_signals_are_real_and_an_exit_is_not(self) -> None:
        workspace = self.client.open()
        self.assertEqual(workspace.failure("js", "process.exit(3)").code, -32003)
        workspace.evaluate("js", "const heard = require('events').once(process, 'SIGUSR2')")
        os.kill(workspace.pid, signal.SIGUSR2)
        self.assertEqual(workspace.evaluate("js", "(await heard)[0]"), "SIGUSR2")
        for code, number in ("process.kill(process.pid); await new Promise(() => {})", 15), ("process.abort()", 6):
            error = self.client.open().failure("js", code)
            self.assertEqual((error.code, error.data["signal"]), (ENDED, number))

    def test_it_ends_as_node_does(self) -> None:
        late = "void setTimeout(() => console.log('late'), 20)"
        for scripts, expected in [
            ([f"process.once('beforeExit', () => {{ process.exitCode = 4; {late} }}); 0"], (4, "late\n")),
            (["process.on('exit', console.log); void setTimeout(() => process.exit(5), 20)"], (5, "5\n")),
            (
                [f"void process.once('beforeExit', () => {{ setTimeout(() => Promise.reject(1), 20); {late} }})"],
                (1, ""),
            ),
            ([f"process.on('uncaughtException', console.log); {late}; throw 1"], (0, "1 uncaughtException\nlate\n")),
        ]:
            self.assertEqual(self.status_of(*scripts), expected, scripts)

    def test_what_never_ends_is_not_waited_for(self) -> None:
        code = """
            require('net').createServer().listen('job.sock');
            setInterval(() => {}, 1);
            const other = setTimeout(() => {}, 60_000);
            let turns = 0;
            const counter = setInterval(() => {
              if (++turns === 9) [counter, other].forEach(clearInterval), process.exitCode = 6;
            }, 2);"""
        self.assertEqual(self.status_of(code), (6, ""))

    def test_a_test_may_wait_for_an_interval(self) -> None:
        code = "void require('node:test')('polls', () => new Promise((done) => setInterval(done, 20)).then({}))"
        self.assertEqual(self.status_of(code.format("() => {}"))[0], 0)
        self.assertEqual(self.status_of(code.format("require('assert').fail"))[0], 1)

    def test_another_process_offers_its_classes_generators_and_matches(self) -> None:
        owner, user = self.client.open(), self.client.open()
        library = """
            shared.Shape = class { name = 'shape'; area() { return 1 } describe() { return this.name + this.area() } };
            shared.echo = function* (a, b = 0) { try { yield yield a } catch (error) { yield error.message } };
            shared.find = (text) => /(?<digit>\\d)/.exec(text);
            shared.door = () => ({ async [Symbol.asyncDispose]() { shared.shut = true } });
            shared.Late = class Late extends Error { code = 7 }; shared.fail = () => { throw new shared.Late() }; 0"""
        owner.evaluate("js", library)
        uses = """
            class Square extends shared.Shape { name = 'square'; area() { return super.area() + 3 } }
            const square = new Square(), talk = shared.echo(1), match = shared.find('a5');
            { await using door = shared.door() }
            let failure; try { shared.fail() } catch (error) { failure = error }
            [square.describe(), square instanceof shared.Shape, typeof shared.Shape.prototype.area, shared.echo.length,
             talk.next().value, talk.next(2).value, talk.throw(new Error('no')).value, match.groups.digit, match.index,
             shared.shut, failure instanceof shared.Late, failure.code]"""
        self.assertEqual(user.evaluate("js", uses), ["square4", True, "function", 1, 1, 2, "no", "5", 1, True, True, 7])

    def test_the_objects_and_errors_of_another_process_are_foreign(self) -> None:
        owner, user = self.client.open(), self.client.open()
        owner.evaluate(
            "js", "shared.fail = () => { throw new RangeError('far') }; shared.map = koine.ref(new Map([[1, 2]]))"
        )
        caught = "try { shared.fail() } catch (error) { [error.name, error.language, error.type] }"
        self.assertEqual(user.evaluate("js", caught), ["ForeignError", "js", "RangeError"])
        self.assertEqual(
            user.evaluate("js", "[shared.map.get(1), require('util').types.isProxy(shared.map)]"), [2, True]
        )
        user.evaluate("js", "const kept = shared.fail")
        owner.failure("js", "process.kill(process.pid, 9)")
        self.assertEqual(user.evaluate("js", "try { kept() } catch (error) { error.type }"), "WorkspaceEnded")
        error = user.failure("js", "await null; kept()")
        self.assertEqual((error.code, error.data["signal"]), (ENDED, 9))


if __name__ == "__main__":
    unittest.main()
