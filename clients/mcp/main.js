// `koine mcp`: serves a Koine daemon to clients of the Model Context Protocol.
import { constants } from 'node:os';

import { KoineError } from '../js/node.js';
import { findDaemon } from './daemon.js';
import { Failure, report, unreachableStatus } from './failure.js';
import { help, readOptions } from './options.js';

/** @import { Options } from './options.js' */

/** @typedef {{finished?: Promise<unknown>, close(): Promise<void>}} Service */

/** @param {Options} options */
async function serve(options) {
  // The SDK loads while a private daemon starts.
  const [daemon, transport] = await Promise.all([
    findDaemon(options),
    options.listener ? import('./http/listener.js') : import('./stdio.js'),
  ]);
  try {
    const service = await transport.serve(daemon, options);
    /** @type {number} */
    const status = await new Promise((resolve, reject) => {
      service.finished?.then(() => resolve(0));
      daemon.ending?.then((ending) => reject(new Failure(ending, unreachableStatus)));
      process.once('SIGTERM', () => resolve(0));
      process.once('SIGINT', () => resolve(128 + constants.signals.SIGINT));
    });
    await service.close();
    return status;
  } finally {
    await daemon.stop?.();
  }
}

try {
  const options = readOptions(process.argv.slice(2));
  if (options.wantsHelp) process.stdout.write(help);
  else process.exit(await serve(options));
} catch (error) {
  report(error);
  if (error instanceof Failure) process.exit(error.status);
  process.exit(error instanceof KoineError ? unreachableStatus : 1);
}
