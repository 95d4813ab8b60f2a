"""What one library offers that the others cannot: each has a file in idioms/, in its language's test framework."""

import os
import subprocess
import sys
import unittest
from pathlib import Path

from support.daemon import PROJECT, Daemon

IDIOMS = Path(__file__).parent / "idioms"


class Idioms(unittest.TestCase):
    def check(self, *command):
        daemon = Daemon()
        self.addCleanup(daemon.close)
        variables = {"KOINE_ADDRESS": f"unix:{daemon.path}", "PYTHONPATH": str(PROJECT / "clients/python")}
        subprocess.run(command, env=os.environ | variables, check=True, timeout=180)

    def test_python(self):
        self.check(sys.executable, "-B", IDIOMS / "idioms.py")

    def test_js(self):
        self.check("node", IDIOMS / "idioms.mjs")

    def test_ruby(self):
        self.check("ruby", "-w", "-I", PROJECT / "clients/ruby/lib", IDIOMS / "idioms.rb")
