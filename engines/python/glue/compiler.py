"""Compiles a script so that its last expression gives the result."""

import _ast
from types import CodeType
from typing import Any

# As `codeop` uses them.
_DONT_IMPLY_DEDENT = 0x200
_ALLOW_INCOMPLETE_INPUT = 0x4000


def _compile(source: Any, filename: str, mode: str, flags: int = 0) -> Any:
    return compile(source, filename, mode, flags | _ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)


def _is_incomplete(code: str) -> bool:
    try:
        _compile(code + "\n", "<evaluate>", "exec", _ast.PyCF_ONLY_AST | _DONT_IMPLY_DEDENT | _ALLOW_INCOMPLETE_INPUT)
    except SyntaxError as error:
        return type(error).__name__ == "_IncompleteInputError"
    return True


def _parse(code: str, filename: str) -> Any:
    try:
        return _compile(code, filename, "exec", _ast.PyCF_ONLY_AST)
    except SyntaxError as error:
        vars(error)["_koine_incomplete"] = _is_incomplete(code)
        raise


def compile_source(code: str, filename: str) -> tuple[CodeType | None, CodeType | None, bool]:
    """The statements, the last expression, and whether the top level deletes a name."""
    filename = filename or "<evaluate>"
    tree = _parse(code.removeprefix("\ufeff"), filename)
    deletes = any(
        isinstance(target, _ast.Name) for node in tree.body if isinstance(node, _ast.Delete) for target in node.targets
    )
    last = tree.body.pop().value if tree.body and isinstance(tree.body[-1], _ast.Expr) else None
    statements = _compile(tree, filename, "exec") if tree.body else None
    return statements, last and _compile(_ast.Expression(last), filename, "eval"), deletes
