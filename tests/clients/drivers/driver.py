"""Does what the scenarios ask with the Python client, blocking or (with the argument `asyncio`) not.

support/driver.py describes the lines that it reads and writes.
"""

import asyncio
import gc
import inspect
import itertools
import json
import ssl
import sys
import traceback
from datetime import UTC, datetime, timedelta

import koine_client as koine

sys.set_int_max_str_digits(0)
ASYNC = sys.argv[1:] == ["asyncio"]
EPOCH = datetime.fromtimestamp(0, UTC)
held, numbers, heard = {}, itertools.count(), []


def fail(*_):
    raise ValueError("no good")


cycle = []
cycle.append(cycle)
LOCALS = {
    "double": lambda x, *_: x * 2,
    "identity": lambda x: x,
    "first": lambda x, *_: x,
    "raw": lambda *_: b"\xff",
    "apply": lambda function, x: function(x),
    "record": lambda *arguments: heard.append(arguments),
    "fail": fail,
    "cycle": cycle,
    "instance": object(),
}


def build(note):
    if not isinstance(note, list):
        return note
    kind, body = note
    return {
        "int": int,
        "float": float,
        "bytes": bytes.fromhex,
        "time": lambda ms: EPOCH + timedelta(milliseconds=ms),
        "list": lambda items: [build(item) for item in items],
        "map": lambda pairs: {build(key): build(item) for key, item in pairs},
        "held": held.__getitem__,
        "local": LOCALS.__getitem__,
    }[kind](body)


def describe(value):
    if value is None or isinstance(value, bool | str):
        return value
    if isinstance(value, int | float):
        return [type(value).__name__, repr(value)]
    if isinstance(value, bytes):
        return ["bytes", value.hex()]
    if type(value) is datetime:
        return ["time", (value - EPOCH) // timedelta(milliseconds=1)]
    if isinstance(value, list | tuple):
        return ["list", [describe(item) for item in value]]
    if isinstance(value, dict):
        return ["map", [[describe(key), describe(item)] for key, item in value.items()]]
    held[number := next(numbers)] = value
    return ["held", number]


def describe_error(error):
    return {
        "class": type(error).__name__,
        "message": str(error),
        "code": getattr(error, "code", None),
        "data": getattr(error, "data", None),
        "frames": [frame._asdict() for frame in getattr(error, "frames", [])],
        "trace": "".join(traceback.format_exception(error)),
    }


def fill(batch, calls):
    members = []
    for name, *arguments in calls:
        values = [members[a["member"]] if isinstance(a, dict) and "member" in a else a for a in arguments]
        members.append(koine.at(*values) if name == "at" else getattr(batch, name)(*values))
    return [member for member, (name, *_) in zip(members, calls, strict=True) if name != "at"]


def connect_options(options):
    return options | ({"tls": ssl.create_default_context(cafile=options["tls"])} if "tls" in options else {})


class Blocking:
    connect = staticmethod(lambda address, options: koine.connect(address, **connect_options(options)))
    options = staticmethod(lambda client, options: client.options(**options))
    method = staticmethod(lambda client, name, arguments: getattr(client, name)(*arguments))
    request = staticmethod(lambda client, method, params: client.request(method, **params))
    evaluate = staticmethod(lambda client, *arguments: client.evaluate(*arguments[:3], filename=arguments[3]))
    detach = staticmethod(lambda client, name, arguments: getattr(client.detach, name)(*arguments))
    wait_for_job = staticmethod(lambda job, seconds: job.wait(seconds))
    at = koine.at
    read = getattr
    write = staticmethod(lambda client, proxy, key, value: setattr(proxy, key, value))
    invoke = staticmethod(lambda proxy, key, arguments, keywords: getattr(proxy, key)(*arguments, **keywords))
    invoke_with_block = staticmethod(lambda proxy, key, block: getattr(proxy, key)(_block=block))
    apply = staticmethod(lambda proxy, arguments: proxy(*arguments))
    instantiate = staticmethod(lambda proxy, key, arguments: getattr(proxy, key)(*arguments))
    take = staticmethod(lambda proxy, count: list(itertools.islice(proxy, count)))
    start = staticmethod(lambda client, language, code: client.start.evaluate(language, code))
    cancel = staticmethod(lambda pending: pending.cancel())
    finish = staticmethod(lambda pending: pending.result())
    live = staticmethod(lambda subscription: subscription.live)
    value = staticmethod(lambda mirror: mirror.value)
    heard = staticmethod(lambda: [heard.pop(0) for _ in range(len(heard))])
    drop = staticmethod(lambda number: held.__delitem__(number))
    collect = staticmethod(gc.collect)

    def batch(client, calls):
        with client.batch() as batch:
            members = fill(batch, calls)
        return [member.result() for member in members]


class Async(Blocking):
    connect = staticmethod(lambda address, options: koine.connect_async(address, **connect_options(options)))
    write = staticmethod(lambda client, proxy, key, value: client.set(getattr(proxy, key), value))

    async def method(client, name, values):
        result = Blocking.method(client, name, values)
        return await result if inspect.iscoroutine(result) or name == "open_workspace" else result

    async def read(proxy, key):
        return await found if inspect.isawaitable(found := getattr(proxy, key)) else found

    async def take(proxy, count):
        items = []
        async for item in proxy:
            items.append(item)
            if len(items) == count:
                break
        return items

    async def start(client, language, code):
        task = asyncio.create_task(client.evaluate(language, code))
        await asyncio.sleep(0)
        return task

    async def cancel(task):
        task.cancel()

    async def finish(task):
        try:
            return await task
        except asyncio.CancelledError:
            raise koine.Cancelled("the task was cancelled") from None

    async def batch(client, calls):
        async with client.batch() as batch:
            members = fill(batch, calls)
        return [member.result() for member in members]


async def perform(verb, *notes):
    try:
        result = getattr(Async if ASYNC else Blocking, verb)(*map(build, notes))
        return {"value": describe(await result if inspect.iscoroutine(result) else result)}
    except Exception as error:
        return {"error": describe_error(error)}


async def main():
    while line := await asyncio.to_thread(sys.stdin.readline):
        print(json.dumps(await perform(*json.loads(line))), flush=True)


asyncio.run(main())
