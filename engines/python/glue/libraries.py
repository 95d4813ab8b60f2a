"""Shows live lists and maps as plain ones to the libraries that go by exact type, and would misread them."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial, wraps
from typing import Any

from . import MISSING, Proxy, operate
from .containers import ForeignList, ForeignMap
from .markers import ListWithMembers


def _plain(value: object) -> Any:
    """A copy of one level of a live container. Anything else is left as it is."""
    if isinstance(value, ListWithMembers):
        return list(value)
    if issubclass(type(value), ForeignList):
        return ForeignList.copy(value)  # type: ignore[arg-type]
    return ForeignMap.copy(value) if issubclass(type(value), ForeignMap) else value  # type: ignore[arg-type]


def _plain_or(fallback: Callable[[Any], Any], value: object) -> Any:
    plain = _plain(value)
    return fallback(value) if plain is value else plain


def _json_value(value: Any) -> Any:
    return operate(value, "json_value") if issubclass(type(value), Proxy) else MISSING


def adapt_json(encoder: Any) -> None:
    stock, refuse = encoder.c_make_encoder, encoder.JSONEncoder.default

    # Only where the encoder would give up, so that a script's own `default` still decides.
    @wraps(refuse)
    def default(self: object, o: object) -> Any:
        return refuse(self, o) if (stand_in := _json_value(o)) is MISSING else stand_in

    encoder.JSONEncoder.default = default
    encoder.c_make_encoder = lambda markers, fallback, *rest: stock(markers, partial(_plain_or, fallback), *rest)


def adapt_serializer(module: Any) -> None:
    """These refuse a live container, unless a `default` such as `str` turns it into something else."""

    def offering_plain(stock: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(stock)
        def serialize(*arguments: Any, **options: Any) -> Any:
            if options.get("default"):
                options["default"] = partial(_plain_or, options["default"])
            return stock(*arguments, **options)

        return serialize

    for name in {"dump", "dumps", "pack", "packb"} & vars(module).keys():
        setattr(module, name, offering_plain(getattr(module, name)))


def adapt_pprint(pprint: Any) -> None:
    def showing_plain(stock: Callable[..., Any]) -> Callable[..., Any]:
        return lambda printer, value, *rest: stock(printer, _plain(value), *rest)

    for name in ("_format", "_safe_repr"):
        setattr(pprint.PrettyPrinter, name, showing_plain(getattr(pprint.PrettyPrinter, name)))


def adapt_yaml(representer: Any) -> None:
    stock = representer.BaseRepresenter.represent_data

    def represent_data(dumper: Any, value: object) -> Any:
        plain = _plain(value)
        if plain is value:
            return stock(dumper, value)
        # One copy for each container in a document, so that a repeated one gets its anchor.
        return stock(dumper, dumper.represented_objects.setdefault(("koine", id(value)), (value, plain))[1])

    representer.BaseRepresenter.represent_data = represent_data


def _public_data(value: object) -> object:
    """What pandas writes for an object that it does not know. Its own code for this crashes if `dir` raises."""
    if (stand_in := _json_value(value)) is not MISSING:
        return stand_in
    data = {}
    for name in dir(value):
        with suppress(Exception):
            if not name.startswith("_") and not callable(member := getattr(value, name)):
                data[name] = member
    return data


def adapt_pandas_json(module: Any) -> None:
    stock = module.ujson_dumps

    @wraps(stock)
    def ujson_dumps(*arguments: Any, default_handler: Any = None, **options: Any) -> Any:
        return stock(*arguments, default_handler=partial(_plain_or, default_handler or _public_data), **options)

    module.ujson_dumps = ujson_dumps
