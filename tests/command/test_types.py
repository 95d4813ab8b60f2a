import subprocess

from shell import ShellCase
from support import PATIENCE, PROJECT

SHOP = '''
from datetime import datetime
from typing import Literal

def gross(net: int, tags: list[str] = [], *, mode: Literal["a'\\"", "b"] = "b") -> float:
    """Adds the tax. */ export const spliced: never = 1; /*"""

def odd(function: str, default: int = 0, /, *this: int | None, **rest): pass
def stamp(data: bytes) -> datetime: pass
def on_start(): pass
'''
GREET = """
/** @param {{name: string, 'odd key'?: boolean}} who
 * @returns {Promise<string[]>} */
async function all(who, { loud } = {}) {}
"""
USES = """
import { connect, keywords } from 'koine-client';
const koine = await connect();
const total: number = await koine.call('shop.gross', 1);
await koine.call('shop.gross', 2n, ['x'], keywords({ mode: `a'"` }));
await koine.call('shop.gross', keywords({ net: 1 }));
await koine.call('shop.odd', 'a', 0, 1, null, keywords({ any: 1 }));
const lines: string[] = await koine.call('greet.all', { name: 'a', 'odd key': true });
(await koine.call('shop.stamp', new Uint8Array(1))).getTime();
(await koine.options({ capture: true }).call('shop.gross', 1)).value.toFixed();
await koine.call('pad-2.left', 'a');
await koine.call('pad-2.left', 3, 'a');
await koine.call('shop.on_start', 'undeclared', total, lines);
"""
MISTAKES = [
    "koine.call('shop.gross', 'one')",
    "koine.call('shop.gross')",
    "koine.call('shop.gross', [1])",
    "koine.call('shop.gross', 1, [2])",
    "koine.call('shop.gross', 1, keywords({ mode: 'c' }))",
    "koine.call('shop.odd', 'a', 'b')",
    "koine.call('greet.all', {})",
    "koine.call('pad-2.left', 3)",
    "(await koine.call('shop.gross', 1)).length",
]


class Types(ShellCase):
    flags = ("--modules=modules",)
    files = {
        "modules/shop.py": SHOP,
        "modules/greet.js": GREET,
        "modules/pad-2.rb": "# @param width [Integer]\n# @param text [String]\ndef left(width = 2, text) = text\n",
    }

    def test_tsc_takes_right_calls_and_refuses_wrong_ones(self):
        declarations = self.output("types")
        self.assertIn("Adds the tax.", declarations)
        self.assertNotRegex(declarations, "shop.(Literal|datetime)")
        self.save("koine.d.ts", declarations)
        self.save("uses.mts", USES + "".join(f"// @ts-expect-error\n{mistake};\n" for mistake in MISTAKES))
        (self.folder / "node_modules").mkdir()
        (self.folder / "node_modules/koine-client").symlink_to(PROJECT / "clients/js")
        flags = "--noEmit", "--strict", "--module", "nodenext", "--target", "esnext", "--lib", "esnext,dom"
        tsc = [PROJECT / "node_modules/.bin/tsc", *flags, "koine.d.ts", "uses.mts"]
        done = subprocess.run(tsc, cwd=self.folder, capture_output=True, text=True, timeout=5 * PATIENCE, check=False)
        self.assertEqual((done.returncode, done.stdout), (0, ""), declarations)

    def test_a_private_daemon_gives_the_same(self):
        self.assertEqual(self.output("types", f"--modules={self.daemon.folder}/modules"), self.output("types"))
