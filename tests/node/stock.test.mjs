// Each program of programs.txt must print here what it prints on stock Node.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { after, test } from 'node:test';

import { Daemon, makeFolder } from '../net/support.mjs';

/** Gives pairs of a heading and the text under it. */
const sections = (text, marker) =>
  text.split(marker).slice(1).map((section) => /(.*)\n([^]*)/.exec(section).slice(1));

const daemon = await Daemon.start({ after }, ['--engines', 'js']);

for (const [title, text] of sections(fs.readFileSync(path.join(import.meta.dirname, 'programs.txt'), 'utf8'), /^--- /m)) {
  test(title, async () => {
    const files = sections(text.startsWith('==> ') ? text : `==> main.js\n${text}`, /^==> /m);
    const [[name, code]] = files;
    const filename = path.join(makeFolder(Object.fromEntries(files)), name);
    const expected = execFileSync(process.execPath, [filename], { encoding: 'utf8' });
    assert.notEqual(expected, '');

    const { stdout } = await daemon.owner.run('js', code, { filename, workspace: title, output: 'capture' });
    await daemon.owner.ask('workspace.close', { workspace: title });
    assert.equal(stdout, expected);
  });
}
