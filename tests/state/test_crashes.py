import unittest

from crashes import crash


class Crashes(unittest.TestCase):
    def test_a_short_run(self):
        crash(kills=8, seed=1)
