import subprocess
import sys
import tempfile
import unittest
from dataclasses import replace
from pathlib import Path

from differences import Correction, Difference, doctest_differences, read_corrections, unittest_differences, unmatched

REPORT = """<doctest><TestSuite>
<TestCase name="file">
  <SubCase name="one">
    <Expression success="false"><Original> a == 1 </Original><Info> got 2 </Info></Expression>
  </SubCase>
  <Exception crash="false"> thrown </Exception>
  <OverallResultsAsserts failures="1"/>
</TestCase>
</TestSuite></doctest>"""
TESTS = """
import unittest
class T(unittest.TestCase):
    def test_error(self): raise KeyError("lost")
    def test_failure(self): self.assertEqual(1, 2)
    def test_success(self): pass
"""
ENTRY = '[[corrected]]\nsuite = "s"\ncase = "c"\nnow = "got 2"\nreason = "1 was wrong"\n'


class Reading(unittest.TestCase):
    def test_doctest(self) -> None:
        self.assertEqual(
            doctest_differences("s", REPORT),
            [Difference("s", "one", "a == 1\ngot 2"), Difference("s", "file", "thrown")],
        )

    def test_a_suite_that_ran_nothing_differs(self) -> None:
        report = '<doctest><TestCase name="other" skipped="true"/></doctest>'
        self.assertEqual(doctest_differences("s", report), [Difference("s", "", "it ran no test")])

    def test_unittest(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "test_a.py").write_text(TESTS)
            command = [sys.executable, "-m", "unittest"]
            log = subprocess.run(command, cwd=folder, env={}, capture_output=True, text=True).stderr
        self.assertEqual(
            [(found.case, found.text.splitlines()[-1]) for found in unittest_differences("s", log)],
            [("test_a.T.test_error", "KeyError: 'lost'"), ("test_a.T.test_failure", "AssertionError: 1 != 2")],
        )

    def test_a_correction_needs_its_reason(self) -> None:
        self.assertEqual(read_corrections(ENTRY), [Correction("s", "c", "got 2", "1 was wrong")])
        for old, new in (("1 was wrong", ""), ("reason", "why"), ("corrected", "other"), ("]]", "]")):
            with self.assertRaises(ValueError):
                read_corrections(ENTRY.replace(old, new))


class Matching(unittest.TestCase):
    listed = read_corrections(ENTRY)
    difference = Difference("s", "c", "expected 1, got 2")

    def test_a_correction_explains_one_difference(self) -> None:
        self.assertEqual(unmatched([self.difference], self.listed), ([], []))
        self.assertEqual(unmatched([self.difference] * 2, self.listed), ([self.difference], []))

    def test_a_correction_that_no_longer_differs_is_left_over(self) -> None:
        self.assertEqual(unmatched([], self.listed), ([], self.listed))

    def test_another_place_or_result_is_not_explained(self) -> None:
        for change in ({"suite": "t"}, {"case": "d"}, {"text": "expected 1, got 3"}):
            other = replace(self.difference, **change)
            self.assertEqual(unmatched([other], self.listed), ([other], self.listed))
