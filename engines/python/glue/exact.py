"""Mixes `Decimal` and `Fraction` with the other languages' exact numbers."""

import decimal
import operator
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from typing import Any

from . import MISSING, Proxy, look_up, operate
from .operators import COMPARISONS

# Python rounds even these to the context's precision, where the others' decimals keep every digit.
_UNROUNDED = ("add", "sub", "mul")
_EVERY_DIGIT = decimal.Context(decimal.MAX_PREC, Emin=decimal.MIN_EMIN, Emax=decimal.MAX_EMAX)
_MIXING = (*_UNROUNDED, "truediv", "floordiv", "mod", "pow")


def exact_number(number: object, _: None) -> object:
    if isinstance(number, Fraction):
        return [number.numerator, number.denominator]
    return str(number) if isinstance(number, Decimal) else MISSING


def _native(number: Proxy) -> Decimal | Fraction:
    exact = operate(number, "exact_number")
    return Decimal(exact) if isinstance(exact, str) else Fraction(*exact)


def mix(name: str, left: Any, right: Any) -> Any:
    """Applies an operator to one of Python's exact numbers and a foreign one. For any other pair it gives MISSING."""
    own, foreign = (right, left) if isinstance(left, Proxy) else (left, right)
    if not isinstance(own, (Decimal, Fraction)) or not isinstance(foreign, ForeignNumber):
        return MISSING
    sides: list[Any] = [_native(side) if side is foreign else side for side in (left, right)]
    apply = getattr(operator, f"__{name}__")
    if name in COMPARISONS:
        return apply(*sides)
    if any(isinstance(side, Fraction) for side in sides):
        return apply(*map(Fraction, sides))
    with decimal.localcontext(_EVERY_DIGIT if name in _UNROUNDED else None):
        return apply(*sides)


class ForeignNumber(Proxy):
    __slots__ = ()
    _koine_mix = staticmethod(mix)

    @look_up
    def __hash__(self) -> int:
        number = _native(self)
        return hash(number) if number == number else id(self)

    def as_integer_ratio(self) -> tuple[int, int]:
        return _native(self).as_integer_ratio()


def _mixing(name: str, reflected: bool) -> Callable[[ForeignNumber, object], object]:
    special = f"__r{name}__" if reflected else f"__{name}__"

    def method(self: ForeignNumber, other: object) -> object:
        result = mix(name, other, self) if reflected else mix(name, self, other)
        return getattr(super(ForeignNumber, self), special)(other) if result is MISSING else result

    return look_up(method) if name == "eq" else method


for _name in (*_MIXING, *(COMPARISONS.keys() - {"ne"})):
    setattr(ForeignNumber, f"__{_name}__", _mixing(_name, reflected=False))
for _name in _MIXING:
    setattr(ForeignNumber, f"__r{_name}__", _mixing(_name, reflected=True))
