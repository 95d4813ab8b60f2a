"""The locale and the standard streams, as the stock interpreter sets them up."""

import _locale
import codecs
import os
import sys
from contextlib import suppress

from .command_line import Command, Declined

_COERCED = ("C.UTF-8", "C.utf8", "UTF-8")


def _set_locale(category: int, *names: str) -> str:
    """Takes the first that exists."""
    for name in names:
        with suppress(_locale.Error):  # type: ignore[attr-defined]
            return _locale.setlocale(category, name)
    return _locale.setlocale(category, "C")


class Encodings:
    def __init__(self, command: Command) -> None:
        before = _locale.setlocale(_locale.LC_CTYPE)
        self._locale = _set_locale(_locale.LC_CTYPE, "")
        is_plain = self._locale in ("C", "POSIX")
        self._coerces = is_plain and not os.environ.get("LC_ALL")
        if self._coerces:
            self._locale = _set_locale(_locale.LC_CTYPE, *_COERCED)
        codeset = _locale.nl_langinfo(_locale.CODESET)
        _locale.setlocale(_locale.LC_CTYPE, before)

        asked = command.option("utf8")
        if asked not in (True, "1", "0") and (asked or "utf8" in command.options):
            raise Declined(f"{asked!r} is no setting of the UTF-8 mode")
        self.utf8_mode = asked != "0" if asked else is_plain
        if not self.utf8_mode and codeset != "UTF-8":
            raise Declined(f"the locale's encoding is {codeset}, and the template's is UTF-8")

        encoding, _, errors = command.variable("PYTHONIOENCODING").partition(":")
        is_lenient = not encoding and (self.utf8_mode or self._locale in _COERCED)
        self._errors = errors or ("surrogateescape" if is_lenient else "strict")
        try:
            self._encoding = codecs.lookup(encoding or "utf-8").name
        except LookupError:
            raise Declined(f"PYTHONIOENCODING names no encoding: {encoding}") from None

    def activate(self, is_buffered: bool) -> None:
        _locale.setlocale(_locale.LC_ALL, "C")
        if self._coerces and self._locale in _COERCED:
            os.environ["LC_CTYPE"] = self._locale
            _set_locale(_locale.LC_ALL, "")
        _locale.setlocale(_locale.LC_CTYPE, self._locale)
        for descriptor, name in enumerate(("stdin", "stdout", "stderr")):
            is_raw = descriptor > 0 and not is_buffered
            buffer = open(descriptor, "wb" if descriptor else "rb", 0 if is_raw else -1, closefd=False)  # noqa: SIM115
            getattr(buffer, "raw", buffer).name = f"<{name}>"  # type: ignore[misc]
            # In place, since a preloaded library may hold the stream.
            vars(sys)[f"__{name}__"].__init__(
                buffer,
                encoding=self._encoding,
                errors="backslashreplace" if name == "stderr" else self._errors,
                newline="\n",
                line_buffering=is_buffered and (name == "stderr" or buffer.isatty()),
                write_through=not is_buffered,
            )
