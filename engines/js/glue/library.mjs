// What a library gets for `import 'koine'`.

import koine from './library.js';

export default koine;
export const { shared, ForeignError, block, copy, display, kwargs, log, ref, view, wait } = koine;
export const { after, depends, didChange, emit, every, observe, on, patch, post, willChange } = koine;
