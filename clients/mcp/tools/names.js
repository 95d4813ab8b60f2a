// Naming the tools of modules' functions.
import { createHash } from 'node:crypto';

/** MCP allows dots and longer names, but the APIs of several models do not. */
const longestName = 64;
const markLength = 8;

/**
 * `till.gross` is `till_gross`. A name that is too long or not unique ends in a mark made from the path, so it does not
 * depend on the order of the others.
 * @param {string[][]} paths
 * @param {string[]} taken
 */
export function toolNames(paths, taken) {
  const names = paths.map((path) => path.join('_').replace(/[^\w-]/gu, '_'));
  const uses = Map.groupBy([...taken, ...names], (name) => name);
  return names.map((name, index) => {
    if (name.length <= longestName && uses.get(name)?.length === 1) return name;
    const mark = createHash('sha256').update(JSON.stringify(paths[index])).digest('hex').slice(0, markLength);
    return `${name.slice(0, longestName - markLength - 1)}_${mark}`;
  });
}
