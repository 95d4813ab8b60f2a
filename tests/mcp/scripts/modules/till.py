import dataclasses
import datetime
import enum
import time
import uuid

import koine


def gross(net: int, rate: float = 0.5) -> float:
    """Adds the tax."""
    print("adding")
    return net + net * rate


def kinds(first, /, second=2, third=3, *rest: int, flag: bool = False, **more: str):
    return {"first": first, "second": second, "third": third, "rest": rest, "flag": flag, "more": more}


def reverse(data: bytes) -> bytes:
    return data[::-1]


def later(when: datetime.datetime) -> datetime.datetime:
    return when + datetime.timedelta(days=1)


class _State(enum.Enum):
    PAID = "paid"


@dataclasses.dataclass
class _Receipt:
    number: uuid.UUID
    state: _State
    note: str | None


def receipts() -> list[_Receipt]:
    return [_Receipt(uuid.UUID(int=1), _State.PAID, None)]


def unusual():
    instant = datetime.datetime(2027, 1, 2, 3, 4, 5, 678901, tzinfo=datetime.UTC)
    return [2**70, float("inf"), instant, {1: "one"}, {"$k": "ref"}]


def long(count: int):
    return "x" * count


def mistyped() -> int:
    return "seven"


def fail():
    raise ValueError("no change")


def badge():
    class Badge:
        def _repr_png_(self):
            return b"\x89PNG\r\n"

    return Badge()


def wait():
    koine.shared.waiting = True
    try:
        while True:
            time.sleep(0.01)
    finally:
        koine.shared.waiting = False


def on_start():
    print("the till has started")
