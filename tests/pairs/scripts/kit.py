"""Python's part of the every-pair suite and the soak. Each language's kit defines the same names."""

import itertools
import json
import pickle
import re
import sys
from concurrent.futures import ThreadPoolExecutor

import koine
import pandas


def lacks():
    return []


# As the owner.
class Counter:
    def __init__(self, start):
        self.count = start

    def add(self, step):
        self.count += step
        return self.count


class KitError(Exception):
    pass


def identity(value):
    return value


def apply(fn, value):
    return fn(value)


def make_list():
    return koine.ref([3, 1, 2])


def make_map():
    return koine.ref({"a": 1, "b": 2})


def make_counter(start):
    return Counter(start)


def make_ring():
    part = [1]
    ring = [part, part]
    ring.append(ring)
    return ring


def naturals():
    yield from itertools.count(1)


def fail_with(message):
    raise KitError(message)


async def later(value):
    import asyncio

    return await asyncio.sleep(0.001, value)


def scaled(value, *, by):
    return value * by


def say(text):
    print(text)


def leave(status):
    sys.exit(status)


def spin():
    while True:
        pass


# As the reader.
def relay(route, value):
    return route[0](route[1:], value) if route else value


def use_list(make):
    items = make()
    items.append(4)
    items[0] = 9
    return [len(items), items.pop(), list(items), 1 in items, items]


def use_map(make):
    pairs = make()
    pairs["c"] = 3
    del pairs["a"]
    return [list(pairs), pairs.b, "a" in pairs, pairs]


def use_instance(make):
    counter = make(10)
    counter.add(5)
    counter.count += 1
    return counter.add(0)


def use_class(cls):
    return cls(2).add(3)


def check_ring(make):
    ring = make()
    return ring[0] is ring[1] and ring[2] is ring


def first_three(make):
    return list(itertools.islice(make(), 3))


def catch_foreign(fail):
    try:
        fail("no luck")
    except Exception as error:
        return [isinstance(error, koine.ForeignError), error.language, error.type, str(error)]


def object_comes_home(foreign_identity):
    own = Counter(0)
    return foreign_identity(own) is own


def error_comes_home(foreign_apply):
    own = KitError("mine")

    def throw(_):
        raise own

    try:
        foreign_apply(throw, 0)
    except KitError as error:
        return error is own


def proxies_are_identical(make, foreign_identity):
    proxy = make(0)
    return foreign_identity(proxy) is proxy


async def await_later(foreign_later):
    return await foreign_later(7)


def pass_keywords(fn):
    return fn(6, by=7)


def from_threads(fn):
    with ThreadPoolExecutor(3) as pool:
        return list(pool.map(fn, range(3)))


def keep_trying(fn):
    while True:
        try:
            fn()
        except BaseException:
            continue


def sink(following):
    return following(sink) + 1


# For the soak to stop.
class Gauge:
    def __init__(self):
        self.level = 0

    @property
    def stuck(self):
        return spin()


def make_gauge():
    return Gauge()


def make_shared_gauge():
    koine.shared.gauge = {"level": 0}
    return koine.shared.gauge


def read_stuck(make):
    return make().stuck


def observe_stuck(make):
    koine.observe(make(), "stuck", identity, initial=True)


def keep_writing(make, observer):
    gauge = make()
    koine.observe(gauge, "level", lambda _: observer())
    while True:
        gauge.level += 1


def keep_libraries_busy(make, fn):
    while True:
        sorted(make(), key=fn)
        re.sub(r"\w", lambda found: fn(found[0]), "a b c")
        json.dumps([make(), make()], default=list)
        pickle.dumps(make())
        pandas.Series([make(), make()]).to_json()


# For the soak's concurrent edits.
def share_containers(items, pairs, queue):
    koine.shared.update({items: koine.ref([]), pairs: koine.ref({"first": 0}), queue: koine.ref([])})


def copy_shared(name):
    return koine.copy(koine.shared[name])


def add_items(name, items):
    for at, item in enumerate(items):
        koine.shared[name].insert(at, item)
        koine.shared[name].sort() if at % 2 else koine.shared[name].reverse()


def remove_items(name, items):
    for item in items:
        koine.shared[name].remove(item)


def add_keys(name, keys):
    for key in keys:
        koine.shared[name].setdefault(key, key)


def remove_keys(name, keys):
    for key in keys:
        koine.shared[name].pop(key)


def exchange(name, items):
    return [koine.shared[name].append(item) or koine.shared[name].pop(0) for item in items]
