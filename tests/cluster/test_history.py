"""The judge of the fault runs finds each kind of flaw."""

import unittest

from history import FreshRead, History, Write


class Judging(unittest.TestCase):
    history = History(
        [
            Write("a", 0, 1, "done", claims=0),
            Write("b", 2, 3, "done"),
            Write("maybe", 2, 3, "unknown"),
            Write("no", 2, 3, "refused"),
        ]
    )

    def test_a_write_of_unknown_outcome_may_be_there_or_not(self):
        self.assertEqual(self.history.flaws(["a", "b"], 1), [])
        self.assertEqual(self.history.flaws(["a", "maybe", "b"], 1), [])

    def test_flaws(self):
        for marks, counter, flaw in [
            (["a"], 1, "is lost"),
            (["a", "b", "b"], 1, "2 times"),
            (["a", "b", "no"], 1, "was refused"),
            (["b", "a"], 1, "stands behind"),
            (["a", "b"], 2, "claims"),
            (["a", "b", "c"], 1, "nobody wrote"),
        ]:
            with self.subTest(flaw):
                (found,) = self.history.flaws(marks, counter)
                self.assertIn(flaw, found)

    def test_a_stale_read(self):
        self.assertEqual(History(self.history.writes, [FreshRead(2.5, "a")]).flaws(["a", "b"], 1), [])
        self.assertEqual(len(History(self.history.writes, [FreshRead(4, "a")]).flaws(["a", "b"], 1)), 1)
