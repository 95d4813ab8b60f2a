"""Sends what matplotlib and IPython would show to `koine.display`."""

import io
from functools import wraps
from typing import Any

from . import show
from .koine_module import display

#: The figure that `show` closed last, if any.
last_shown: list[Any] = []


def _png_of(figure: Any) -> bytes:
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi="figure", bbox_inches="tight")
    return picture.getvalue()


def adapt_figure(module: Any) -> None:
    module.Figure._repr_png_ = _png_of


def adapt_matplotlib(matplotlib: Any) -> None:
    if matplotlib.rcParams._get("backend") is matplotlib.rcsetup._auto_backend_sentinel:
        matplotlib.rcParams["backend"] = f"module://{__package__}.matplotlib_backend"


def adapt_pyplot(pyplot: Any) -> None:
    """A script that was written for Agg, whose `show` closes nothing, may save afterwards."""
    save_current = pyplot.savefig

    @wraps(save_current)
    def savefig(*arguments: Any, **options: Any) -> None:
        save = last_shown[0].savefig if last_shown and not pyplot.get_fignums() else save_current
        save(*arguments, **options)

    pyplot.savefig = savefig


class _Bundle:
    def __init__(self, data: object) -> None:
        self._data = data

    def _repr_mimebundle_(self) -> object:
        return self._data

    def __repr__(self) -> str:
        return ""


def adapt_ipython(module: Any) -> None:
    """A script that has started a real shell keeps that one's displays."""
    stock_display, stock_publish = module.display, module.publish_display_data

    def has_shell() -> bool:
        return bool(__import__("IPython").InteractiveShell.initialized())

    @wraps(stock_display)
    def display_each(*values: object, **options: Any) -> Any:
        if has_shell():
            return stock_display(*values, **options)
        display(*(map(_Bundle, values) if options.get("raw") else values))
        name = options.get("display_id")
        return module.DisplayHandle(None if name is True else name) if name else None

    @wraps(stock_publish)
    def publish(data: object, *rest: object, **options: object) -> None:
        if has_shell():
            stock_publish(data, *rest, **options)
        else:
            show(_Bundle(data))

    module.display, module.publish_display_data = display_each, publish
