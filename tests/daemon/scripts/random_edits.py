"""Seeded random edits under shared.doc. Other writers race, so a place may be gone by the time it is edited."""

import random
from collections.abc import Mapping, MutableSequence

import koine


def edit_in_python(seed, count):
    dice = random.Random(seed)

    def key():
        # The last two turn a map into a tagged value, inside which no patch may point.
        return dice.choices(["a", "b", "c", "a/b", "~", "0", 7, "$k"], [9, 9, 9, 5, 5, 5, 1, 1])[0]

    def value(depth=0):
        shape = dice.randrange(4) if depth < 2 else 0
        if shape == 2:
            return [value(depth + 1) for _ in range(dice.randrange(4))]
        if shape == 3:
            return {key(): value(depth + 1) for _ in range(2)}
        return dice.choice([None, False, dice.randrange(100), 2.0, -0.0, "line\n", b"\xff", -(2**64), float("inf")])

    def patch(_):
        steps = [{"op": "add", "path": "/a", "value": [value()]}, {"op": "copy", "from": "/a", "path": "/a/-"}]
        koine.patch("doc", [*steps, {"op": "move", "from": "/a/0", "path": "/b"}])

    list_edits = [
        lambda items: items.append(value()),
        lambda items: items.insert(dice.randrange(3), value()),
        lambda items: items.extend([value(), value()]),
        lambda items: items.pop(0),
        lambda items: items.__setitem__(slice(1, 3), [value()]),
        lambda items: items.clear(),
    ]
    map_edits = [
        lambda items: items.__setitem__(key(), value()),
        lambda items: items.setdefault(key(), [value()]),
        lambda items: items.pop(key(), None),
        patch,
    ]

    made = 0
    for _ in range(count):
        try:
            place = koine.shared["doc"]
            while dice.randrange(4):
                items = place.values() if isinstance(place, Mapping) else place
                place = dice.choice([item for item in items if isinstance(item, Mapping | MutableSequence)] or [place])
            dice.choice(map_edits if isinstance(place, Mapping) else list_edits)(place)
            made += 1
        except LookupError:
            pass
    return made
