// Seeded random edits under shared.doc. Other writers race, so a place may be gone by the time it is edited.
function editInJs(seed, count) {
  const below = (limit) => (seed = (seed * 48271) % 2147483647) % limit;
  const pick = (items) => items[below(items.length)];
  const key = () => pick(["a", "b", "c", "a/b", "~1", "0", "", "é"]);
  const scalar = () => pick([null, true, below(100), 0.5, "text", 2n ** 70n, Buffer.from([0, 255]), new Date(0), NaN]);
  const value = (depth = 0) => {
    const shape = depth < 2 ? below(4) : 0;
    if (shape === 2) return Array.from({ length: below(4) }, () => value(depth + 1));
    return shape === 3 ? { [key()]: value(depth + 1), [key()]: value(depth + 1) } : scalar();
  };
  const isContainer = (item) => item !== null && typeof item === "object" && !(item instanceof Date || Buffer.isBuffer(item));
  const listEdits = [
    (list) => list.push(value(), value()),
    (list) => list.unshift(value()),
    (list) => list.pop(),
    (list) => list.splice(below(3), below(3), value()),
    (list) => list.reverse(),
    (list) => (list[0] = value()),
  ];
  const mapEdits = [(map) => (map[key()] = value()), (map) => (map[key()] = [value()]), (map) => delete map[key()]];

  let made = 0;
  for (let round = 0; round < count; round++) {
    try {
      let place = shared.doc;
      for (let inner; below(4) && (inner = Object.values(place).filter(isContainer)).length; ) place = pick(inner);
      pick(Array.isArray(place) ? listEdits : mapEdits)(place);
      made++;
    } catch (error) {
      if (!(error instanceof RangeError)) throw error;
    }
  }
  return made;
}
