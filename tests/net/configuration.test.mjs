import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';

import { call, Daemon, makeCertificate, makeFolder, project, pythonOnly, runKoined, token } from './support.mjs';

const check = (text, files) => runKoined(makeFolder({ 'koine.toml': text, ...files }), ['--config', 'koine.toml', '--check-config']);
const scope = (more) => `[[token]]\nname = "ui"\ntoken-file = "token"\n${more}\n`;

test('the file sets the daemon up, with paths from its own folder, however it was saved', async (t) => {
  const lines = [
    'listen = ["unix:here.sock", "http:127.0.0.1:0"]',
    'Token_File = "secret"',
    'engines = "Python"',
    'modules = "modules"',
    'max-batch = 2',
    'max-result-bytes = "1KiB"',
    '[Engine.PY]',
    'paths = ["lib"]',
  ];
  const files = { 'etc/koine.toml': `\ufeff${lines.join('\r\n')}`, 'etc/secret': token, 'etc/lib/found.py': 'answer = 42', 'etc/modules/sums.py': 'def add(a, b): return a + b' };
  const folder = makeFolder(files);
  const daemon = await Daemon.start(t, ['--config', 'etc/koine.toml', '--listen', 'http:127.0.0.1:0'], { folder, tokenFlags: [] });
  assert.deepEqual((await daemon.owner.ask('status')).engines.map((engine) => engine.name), ['python']);
  assert.match((await daemon.post([1, 2, 3].map((id) => call(id, 'ping')))).error.message, /limit of 2 .*max-batch/);
  assert.match((await daemon.owner.refused('evaluate', { language: 'python', code: '"x" * 2000' })).message, /1024/);
  assert.equal(await daemon.owner.eval('python', 'import found\nfound.answer'), 42);
  assert.equal(await daemon.owner.ask('call', { path: 'sums.add', args: [1, 2] }), 3);
  assert(!fs.existsSync(path.join(folder, 'etc/here.sock')));
});

test('a socket in the file is made beside it', () => {
  const folder = makeFolder({ 'etc/koine.toml': 'listen = ["stdio", "unix:here.sock"]' });
  const input = JSON.stringify(call(1, 'evaluate', { language: 'python', code: 'import os\nos.path.exists("etc/here.sock")' }));
  assert.equal(JSON.parse(runKoined(folder, ['--config', 'etc/koine.toml', ...pythonOnly], { input }).stdout).result, true);
});

test('a flag wins over the file', async (t) => {
  const folder = makeFolder({ 'koine.toml': 'max-batch = 1\n[engine.py]\npaths = "file"', 'file/one.py': '', 'flag/two.py': '' });
  const flags = ['--max-batch', '2', '--config', 'koine.toml', '--engine-option', 'python.paths=flag', ...pythonOnly];
  const { owner } = await Daemon.start(t, flags, { folder });
  owner.write([call(1, 'ping'), call(2, 'ping')]);
  assert.equal((await owner.take()).length, 2);
  await owner.run('python', 'import two');
  assert.match((await owner.refused('evaluate', { language: 'python', code: 'import one' })).message, /No module named/);
});

test('a mistake is named with its line', () => {
  const mistakes = [
    ['max-bacth = 2', 1, /no setting 'max-bacth'/],
    ['config = "other.toml"', 1, /no setting 'config'/],
    ['max-batch = 0', 1, /max-batch/],
    ['max-batch = -1', 1, /max-batch/],
    ['max-batch = "many"', 1, /max-batch/],
    ['max-batch = true', 1, /max-batch/],
    ['max-batch = 1.5', 1, /integer/],
    ['max-batch = [1, 2]', 1, /max-batch/],
    ['max-batch = 1\nmax_batch = 2', 2, /twice/],
    ['max-message-bytes = "8 parsecs"', 1, /max-message-bytes/],
    ['allow-plaintext = "perhaps"', 1, /allow-plaintext/],
    ['listen = "tcp:nowhere"', 1, /HOST:PORT/],
    ['log-level = "loud"', 1, /loud/],
    ['log-level = ', 1, /not TOML/],
    ['[limits]\nmax-batch = 2', 1, /no table 'limits'/],
    ['token = "a-secret"', 1, /token-file/],
    ['[engine.python]\ncolour = "red"', 2, /no setting 'colour'/],
    ['[engine.cobol]\npaths = "."', 2, /cobol/],
    [scope(''), 1, /needs .* methods/],
    [scope('methods = ["evaluate"]'), 4, /cannot have the method 'evaluate'/],
    [scope('methods = ["get"]\nreed = ["a"]'), 5, /no key 'reed'/],
    [scope('methods = ["get"]\nread = ["a..b"]'), 5, /empty step/],
    [scope('methods = ["get"]\nread = ["a.*"]'), 5, /no \*/],
    [scope('methods = ["get"]').repeat(2), 5, /two tokens are named 'ui'/],
  ];
  for (const [text, line, cause] of mistakes) {
    const { status, stderr } = check(`# A comment.\n${text}\n`);
    assert.notEqual(status, 0, text);
    assert(stderr.includes(`koine.toml:${line + 1}: `), `${text}: ${stderr}`);
    assert.match(stderr, cause);
    assert.doesNotMatch(stderr, /a-secret/);
  }
});

test('the check also reads what the file names', () => {
  assert.match(check(`token-file = "token"\n${scope('methods = ["get"]')}`).stderr, /the same as another/);
  assert.match(check('modules = "absent"').stderr, /absent/);
  assert.match(check('allow-plaintext = false\nlisten = "tcp:0.0.0.0:7000"').stderr, /--allow-plaintext/);
  assert.match(runKoined(makeFolder(), ['--config', 'absent.toml']).stderr, /absent.toml: No such file/);
});

const read = (name) => fs.readFileSync(path.join(project, name), 'utf8');
const pages = ['README.md', ...fs.globSync('docs/*.md', { cwd: project })];
const examples = [
  ['examples/koine.toml', read('examples/koine.toml')],
  ...pages.flatMap((page) => [...read(page).matchAll(/(## module\.toml\s+)?```toml.*\n([^`]*)```/g)].filter((match) => !match[1]).map((match) => [page, match[2]])),
];

for (const [page, text] of examples) {
  test(`a daemon runs with the settings in ${page}`, () => {
    const files = { 'koine.toml': text };
    for (const [, name] of text.matchAll(/^token-file = "(.*)"/gm)) files[name] = `the secret in ${name}`;
    for (const [, name] of text.matchAll(/^(?:paths|modules|static) = \[?"(.*?)"/gm)) files[`${name}/.keep`] = '';
    for (const [, name] of text.matchAll(/^\[template\.\w+\.sandbox]\nread = \["(.*?)"/gm)) files[`${name}/.keep`] = '';
    const folder = makeCertificate(makeFolder(files));
    const checked = runKoined(folder, ['--config', 'koine.toml', '--check-config']);
    assert.deepEqual([checked.status, checked.stdout, checked.stderr], [0, 'the configuration is valid\n', '']);
    const input = JSON.stringify(['js', 'python', 'ruby'].map((language) => call(language, 'evaluate', { language, code: '6 * 7' })));
    const { stdout } = runKoined(folder, ['--config', 'koine.toml', '--listen', 'stdio'], { input });
    assert.deepEqual(JSON.parse(stdout).map((reply) => reply.result), [42, 42, 42]);
  });
}

test('the manual has examples, and each default in its tables may be written down', () => {
  assert(examples.length >= 4);
  const rows = [...read('docs/configuration.md').matchAll(/^\| `([a-z-]+)` \| `?([\d,]+(?: MiB)?|false|info|text)`? \|/gm)];
  assert(rows.length > 20);
  assert.equal(check(rows.map(([, key, value]) => `${key} = "${value.replaceAll(',', '')}"`).join('\n')).stderr, '');
});

test('the manual lists every flag', () => {
  const manual = fs.readFileSync(path.join(project, 'docs/configuration.md'), 'utf8');
  const flags = [...runKoined(makeFolder(), ['--help']).stdout.matchAll(/^ +--([a-z-]+)/gm)].map((match) => match[1]);
  assert(flags.length > 30);
  assert.deepEqual(flags.filter((flag) => !new RegExp(`\`(--)?${flag}[\` ]`).test(manual)), []);
});
