"""Each library installs by its ecosystem's tool with no network, and works once its source is gone."""

import os
import shutil
import subprocess
import sys
import unittest
from pathlib import Path

from support.daemon import PROJECT, Daemon

PYTHON = "import koine_client\nwith koine_client.connect() as koine: print(koine.evaluate('python', '6 * 7'))"
JS = """
import { connect } from 'koine-client';
import 'koine-client/web';
const koine = await connect();
console.log(await koine.evaluate('python', '6 * 7'));
await koine.close();
"""
RUBY = "require 'koine_client'; KoineClient.connect { puts it.evaluate('python', '6 * 7') }"
TYPESCRIPT = """
import { connect, ScriptError, type Remote } from 'koine-client';

await using koine = await connect('unix:/a.sock', { timeoutMs: 5 });
const path = await koine.require<Remote<{ sep: string; join(...parts: string[]): string }>>('js', 'node:path');
export const joined: string = await path.join('a', await path.sep);
export const size: number = (await koine.mirror<string[]>('names')).value.length;
export const line = (error: unknown) => error instanceof ScriptError && error.frames[0].line + 1;
// @ts-expect-error A number is no part of a path.
await path.join(1);
declare module 'koine-client' {
  interface Functions {
    'shop.gross'(net: number): number;
  }
}
export const gross: number = await koine.call('shop.gross', 1);
export const other: string = await koine.call<string>('shop.other', 'anything');
export const later: number = await (await koine.detach.call('shop.gross', 1)).wait();
// @ts-expect-error A declared function takes what it says.
await koine.call('shop.gross', 'one');
// @ts-expect-error The option is timeoutMs.
koine.options({ timeout: 5 });
"""


class Installing(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.daemon = Daemon("--engines=python")
        cls.addClassCleanup(cls.daemon.close)

    def setUp(self):
        self.folder = self.daemon.folder / self.id().rpartition(".")[2]
        self.source = self.folder / "source"
        self.url = self.source.as_uri()
        self.variables = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.folder),
            "KOINE_ADDRESS": f"unix:{self.daemon.path}",
            "GEM_HOME": str(self.folder / "gems"),
            "PYTHONPATH": str(self.folder / "site"),
        }
        for library in ("python", "js", "ruby"):
            shutil.copytree(PROJECT / "clients" / library, self.source / "clients" / library)
        for name in ("package.json", ".gitignore", ".npmrc"):
            shutil.copy(PROJECT / name, self.source)
        self.git("init")
        self.git("add", ".")
        self.git("-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "--message=Libraries")
        (self.folder / "package.json").write_text('{"type": "module"}')

    def run_here(self, *command):
        done = subprocess.run(command, cwd=self.folder, env=self.variables, capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return done.stdout

    def git(self, *arguments):
        self.run_here("git", "-C", self.source, *arguments)

    def pip(self, verb, *arguments):
        self.run_here(sys.executable, "-m", "pip", verb, "--no-index", "--no-build-isolation", *arguments)

    def built(self, pattern) -> Path:
        [package] = self.folder.glob(pattern)
        return package

    def assert_works(self, *command):
        shutil.rmtree(self.source)
        self.assertEqual(self.run_here(*command), "42\n")

    def test_pip_from_a_wheel(self):
        self.pip("wheel", self.source / "clients/python")
        self.pip("install", "--target=site", self.built("*.whl"))
        self.assert_works(sys.executable, "-c", PYTHON)
        self.assertTrue((self.folder / "site/koine_client/py.typed").exists())

    def test_pip_from_git(self):
        self.pip("install", "--target=site", f"git+{self.url}#subdirectory=clients/python")
        self.assert_works(sys.executable, "-c", PYTHON)

    def assert_npm_installs(self, what):
        self.run_here("npm", "install", "--offline", what)
        self.assert_works("node", "--input-type=module", "--eval", JS)
        self.assertEqual(self.run_here("node", "--print", "typeof require('koine-client').connect"), "function\n")
        (self.folder / "typed.ts").write_text(TYPESCRIPT)
        self.run_here(PROJECT / "node_modules/.bin/tsc", "--strict", "--noEmit", "--module", "nodenext", "typed.ts")

    def test_npm_from_git(self):
        self.assert_npm_installs(f"git+{self.url}")

    def test_npm_from_a_tarball(self):
        self.run_here("npm", "pack", "--offline", self.source / "clients/js")
        self.assert_npm_installs(self.built("*.tgz"))

    def test_gem_from_a_package_with_its_signatures(self):
        package = self.folder / "koine_client.gem"
        self.run_here("gem", "-C", self.source / "clients/ruby", "build", "koine_client.gemspec", "--output", package)
        self.run_here("gem", "install", "--local", "--no-document", "--install-dir=gems", package)
        self.assert_works("ruby", "-e", RUBY)
        self.assertTrue(self.built("gems/gems/koine_client-*/sig/koine_client.rbs").is_file())

    def test_bundler_from_git(self):
        (self.folder / "Gemfile").write_text(f'gem "koine_client", git: "{self.url}", glob: "clients/ruby/*.gemspec"\n')
        self.variables["BUNDLE_PATH"] = str(self.folder / "bundle")
        self.run_here("bundle", "install")
        self.assert_works("bundle", "exec", "ruby", "-e", RUBY)
