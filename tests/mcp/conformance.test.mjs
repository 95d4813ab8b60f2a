// The official suite's scenarios. docs/guide-mcp.md says why the others do not apply.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import http from 'node:http';
import path from 'node:path';
import { after, test } from 'node:test';

import { bearer, makeFolder } from '../net/support.mjs';
import { listening, revisions } from './support.mjs';

const suite = path.join(import.meta.dirname, 'node_modules/@modelcontextprotocol/conformance/dist/index.js');
const folder = makeFolder();
const fixtures = path.join(import.meta.dirname, 'scripts/conformance');
const server = await listening({ after }, folder, ['--token-file', 'token', '--engines', 'python', '--modules', fixtures]);

// The suite can send no token, so this adds one, and passes all else as it is.
const relay = http.createServer((request, response) => {
  const onward = http.request(server.url, { method: request.method, headers: { ...request.headers, ...bearer() } });
  onward.on('response', (answer) => {
    response.writeHead(answer.statusCode, answer.headers).flushHeaders();
    answer.pipe(response);
  });
  onward.on('error', () => response.destroy());
  response.on('close', () => onward.destroy());
  request.pipe(onward);
});
await once(relay.listen(0, '127.0.0.1'), 'listening');

function runSuite(revision) {
  const words = [suite, 'server', '--url', `http://127.0.0.1:${relay.address().port}/mcp`, '--requirements', revision];
  words.push('--expected-failures', path.join(import.meta.dirname, `inapplicable-${revision}.yaml`), '--timeout', '120000');
  return new Promise((resolve) => execFile(process.execPath, words, { cwd: folder }, (error, report) => resolve({ error, report })));
}

for (const revision of revisions) {
  test(revision, async () => {
    // Some checks of the suite wait only half a second, which a busy machine can miss.
    let outcome = await runSuite(revision);
    for (let left = 3; outcome.error && left > 0; left--) outcome = await runSuite(revision);
    assert(!outcome.error, outcome.report);
    assert.match(outcome.report, /✓ tools-call-image: [1-9]/);
  });
}
