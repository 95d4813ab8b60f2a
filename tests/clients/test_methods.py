"""The daemon's description of its methods, against the frozen one and the manual."""

import json
import subprocess
import sys
import unittest

from support.daemon import PROGRAMS, PROJECT

sys.path.append(str(PROJECT / "tools/methods"))
import update  # noqa: E402

VALIDATE = """
const { validateOpenRPCDocument } = require('@open-rpc/schema-utils-js');
const verdict = validateOpenRPCDocument(JSON.parse(require('node:fs').readFileSync(0)));
console.log(verdict === true ? 'valid' : verdict.message);
"""
STALE = "it is stale: run ./dev methods"


def verdict_on(document):
    return subprocess.check_output(["node", "--eval", VALIDATE], input=json.dumps(document), cwd=PROJECT, text=True)


def named(rows, name):
    return next(row for row in rows if row["name"] == name)


class Methods(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.document = update.discover(PROGRAMS / "koined")

    def test_it_is_valid_openrpc(self):
        self.assertEqual(verdict_on(self.document), "valid\n")
        self.assertIn("params", verdict_on({**self.document, "methods": [{"name": "incomplete"}]}))

    def test_no_client_of_the_frozen_methods_is_broken(self):
        self.assertEqual(update.breaches(update.frozen(), self.document), [])

    def test_what_is_new_is_frozen_too(self):
        self.assertTrue(update.frozen() == self.document, STALE)

    def test_the_reference_is_up_to_date(self):
        self.assertTrue(update.PAGE.read_text(encoding="utf-8") == update.reference_page(self.document), STALE)


class Breaches(unittest.TestCase):
    def setUp(self):
        self.changed = update.frozen()
        self.params = named(self.changed["methods"], "get")["params"]

    def assert_found(self, *breaches):
        self.assertEqual(update.breaches(update.frozen(), self.changed), list(breaches))

    def test_additions_are_none(self):
        self.changed["methods"].append({"name": "new", "params": [{"name": "a", "required": True, "schema": {}}]})
        self.params.append({"name": "new", "required": False, "schema": {}})
        named(self.params, "as")["schema"]["enum"].append("new")
        self.assert_found()

    def test_removals(self):
        self.changed["methods"].remove(named(self.changed["methods"], "ping"))
        self.params.remove(named(self.params, "path"))
        self.assertCountEqual(
            update.breaches(update.frozen(), self.changed),
            ["the method ping is gone", "get: the parameter path is gone"],
        )

    def test_new_requirements(self):
        named(self.params, "path")["required"] = True
        self.params.append({"name": "new", "required": True, "schema": {}})
        self.assert_found("get: the parameter path has become required", "get: the parameter new has become required")

    def test_narrower_values(self):
        named(self.params, "path")["schema"]["type"] = "string"
        named(self.params, "as")["schema"]["enum"].pop()
        self.assert_found("get: the parameter path takes fewer values", "get: the parameter as takes fewer values")
