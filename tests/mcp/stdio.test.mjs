// What every transport shares, on standard input: the tools and the resources.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { after, describe, test } from 'node:test';

import { Daemon, eventually, makeFolder } from '../net/support.mjs';
import { isRunning, modules, overStdio, png, revisions, textOf } from './support.mjs';

const folder = makeFolder({ 'modules/more.js': 'function one() {}' });
const daemon = await Daemon.start({ after }, ['--listen', 'unix:koine.sock', '--modules', modules, '--modules', 'modules'], { folder });
const { owner } = daemon;

for (const revision of revisions) {
  const project = makeFolder();
  const agent = await overStdio({ after }, revision, project, [], { XDG_RUNTIME_DIR: folder, GREETING: 'hi', KOINE_TOKEN: 'secret' });

  describe(`evaluate, ${revision}`, () => {
    test('names last, and the languages share them', async () => {
      assert.equal(await agent.eval('python', 'def double(n):\n  return 2 * n'), '(no output)');
      assert.equal(await agent.eval('rb', 'puts "doubling"; double(21)'), 'doubling\n|42');
    });

    test("the workspace is a process with the command's folder and variables, less its token", async () => {
      const [row, ...others] = (await owner.ask('workspace.list')).filter(({ pid }) => pid && fs.readlinkSync(`/proc/${pid}/cwd`) === project);
      assert.deepEqual([await agent.eval('js', 'process.pid'), others], [String(row.pid), []]);
      assert.equal(await agent.eval('python', 'import os; os.environ["GREETING"], "KOINE_TOKEN" in os.environ'), "('hi', False)");
    });

    test('output and pictures come in order', async () => {
      const code = `import base64, sys
class Dot:
  def _repr_png_(self): return base64.b64decode("${png}")
print("before"); koine.display(Dot()); print("after", file=sys.stderr); Dot()`;
      const result = await agent.evaluate('python', code);
      assert.equal(textOf(result), 'before\n|<image>|after\n|<image>');
      assert.deepEqual(result.content[1], { type: 'image', mimeType: 'image/png', data: png });
      assert.match(await agent.eval('python', 'for _ in range(23): koine.display(Dot())'), /^(<image>\|){20}\[3 of the images/);
    });

    test('long output keeps its start and its end, and so does a long value', async () => {
      const { content } = await agent.evaluate('js', 'for (let i = 0; i < 200; i++) console.log(i, "😀".repeat(1000)); "end"');
      assert.match(content[0].text, /^0 😀.*truncated: 380890 characters were cut.*\n199 (😀)+\n$/su);
      assert(content[0].text.length < 20_100 && content[0].text.isWellFormed());
      assert.match(content[1].text, /end/);
      assert.match(await agent.eval('python', '"a" * 50_000 + "z"'), /^'a{9999}\n.*30003 characters were cut.*\na{9998}z'$/);
    });

    test("a script's error is a tool error, after its output and with its stack and cause", async () => {
      const code = 'def inner():\n  raise KeyError("k")\nprint("so far")\ntry: inner()\nexcept KeyError as e: raise ValueError("bad") from e';
      assert.match(await agent.fails('evaluate', { language: 'python', code }), /^so far\n\|ValueError: bad\n {2}at .*:5\).*Caused by KeyError.*at inner \(.*:2\)/s);
    });

    test('a recursion is folded', async () => {
      const code = 'def ping(n): pong(n - 1)\ndef pong(n): ping(n) if n else 1 / 0\nping(50)';
      assert.match(await agent.fails('evaluate', { language: 'python', code }), /^Zero.*\n( {2}at p.*\n){6} {2}\[94 more of the same\]\n {2}at <module>.*$/);
    });

    test('wrong arguments are tool errors, and a wrong tool is not', async () => {
      assert.match(await agent.fails('evaluate', { language: 'cobol', code: '1' }), /cobol/);
      assert.match(await agent.fails('evaluate', { language: 'js' }), /required property 'code'/);
      assert.match(await agent.fails('evaluate', { language: 'js', code: '1', cwd: '/' }), /no parameter 'cwd'/);
      await assert.rejects(agent.call('nothing'), { code: -32602 });
    });

    test('output is progress, and cancelling stops the code but keeps its names', async () => {
      const stop = new AbortController();
      const onprogress = ({ message }) => message === 'looping' && stop.abort();
      await assert.rejects(agent.evaluate('ruby', '$kept = 7; puts "looping"; sleep', { signal: stop.signal, onprogress }));
      assert.equal(await agent.eval('ruby', '$kept'), '7');
    });

    test('after a crash the tool says so, and the next call has a new workspace', async () => {
      await agent.eval('js', 'globalThis.mark = 1');
      assert.match(await agent.fails('evaluate', { language: 'python', code: 'import os; os._exit(3)' }), /status 3.*next call starts a new one/s);
      assert.match(await agent.eval('js', 'typeof mark'), /undefined/);
    });
  });

  describe(`files, ${revision}`, () => {
    test('text goes both ways as it is, and scripts see it', async () => {
      await agent.says('write_file', { path: 'a/b.txt', content: '\ufeffZoë\r\n' });
      assert.equal(await agent.says('read_file', { path: 'a/b.txt' }), '\ufeffZoë\r\n');
      assert.equal(await agent.eval('ruby', 'File.size("a/b.txt")'), '9');
      assert.deepEqual((await agent.call('list_files', { path: 'a' })).structuredContent.files, [{ name: 'b.txt', kind: 'file', size: 9 }]);
      assert.match(await agent.fails('read_file', { path: 'missing' }), /missing/);
    });

    test('binary data is base64, and a picture of any length is an image', async () => {
      await agent.says('write_file', { path: 'data', content: 'AP8B', encoding: 'base64' });
      assert.equal((await agent.call('read_file', { path: 'data' })).content[0].resource.blob, 'AP8B');
      assert.match(await agent.fails('write_file', { path: 'data', content: 'no base64!', encoding: 'base64' }), /not base64/);
      const data = Buffer.concat([Buffer.from(png, 'base64'), Buffer.alloc(100_000)]).toString('base64');
      await agent.says('write_file', { path: 'dot', content: data, encoding: 'base64' });
      assert.deepEqual((await agent.call('read_file', { path: 'dot' })).content, [{ type: 'image', mimeType: 'image/png', data }]);
    });

    test('a long file comes in parts that split no character', async () => {
      fs.writeFileSync(path.join(project, 'long'), '€'.repeat(10_000));
      assert.match(await agent.says('read_file', { path: 'long' }), /^€{6666}\|.*offset 19998/);
      assert.equal(await agent.says('read_file', { path: 'long', offset: 19_998 }), '€'.repeat(3334));
      assert.match(await agent.says('read_file', { path: 'long', offset: 19_999 }), /^<resource>\|.*inside a character.*offset 20001/);
    });
  });

  describe(`modules, ${revision}`, () => {
    const structured = async (name, args) => (await agent.call(name, args)).structuredContent;

    test("each function is a tool with describe's schema", async () => {
      const { tools } = await agent.listTools();
      const gross = tools.find((tool) => tool.name === 'till_gross');
      const [net, rate] = (await owner.ask('describe', { path: 'till.gross' })).parameters.map(({ schema }) => schema);
      assert.deepEqual([gross.title, gross.description, net.type], ['till.gross', 'Adds the tax.', 'integer']);
      assert.deepEqual(gross.inputSchema, { type: 'object', properties: { net, rate }, required: ['net'], additionalProperties: false });
      assert.equal(gross.outputSchema.properties.result.type, 'number');
      assert(!tools.some((tool) => tool.name.includes('on_start')));
      const result = await agent.call('till_gross', { net: 5 });
      assert.deepEqual([textOf(result), result.structuredContent], ['adding\n|7.5', { result: 7.5 }]);
      assert.match(await agent.fails('till_gross', { net: 'five' }), /net must be integer/);
      assert.match(await agent.fails('till_gross', { net: 2 ** 60 }), /beyond 2\^53/);
    });

    test('names are legal and distinct', async () => {
      const { tools } = await agent.listTools();
      assert(tools.every(({ name }) => /^[\w-]{1,64}$/.test(name)));
      assert.equal(new Set(tools.map(({ name }) => name)).size, tools.length);
      const named = (title) => tools.find((tool) => tool.title === title).name;
      assert.equal(await agent.says(named('read.file')), 'not the tool for files');
      assert.equal(await agent.says(named('read.empty?'), { text: ' ', strip: true }), 'true');
      assert.notEqual(named('read.empty!'), named('read.empty?'));
    });

    test('arguments go by their kinds', async () => {
      const usual = { first: 1, second: 2, third: 3, rest: [], flag: false, more: {} };
      assert.deepEqual(await structured('till_kinds', { third: 30, first: 1 }), { ...usual, third: 30 });
      assert.deepEqual(await structured('till_kinds', { first: 1, rest: [8, 9], flag: true, extra: 'x' }), { ...usual, rest: [8, 9], flag: true, more: { extra: 'x' } });
      assert.deepEqual((await structured('till_kinds', { first: { $k: 'ref', id: 'x' } })).first, { $k: 'ref', id: 'x' });
      assert.equal(await agent.says('greet_hello', { mark: '?', name: 'Zoë' }), 'Hello, Zoë?');
      assert.equal(await agent.says('till_later', { when: '2027-01-02T03:04:05.678901+01:00' }), '2027-01-03T02:04:05.678901Z');
      assert.equal(await agent.says('dates_year', { when: '2027-01-01T00:30:00+01:00' }), '2026');
      assert.equal(await agent.says('till_reverse', { data: 'AP8B' }), 'Af8A');
    });

    test('results lose nothing, and an object is shown', async () => {
      assert.equal(await agent.says('till_unusual'), '[1180591620717411303424,"Infinity","2027-01-02T03:04:05.678901Z",{"1":"one"},{"$k":"ref"}]');
      const receipt = { number: '00000000-0000-0000-0000-000000000001', state: 'paid', note: null };
      assert.deepEqual(await structured('till_receipts'), { result: [receipt] });
      assert.equal(await agent.says('till_badge'), '<image>');
      const long = await agent.call('till_long', { count: 100_000 });
      assert(JSON.stringify(long).length < 21_000 && textOf(long).includes('truncated'));
      assert.match(await agent.fails('till_mistyped'), /^seven\|.*not of the type that it declares/);
      assert.match(await agent.fails('till_fail'), /ValueError: no change\n {2}at fail \(.*till\.py:\d+\)/);
      await eventually(async () => (await owner.ask('status')).handles === 0);
    });

    test('a call holds up no other, and can be cancelled', async () => {
      const stop = new AbortController();
      const waiting = assert.rejects(agent.call('till_wait', {}, { signal: stop.signal }));
      await eventually(async () => (await owner.ask('has', { path: 'waiting' })) && owner.ask('get', { path: 'waiting' }));
      assert.equal(await agent.says('greet_hello', { name: 'Al' }), 'Hello, Al!');
      stop.abort();
      await waiting;
      await eventually(async () => !(await owner.ask('get', { path: 'waiting' })));
    });

    test('a reload changes the list', async () => {
      await agent.watch();
      const name = `added_${revision.slice(0, 4)}`;
      agent.heard.length = 0;
      fs.writeFileSync(path.join(folder, 'modules/more.js'), `function ${name}() { return 'new' }`);
      await owner.ask('module.reload', { name: 'more' });
      await agent.hear('tools/list_changed');
      assert.deepEqual((await agent.names()).filter((each) => each.startsWith('more_')), [`more_${name}`]);
      assert.equal(await agent.says(`more_${name}`), 'new');
    });
  });

  describe(`resources, ${revision}`, () => {
    const uri = 'koine://shared/site/a%2Fb.c';

    test('the registry can be listed, read and completed', async () => {
      await owner.ask('set', { path: 'site', value: { 'a/b.c': [1, { n: 2 }], motto: 'Hi', logo: { $k: 'bytes', value: png } } });
      assert((await agent.listResources()).resources.some((each) => each.uri === 'koine://shared/site' && each.name === 'site'));
      assert.deepEqual(await agent.read('site/a%2Fb.c'), { uri, mimeType: 'application/json', text: '[1,{"n":2}]' });
      assert.equal((await agent.read('site/a%2Fb.c/1/n')).text, '2');
      assert.deepEqual([(await agent.read('site/motto')).text, (await agent.read('site/logo')).blob], ['Hi', png]);
      assert.match(JSON.parse((await agent.read('greet')).text).hello, /^<(js|javascript) .*>$/);
      for (const missing of ['site/none', '%ff']) await assert.rejects(agent.read(missing), { code: -32602 });
      const [{ uriTemplate }] = (await agent.listResourceTemplates()).resourceTemplates;
      const { completion } = await agent.complete({ ref: { type: 'ref/resource', uri: uriTemplate }, argument: { name: 'path', value: 'site/m' } });
      assert.deepEqual(completion.values, ['site/motto']);
    });

    test('a subscriber hears of changes under its path, until it stops', async () => {
      const stop = await agent.watch(uri);
      await agent.watch('koine://shared/later');
      await owner.ask('set', { path: ['site', 'a/b.c', 1, 'n'], value: 3 });
      assert.equal((await agent.hear('resources/updated')).uri, uri);
      await stop();
      await agent.read('site');
      await owner.ask('set', { path: ['site', 'a/b.c', 1, 'n'], value: 4 });
      await owner.ask('set', { path: 'later', value: revision });
      assert.equal((await agent.hear('resources/updated')).uri, 'koine://shared/later');
    });
  });

  test(`the workspace ends with the client, ${revision}`, async () => {
    const pid = await agent.eval('js', 'process.pid');
    await agent.close();
    await eventually(() => !isRunning(pid));
  });
}
