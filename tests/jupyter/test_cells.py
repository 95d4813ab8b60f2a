"""What cells do, in one kernel with a private daemon."""

import functools
import os
import unittest

from kernels import HAS_PHP, HOME, Kernel, eventually, install, is_alive

FOLDER = HOME / "notebooks"


@functools.cache
def shared_kernel():
    install()
    FOLDER.mkdir()
    kernel = Kernel(cwd=FOLDER, env=os.environ | {"FLAVOUR": "crème"})
    unittest.addModuleCleanup(kernel.close)
    return kernel


class Case(unittest.TestCase):
    def setUp(self):
        self.kernel = shared_kernel()

    def check(self, *steps):
        """Each step is a cell, or a cell and its result."""
        for step in steps:
            code, *expected = [step] if isinstance(step, str) else step
            result = self.kernel.value(code)
            if expected:
                self.assertEqual(result, expected[0], code)


class Languages(Case):
    def test_magics(self):
        self.check(
            ("%%JS\ntypeof 1", "'number'"),
            ("\n%%Ruby \r\n:a\r\n", ":a"),
            ("%%javascript 2 ** 3", "8"),
            ("%%PYTHON\nNone", None),
            ("%%js", None),
            ("", None),
        )

    def test_a_last_semicolon_hides_the_result(self):
        self.check(("1 + 1;", None), ("'#f00';", None), ("1;  # why\n# not\n", None), ("1  # so;", "1"), ("1; 2", "2"))

    def test_ipythons_magics(self):
        self.check(
            ("%matplotlib inline", None),
            ("import os\r\n%matplotlib inline  # plots\r\nif os:\r\n  %matplotlib\r\n1", "1"),
            ("'''\n%matplotlib inline\n!ls'''", repr("\n%matplotlib inline\n!ls")),
            ("(7\n%len('abcd')\n!= 3)", "False"),
        )
        self.assertIn("line 2", self.kernel.run("%matplotlib inline\n1 / 0").traceback)
        for code, advice in (
            ("1\n!ls", "line 2: .*subprocess.run"),
            ("names = !ls", "subprocess.run"),
            ("%matplotlib widget", "always inline"),
            ("%load_ext autoreload", "%%js"),
            ("# A note\n%%js\n1", "first line"),
        ):
            self.assertRegex(self.kernel.run(code).traceback, f"^UsageError: .*{advice}")

    def test_an_unknown_magic(self):
        self.assertIn("cobol", self.kernel.run("%%cobol\n1").reply["evalue"])
        self.check(("1", "1"))

    def test_the_notebooks_folder_and_environment(self):
        (FOLDER / "near.py").write_text("NAME = 'py'")
        (FOLDER / "near.js").write_text("exports.name = 'js'")
        (FOLDER / "near.rb").write_text("NEAR = :rb")
        self.check(
            ("import near, os\nnear.NAME, os.getcwd(), os.environ['FLAVOUR']", repr(("py", str(FOLDER), "crème"))),
            ("%%js\nrequire('./near.js').name", "'js'"),
            ("%%js\n(await import('./near.js')).name", "'js'"),
            ("%%ruby\nrequire_relative 'near'; NEAR", ":rb"),
        )


class Names(Case):
    def test_functions(self):
        self.check("%%ruby\ndef shout(text) = text.upcase", ("shout('a')", "'A'"), ("%%js\nshout('b')", "'B'"))

    def test_a_variable_has_its_last_value(self):
        self.check(
            "score = 1",
            ("%%js\nscore += 1", "2"),
            ("%%ruby\nscore *= 10", "20"),
            ("score", "20"),
            "%%js\nconst score = 'new'",
            ("score += '!'\nscore", "'new!'"),
            ("%%js\nscore", "'new!'"),
            "del score",
            ("%%js\ntypeof score", "'undefined'"),
        )

    def test_a_list_is_one_list(self):
        self.check(
            "basket = [1]",
            "%%js\nbasket.push(2)",
            "%%ruby\nbasket << 3",
            ("type(basket), basket", "(<class 'list'>, [1, 2, 3])"),
        )

    def test_reading_abroad_changes_nothing(self):
        self.check(
            "weight, pair = 1.0, (1, 2)",
            "%%ruby\nmood = :calm",
            ("%%js\n[weight, pair[1], mood]", "[ 1, 2, 'calm' ]"),
            ("weight, pair", "(1.0, (1, 2))"),
            ("%%ruby\nmood", ":calm"),
        )

    def test_a_function_sees_and_makes_changes(self):
        self.check(
            "%%js\nfunction priced(count) { return count * rate }",
            "rate, rows = 2, [1]\ndef reset():\n  global rows\n  rows = []",
            ("priced(4)", "8"),
            ("%%js\nreset(); rows.length", "1"),
            ("%%js\nrows.length", "0"),
        )

    def test_built_ins_and_imports_stay(self):
        self.check(
            "import os",
            "%%js\nconst os = require('node:os'), len = 7, end = 1",
            ("len(os.sep)", "1"),
            ("%%js\nos.EOL", "'\\n'"),
            ("%%ruby\nif true then 1 end", "1"),
        )

    @unittest.skipUnless(HAS_PHP, "PHP is not built")
    def test_php(self):
        self.check(
            "count, huge = 2, 2**70",
            ("%%php\n<?php\n$list = [1, 2]; $count *= 2", "4"),
            ("%%js\n[count, list[1]]", "[ 4, 2 ]"),
            ("%%php\narray_sum($list)", "3"),
        )
        self.assertIn("variable huge", self.kernel.run("%%php\n$huge ?? 0").printed("stderr"))
        self.assertRegex(self.kernel.run("%%PHP\n\nthrow new Exception('no');").traceback, r"line 3.*\n +throw")


class Output(Case):
    def test_all_of_it_comes_in_order(self):
        code = "import sys, os\nprint(1)\nprint(2, file=sys.stderr)\ndisplay(3)\nos.system('echo 4')\n5"
        shown = [(kind, content.get("text") or content["data"]) for kind, content in self.kernel.run(code).outputs]
        plain = [{"text/plain": text} for text in "35"]
        kinds = ["stream", "stream", "display_data", "stream", "execute_result"]
        self.assertEqual(shown, list(zip(kinds, ["1\n", "2\n", plain[0], "4\n", plain[1]], strict=True)))

    def test_many_lines_are_gathered(self):
        ran = self.kernel.run("%%js\nfor (let n = 0; n < 2000; n++) console.log(n)")
        self.assertEqual(ran.printed().split(), list(map(str, range(2000))))
        self.assertLess(len(ran.outputs), 2000)

    def test_a_timer_prints_after_its_cell(self):
        code = """%%js
        const watch = setInterval(() => {
          if (require('node:fs').existsSync('go')) clearInterval(watch), console.log('late'), koine.display(7);
        }, 10);"""
        request = self.kernel.client.execute(code)
        self.assertEqual(self.kernel.finish(request).outputs, [])
        (FOLDER / "go").touch()
        late = self.kernel.broadcasts(request)
        self.assertEqual([next(late)[1]["text"], next(late)[1]["data"]], ["late\n", {"text/plain": "7"}])

    def test_an_open_figure_shows_once(self):
        for code in ("import matplotlib.pyplot as plt\nplt.plot([1, 2]);", "plt.figure(figsize=(1, 1))"):
            ran = self.kernel.run(code)
            self.assertEqual(sum("image/png" in content.get("data", {}) for _, content in ran.outputs), 1, code)
        self.assertEqual(self.kernel.run("pass").outputs, [])

    def test_a_picture_as_the_result_hides_no_other_figure(self):
        self.check("import matplotlib.pyplot as plt\ndef drawn(n): return plt.subplots()[1].bar(0, n)[0].figure")
        for code in ("first = drawn(1); drawn(2); first", "drawn(1); drawn(2)", "plt.figure(); drawn(3)"):
            pictures = [content["data"]["image/png"] for _, content in self.kernel.run(code).outputs]
            self.assertEqual((len(pictures), len(set(pictures))), (2, 2), code)

    def test_silent_cells_and_user_expressions(self):
        count = self.kernel.run("1").reply["execution_count"]
        expressions = {"py": "quiet + 1", "js": "%%js\n[quiet]", "bad": "1 / 0"}
        ran = self.kernel.run("quiet = 1\nprint(2)\n3", silent=True, user_expressions=expressions)
        self.assertEqual((ran.outputs, ran.reply["execution_count"]), ([], count))
        values = ran.reply["user_expressions"]
        self.assertEqual([values[name]["data"]["text/plain"] for name in ("py", "js")], ["2", "[ 1 ]"])
        self.assertEqual(values["bad"]["ename"], "ZeroDivisionError")


class Errors(Case):
    def test_a_stack_has_each_cells_own_lines(self):
        first = self.kernel.run("%%ruby\ndef inner\n  raise KeyError, 'no fruit'\nend").reply["execution_count"]
        self.kernel.run("\n%%js\n\nconst middle = () => inner();")
        ran = self.kernel.run("pass\nmiddle()")
        self.assertEqual((ran.reply["ename"], ran.reply["evalue"]), ("KeyError", "no fruit"))
        places = [(first + 2, 2, "middle"), (first + 1, 4, "const middle"), (first, 3, "raise KeyError")]
        self.assertRegex(
            ran.traceback, ".*\n".join(rf"  <cell {n}>, line {line}\b.*\n +{code}" for n, line, code in places)
        )

    def test_a_recursion_is_folded(self):
        ran = self.kernel.run("def ping(n): pong(n - 1)\ndef pong(n): ping(n) if n else 1 / 0\nping(50)")
        self.assertRegex(ran.traceback, r"ping\(50\)\n  \[94 more of the same\]\n(.*\n){11}.*1 / 0\nZeroDivisionError")

    def test_a_cause(self):
        ran = self.kernel.run("raise ValueError('second') from KeyError('fir' + 'st')")
        self.assertRegex(ran.traceback, r"(?s)KeyError: 'first'.*ValueError: second$")

    def test_exit_ends_only_its_cell(self):
        ran = self.kernel.run("%%ruby\nstill = 1\nexit 3")
        self.assertEqual((ran.reply["ename"], ran.reply["evalue"]), ("SystemExit", "3"))
        self.assertIn("status 3", ran.traceback)
        self.check(("still", "1"))

    def test_stop_on_error(self):
        for stops, later in ((True, "aborted"), (False, "ok")):
            code = f"import os, time\nwhile not os.path.exists('{later}'): time.sleep(0.01)\ntime.sleep(0.5)\n1 / 0"
            requests = [self.kernel.client.execute(each, stop_on_error=stops) for each in (code, "1", "2")]
            (FOLDER / later).touch()
            self.assertEqual([self.kernel.finish(each).reply["status"] for each in requests], ["error", later, later])
            eventually(lambda: self.kernel.run("1").reply["status"] == "ok")


class Input(Case):
    def test_lines_and_passwords(self):
        for code, prompt, password in (
            ("input('Name? ')", "Name? ", False),
            ("import getpass\ngetpass.getpass('Word? ')", "Word? ", True),
            ("%%ruby\ngets.chomp", "", False),
        ):
            request = self.kernel.client.execute(code, allow_stdin=True)
            self.assertEqual(self.kernel.question(), {"prompt": prompt, "password": password})
            self.kernel.client.input("Zoë")
            self.assertIn("Zoë", self.kernel.finish(request).of("execute_result")[0]["data"]["text/plain"])

    def test_the_end_of_input(self):
        self.assertEqual(self.kernel.run("input()", allow_stdin=False).reply["ename"], "EOFError")
        request = self.kernel.client.execute("input()", allow_stdin=True)
        self.kernel.question()
        self.kernel.client.input("\x04")
        self.assertEqual(self.kernel.finish(request).reply["ename"], "EOFError")

    def test_an_interrupt_ends_a_question(self):
        request = self.kernel.client.execute("input()", allow_stdin=True)
        self.kernel.question()
        self.kernel.manager.interrupt_kernel()
        self.assertEqual(self.kernel.finish(request).reply["ename"], "KeyboardInterrupt")
        self.test_lines_and_passwords()


class Interrupts(Case):
    def test_names_survive(self):
        self.check("kept = 5")
        for code in (
            "print(1)\nwhile True: pass",
            "%%js\nconsole.log(1); for (;;);",
            "%%js\nconsole.log(1); await new Promise(() => {})",
            "%%ruby\nputs 1; sleep",
            "import subprocess\nsubprocess.run('echo 1; exec sleep 600', shell=True)",
        ):
            request = self.kernel.start(code)
            self.kernel.manager.interrupt_kernel()
            self.assertEqual(self.kernel.finish(request).reply["ename"], "KeyboardInterrupt", code)
            self.check(("kept", "5"))

    def test_a_shell_command_ends(self):
        self.check("import os", ("os.system('exit 3')", "768"))
        request = self.kernel.start("os.system('sleep 600 & echo $! > sleeper; echo 1; wait')")
        self.kernel.manager.interrupt_kernel()
        self.assertEqual(self.kernel.finish(request).reply["ename"], "KeyboardInterrupt")
        eventually(lambda: not is_alive(int((FOLDER / "sleeper").read_text())))

    def test_cleanup_prints_in_its_cell(self):
        request = self.kernel.start("try:\n  print(1)\n  while True: pass\nfinally:\n  print('tidy')")
        self.kernel.client.control_channel.send(self.kernel.client.session.msg("interrupt_request", {}))
        self.assertIn("tidy", self.kernel.finish(request).printed())

    def test_with_nothing_to_stop(self):
        self.kernel.manager.interrupt_kernel()
        eventually(lambda: self.kernel.run("1").reply["status"] == "ok")
        self.check(("2", "2"))


class Help(Case):
    def complete(self, code, cursor=None):
        reply = self.kernel.reply_to(self.kernel.client.complete(code, cursor))
        return code[reply["cursor_start"] : reply["cursor_end"]], reply["matches"]

    def inspect(self, code, cursor=None):
        return self.kernel.reply_to(self.kernel.client.inspect(code, cursor))["data"].get("text/plain")

    def test_completion(self):
        self.check("import fractions\nthird_part = fractions.Fraction(1, 3)")
        self.assertEqual(self.complete("%%js\n'😀' + third_p + 1", 18), ("third_p", ["third_part"]))
        self.assertEqual(self.complete("%%js\nthird_part.denom"), ("denom", ["denominator"]))

    def test_inspection(self):
        self.check("def gross(net: int, rate: float = 0.2) -> float:\n  'Adds the tax.'\nlevy = [1]")
        expected = "gross(net: integer, rate: number = 0.2) -> number\npython function\n\nAdds the tax."
        for code, cursor in (("gross", 2), ("%%js\ngross(abs(1), ", None), ("print(gross(1))", 11)):
            self.assertEqual(self.inspect(code, cursor), expected, code)
        self.assertIn("[1]", self.inspect("levy"))
        self.assertIsNone(self.inspect("no_such_name"))
        for code in ("gross?", "?gross", "%%js\ngross??", "%%ruby\ngross?"):
            self.assertEqual(self.kernel.run(code).reply["payload"][0]["data"]["text/plain"], expected, code)

    def test_rubys_own_question_marks(self):
        self.check(
            "%%ruby\nnothing = []; word = 'a'", ("%%ruby\nnothing.empty?", "true"), ("%%ruby\nword.empty?", "false")
        )
