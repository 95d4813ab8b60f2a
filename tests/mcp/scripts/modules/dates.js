/** @param {Date} when */
function year(when) {
  return when.getUTCFullYear();
}
