import unittest
from pathlib import PurePosixPath as Name

from layers import errors_in

PAGE = """# Architecture

## Layers

| Folder | Job |
| --- | --- |
| `daemon/` | It has `parts/` |
| `daemon/net/`, `cli/` | |
| `engines/*/` | |
| `engines/common/` | |
| `core/` | |

| Another | Table |
| --- | --- |
| `absent/` | |
"""
HEADERS = ["daemon", "daemon/net", "cli", "engines/js", "engines/ruby", "engines/common", "core", "tests"]


def errors_with(files: dict[str, str]) -> list[str]:
    project = {"docs/architecture.md": PAGE, **{f"{folder}/a.h": "" for folder in HEADERS}, **files}
    return errors_in({Name(file): text for file, text in project.items()})


class Includes(unittest.TestCase):
    def test_a_file_may_use_its_own_folder_and_the_rows_below(self) -> None:
        files = {
            "daemon/parts/b.cpp": '#include "daemon/a.h"\n#include "daemon/net/a.h"\n#include <vector>',
            "engines/js/b.cpp": '#include "a.h"\n#include "engines/common/a.h"\n// #include "daemon/a.h"',
            "tests/b.cpp": '#include "daemon/a.h"',
        }
        self.assertEqual(errors_with(files), [])

    def test_no_spelling_may_reach_upwards(self) -> None:
        for include in ('#include "daemon/a.h"', "#  include <daemon/a.h>", '#include "../a.h"'):
            self.assertEqual(
                errors_with({"daemon/net/b.cpp": f"\n{include}"}),
                ["daemon/net/b.cpp:2: error: daemon/net/ includes daemon/a.h, but daemon/ is above it"],
            )

    def test_folders_of_one_row_are_strangers(self) -> None:
        self.assertEqual(
            errors_with({"cli/a.h": '#include "daemon/net/a.h"', "engines/js/a.h": '#include "engines/ruby/a.h"'}),
            [
                "cli/a.h:1: error: cli/ includes daemon/net/a.h, but daemon/net/ is beside it",
                "engines/js/a.h:1: error: engines/js/ includes engines/ruby/a.h, but engines/ruby/ is beside it",
            ],
        )

    def test_files_in_no_layer(self) -> None:
        self.assertEqual(
            errors_with({"engines/b.cpp": "", "core/a.h": '#include "tests/a.h"'}),
            [
                "engines/b.cpp:1: error: it is in no folder that docs/architecture.md lists as a layer",
                "core/a.h:1: error: core/ includes tests/a.h, which is in no layer",
            ],
        )

    def test_faults_of_the_table(self) -> None:
        for cell, fault in (
            ("`cli/`, `net/`", "8: error: there is no folder net/"),
            ("`cli/`, `core/*/`", "8: error: there is no folder core/*/"),
            ("`cli/`, `daemon/`", "8: error: daemon/ is listed twice"),
            ("`cli/` | |\n| core/", "9: error: the row's first cell has no folder in backticks"),
        ):
            page = PAGE.replace("`cli/`", cell)
            self.assertEqual(errors_with({"docs/architecture.md": page}), [f"docs/architecture.md:{fault}"])
        [error] = errors_with({"docs/architecture.md": PAGE.replace("## Layers", "## Layers\n## Other")})
        self.assertIn("there is no table", error)

    def test_a_cycle_of_folders_inside_a_layer(self) -> None:
        [error] = errors_with({"cli/b.cpp": '#include "cli/link/c.h"', "cli/link/c.h": '\n#include "cli/a.h"'})
        self.assertEqual(
            error.splitlines(),
            [
                "cli/b.cpp:1: error: a cycle of folders in cli/: cli -> cli/link -> cli",
                "cli/b.cpp:1: note: uses cli/link/c.h",
                "cli/link/c.h:2: note: uses cli/a.h",
            ],
        )


class Imports(unittest.TestCase):
    def check(self, pattern: str, forth: str, cyclic: list[str], harmless: str) -> None:
        for back in [*cyclic, harmless]:
            with self.subTest(back):
                errors = errors_with({pattern.format("a"): forth, pattern.format("b"): back})
                self.assertEqual(["a cycle of modules" in error for error in errors], [True] * (back in cyclic))

    def test_python(self) -> None:
        cyclic = [
            "if TYPE_CHECKING:\n  from .a import A",
            "def f():\n  from . import a",
            "import p.a",
            "from p import a",
        ]
        self.check("clients/python/p/{}.py", "from .b import B", cyclic, "import a  # from .a import A")

    def test_js(self) -> None:
        cyclic = ["/** @import { A } from './a.js' */", "await import('./a.js')", 'export * from "../src/a.js"']
        self.check("clients/js/src/{}.js", "import './b.js';", cyclic, "import a from 'a.js';")

    def test_ruby(self) -> None:
        forth = 'require_relative "b"\nmodule P\n  class Apple\n  end\nend'
        cyclic = ['def f = require("p/a")', 'require_relative "a"', 'autoload :A, "p/a"', "Apple.new", 'p "#{Apple}"']
        self.check("clients/ruby/lib/p/{}.rb", forth, cyclic, 'Other::Apple.new("Apple") # Apple, require "p/a"')
