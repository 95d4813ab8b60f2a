/**
 * Greets someone.
 * @param {string} name
 * @param {number} [times]
 * @param {string} [mark]
 * @returns {string}
 */
function hello(name, times = 1, mark = '!') {
  return `Hello, ${name}${mark}`.repeat(times);
}
