import subprocess

from shell import ShellCase
from support import PATIENCE


class FromAPipe(ShellCase):
    def test_every_language_reads_lines_by_every_transport(self):
        self.save("ask.md", "```py\nprint(input('Name? '))\n```\n```rb\np gets\n```\n")
        self.save("rest.js", "console.log(JSON.stringify(require('node:fs').readFileSync(0, 'utf8')))")
        for flags in ["--common"], ["-w", "lab"], [self.over("tcp")], [self.over("http")]:
            printed = self.output("run", *flags, "ask.md", input="Zoë\n\n")
            self.assertEqual(printed, 'Name? Zoë\n"\\n"\n', flags)
            self.assertEqual(self.output("run", *flags, "rest.js", input="a\r\nb\n"), '"a\\r\\nb\\n"\n', flags)

    def test_bytes_arrive_as_they_are(self):
        script = self.save("hex.py", "import sys; print(sys.stdin.buffer.read().hex())")
        for flags in [], [self.over("tcp")]:
            self.assertEqual(self.output("run", *flags, script, input="\udcff\0\r\n\n"), "ff000d0a0a\n")
            self.assertEqual(self.output("run", *flags, script, input="a"), "61\n")

    def test_eval_and_call_read_it_too(self):
        self.output("eval", "-w", "lab", "-l", "py", "def ask(): return input()")
        self.assertEqual(self.output("call", "-w", "lab", "-l", "py", "ask", input="last line"), "last line\n")
        self.assertEqual(self.koine("eval", "--json", "-l", "py", "input('? ')", input="1\n"), (0, '"1"\n', "? "))
        self.assertIn("EOFError", self.failure(1, "eval", "-l", "py", "input()"))

    def test_the_repl_gives_its_next_lines(self):
        session = "got = [input()]\na\nfor _ in 'bc':\n  got += [input()]\n\nb\nc\ngot\n"
        for flags in [], ["--isolated"], ["--engines=python"]:
            self.assertEqual(self.output("repl", "-l", "py", *flags, input=session), "['a', 'b', 'c']\n", flags)

    def test_a_deadline_ends_a_wait_for_input(self):
        command = self.start("eval", "-t", "0.3", "-l", "py", "input()", stdin=subprocess.PIPE, stderr=subprocess.PIPE)
        self.assertEqual(command.wait(PATIENCE), 124)

    def test_a_display_prints_its_text(self):
        code = "print(1); koine.display([2]); print(3)"
        for flags in [], ["--here"], ["--engines=python"], [self.over("tcp")]:
            self.assertEqual(self.output("eval", *flags, "-l", "py", code), "1\n[2]\n3\n", flags)
        self.assertEqual(self.output("eval", self.over("http"), "-l", "py", code), "1\n3\n[2]\n")


class AtATerminal(ShellCase):
    def test_a_remote_script_is_debugged(self):
        terminal = self.on_terminal(
            "run", self.over("http"), self.save("bug.py", "n = 6\nbreakpoint()\nprint(n * 7007)")
        )
        for keys in "!n = 7\n", "c\n":
            terminal.expect("(Pdb) ")
            terminal.type(keys)
        terminal.expect("49049")
        self.assertEqual(terminal.command.wait(PATIENCE), 0)

    def test_a_password_is_not_shown(self):
        script = self.save(
            "secret.py", "from getpass import getpass\nprint(len(getpass('Word: ')))\ngetpass('Again: ')"
        )
        for flags in [], [self.over("tcp")]:
            terminal = self.on_terminal("run", *flags, script)
            terminal.expect("Word: ")
            terminal.type("sesame\n")
            self.assertEqual(terminal.expect("Again: "), "\r\n6\r\nAgain: ")
            terminal.type("\x03")
            self.assertEqual(terminal.command.wait(PATIENCE), 130)
            self.assertTrue(terminal.echoes(), flags)

    def test_the_repl_outlasts_ctrl_c_and_ctrl_d_at_a_prompt(self):
        terminal = self.on_terminal("repl", "-l", "py")
        for keys, reaction in ("half\x03", "Interrupted"), ("\x04", "EOFError"), ("ab\n", "'abab'"):
            terminal.expect("python> ")
            terminal.type("input('say'.upper()) * 2\n")
            terminal.expect("SAY")
            terminal.type(keys)
            terminal.expect(reaction)
