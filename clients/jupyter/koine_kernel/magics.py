"""IPython's line magics and shell escapes, which notebooks from elsewhere have."""

import ast
import re
import warnings

_ESCAPE = re.compile(r"^([ \t]*)(?:\w[\w, \t]*=[ \t]*)?(%%?[A-Za-z]\w*|!(?!=)).*", re.MULTILINE)
_INLINE = re.compile(r"[ \t]*%matplotlib([ \t]+inline)?\s*(#.*)?")
_INSTEAD = {
    "!": "use subprocess.run to run a command",
    "%matplotlib": "figures are always inline",
    "%cd": "use os.chdir",
    "%env": "use os.environ",
    **dict.fromkeys(("%time", "%timeit"), "use the module timeit"),
    **dict.fromkeys(("%pip", "%conda"), "install packages in the daemon's environment"),
}


class UsageError(ValueError):
    pass


def plain_python(code: str) -> str:
    """Drops `%matplotlib inline`, which is how it always is, and refuses the others. Each line keeps its number."""
    # Only the parser knows such a line from one in a string, or from a line that goes on with the operator %.
    while _ESCAPE.search(code) and (number := _first_wrong_line(code)):
        lines = re.split(r"\r\n?|\n", code)
        if number > len(lines) or not (escape := _ESCAPE.match(lines[number - 1])):
            break
        if not _INLINE.fullmatch(escape[0]):
            raise UsageError(f"line {number}: {_refusal(escape[2], escape[0].strip())}")
        lines[number - 1] = f"{escape[1]}pass"
        code = "\n".join(lines)
    return code


def _first_wrong_line(code: str) -> int | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(code)
    except SyntaxError as error:
        return error.lineno
    return None


def _refusal(magic: str, line: str) -> str:
    if magic.startswith("%%"):
        return f"{magic} is not the cell's first line, where %%js, %%python, %%ruby or %%php chooses its language"
    instead = _INSTEAD.get(magic, "the magics here are %%js, %%python, %%ruby, %%php and %matplotlib inline")
    return f"this is not IPython, and cannot run `{line}`: {instead}"
