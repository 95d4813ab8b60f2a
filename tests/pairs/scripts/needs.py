"""Python's part of library_needs.cpp."""

import csv
import datetime
import enum
import inspect
import io
import json
import os
import pathlib
from decimal import Decimal
from fractions import Fraction

import koine


def lacks():
    return ["nanoseconds", "symbols", "undefined", "matches", "using surplus"]


# As the owner.
def are_floats(first, nested):
    return [type(first) is float, type(nested["at"][0]) is float]


def is_tuple(value):
    return type(value) is tuple


def make_date():
    return datetime.date(2031, 5, 9)


def make_enum():
    return enum.Enum("Size", {"LARGE": "L"}).LARGE


def make_decimal():
    return Decimal("0.2")


def make_fraction():
    return Fraction(1, 6)


def make_path():
    return pathlib.Path("/dev/null")


def make_file(text):
    return io.StringIO(text)


def text_in(file):
    return file.getvalue()


def doubled(number):
    return 2 * number


def area(width, height):
    return width * height


def tally():
    total = 0
    try:
        while True:
            total += yield total
    except Exception:
        yield "stopped"


class Ghost:
    def __getattr__(self, name):
        if name != "em":
            raise AttributeError(name)
        return lambda text: f"<em>{text}</em>"


class Channel:
    def display(self):
        return "a channel"

    def send(self, text):
        return f"sent {text}"


class Grid:
    def __getitem__(self, keys):
        return 10 * keys[0] + keys[1]

    def __gt__(self, other):
        return other < 5


class Manager:
    def __init__(self):
        self.steps = []

    def note(self, step):
        self.steps.append(step)

    def __enter__(self):
        self.note("begin")
        return "cursor"

    def __exit__(self, kind, error, trace):
        self.note("rollback" if kind else "commit")


make_ghost, make_channel, make_grid, make_manager = Ghost, Channel, Grid, Manager


def steps_of(manager):
    return manager.steps


def make_numbers():
    return koine.ref([10, 20, 30, 40, 50])


class Greeter:
    def __init__(self, who):
        self.who = who

    def greet(self):
        return f"Hello, {self.title()}!"

    def title(self):
        return self.who


def is_greeter(value):
    return isinstance(value, Greeter)


class CodedError(Exception):
    pass


class OtherError(Exception):
    pass


def fail_with_code(status):
    raise type("Narrower", (CodedError,), {"status": status})("no")


# As the reader.
def use_instant(make):
    when = make()
    return [isinstance(when, datetime.datetime), when]


def write_float(check):
    return check(koine.float(1), {"at": [koine.float(2)]})


def write_symbol(check):
    return [check(koine.symbol("a")), check("a")]


def write_undefined(check):
    return [check(koine.undefined), check(None)]


def encode(make):
    return json.dumps([make()])


def mix_numbers(decimal, fraction):
    sums = [Decimal("0.1") + decimal() == Decimal("0.3"), fraction() + Fraction(1, 3) == Fraction(1, 2)]
    return [*sums, Decimal("0.1") < decimal()]


def use_path(make):
    return os.path.exists(make())


def read_rows(make):
    return list(csv.reader(make("tea,3\nthé,4\n")))


def write_row(make, text_in):
    file = make("")
    csv.writer(file, lineterminator="\n").writerow(["thé", 4])
    return text_in(file)


def use_match(find):
    found = find("since 1998")
    return [found, found.groups["year"], found["index"]]


def describe(function):
    return [function.__name__, len(inspect.signature(function).parameters)]


def read_method_twice(cls):
    one = cls("a")
    return [one.greet == one.greet, one.greet == cls("a").greet]


def drive(make):
    sums = make()
    return [next(sums), sums.send(5), sums.send(2), sums.throw(ValueError("enough"))]


def use_ghost(make):
    return make().em("now")


def use_own_members(make):
    return [make().display(), make().send("hello")]


def subscript(make):
    numbers = make()
    stepped = koine.item(numbers, koine.slice(1, None, 2))
    koine.set_item(numbers, koine.slice(1, 3), [1])
    return [stepped, numbers, koine.item(numbers, -1)]


def use_grid(make):
    return [make()[1, 2], koine.op(make(), ">", 4)]


def subclass(base, is_base):
    class Loud(base):
        def title(self):
            return super().title().upper()

    loud = Loud("Ada")
    return [loud.greet(), isinstance(loud, Loud), isinstance(loud, base), is_base(loud)]


def catch_by_class(fail, own, other):
    try:
        fail(7)
    except own as error:
        return [True, isinstance(error, other), isinstance(error, koine.ForeignError), error.status]
