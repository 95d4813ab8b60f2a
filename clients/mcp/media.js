// Telling what sort of data some bytes are.

/** The most that one result or resource holds of pictures and the like. The SDK's clients read 10 MiB a message. */
export const mostMediaBytes = 5 * 2 ** 20;

/** The pictures that models take, each with how its file starts. */
export const imageTypes = new Map([
  ['image/png', /^\x89PNG\r\n/],
  ['image/jpeg', /^\xff\xd8\xff/],
  ['image/gif', /^GIF8[79]a/],
  ['image/webp', /^RIFF.{4}WEBP/s],
]);

/** @param {Uint8Array} bytes */
export function imageTypeOf(bytes) {
  const start = String.fromCharCode(...bytes.subarray(0, 12));
  return [...imageTypes].find(([, signature]) => signature.test(start))?.[0];
}
