// What a library gets for `require('koine')` and `import 'koine'`. Each use goes to the workspace that it runs for.

import { makeApi } from './api.js';
import native from './native.js';

const koine = makeApi(native.libraryApi());

export { koine as default, koine as 'module.exports' };
export const { shared, ForeignError, block, copy, kwargs, log, ref, view, wait } = koine;
export const { after, depends, didChange, emit, every, observe, on, patch, post, willChange } = koine;
