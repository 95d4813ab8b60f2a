"""One set of variables for all of a notebook's languages.

The daemon shares functions and classes by their bare names, and leaves each language its own variables. So before a
cell runs, each variable that it or the cell before it names is brought level in the languages that have named it.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from koine_client import AsyncClient, AsyncProxy, InvalidRequest, NotConvertible, NotFound, PastLimit, ScriptError, at
from koine_client.handles import Handle
from koine_client.places import Place, place_of

_IDENTITY_TESTS = {
    "python": "lambda a, b: a is b",
    "js": "(a, b) => a === b",
    "ruby": "->(a, b) { a.equal?(b) }",
    "php": "fn($a, $b) => $a === $b",
}
_REFUSALS = (InvalidRequest, NotConvertible, NotFound, PastLimit, ScriptError)


@dataclass
class _Variable:
    #: The languages that have named it, the latest last.
    users: list[str] = field(default_factory=list)
    #: The language that last changed it.
    origin: str | None = None
    #: What each language had once it was level. A value may read differently abroad, as 1.0 does in JavaScript.
    seen: dict[str, Any] = field(default_factory=dict)


def _handle_of(value: Any) -> Handle | None:
    target = place_of(value).target if isinstance(value, AsyncProxy) else None
    return target if isinstance(target, Handle) else None


def _is_function(value: Any) -> bool:
    return bool((handle := _handle_of(value)) and handle.kind == "function")


def _is_module(value: Any) -> bool:
    return bool((handle := _handle_of(value)) and handle.language == "python" and handle.type == "module")


def _is_own_definition(value: Any, language: str) -> bool:
    handle = _handle_of(value)
    return bool(handle and handle.language == language) and (_is_function(value) or _is_module(value))


class Variables:
    def __init__(self, workspace: AsyncClient, warn: Callable[[str], None]) -> None:
        self._workspace = workspace.options(result="ref", wait=False)
        self._warn = warn
        self._variables: defaultdict[str, _Variable] = defaultdict(_Variable)
        self._languages: list[str] = []
        self._unsettled: set[str] = set()
        self._identity_test: Any = None

    async def prepare(self, language: str, names: set[str]) -> None:
        """Before code in `language` that has these names."""
        if language not in self._languages:
            self._languages.append(language)
        if len(self._languages) > 1:
            declared = {each: await self._declared(each) for each in self._languages}
            for name in sorted(names | self._unsettled):
                owners = [each for each in self._languages if name in declared[each]]
                await self._level(name, owners, [language] if name in names else [])
        self._unsettled = names
        for name in names:
            users = self._variables[name].users
            users[:] = [*(user for user in users if user != language), language]

    async def of_others(self, language: str) -> set[str]:
        """The names that other languages have declared."""
        return {name for other in self._languages if other != language for name in await self._declared(other)}

    async def _declared(self, language: str) -> set[str]:
        return set(await self._workspace.options(result="value").keys(self._workspace.scope(language)))

    def _place(self, language: str, name: str) -> Place:
        return at(self._workspace.scope(language), [name])

    async def _level(self, name: str, owners: list[str], newcomers: list[str]) -> None:
        variable = self._variables[name]
        # Only a cell that names the variable is told.
        warn = self._warn if newcomers else lambda _: None
        latest_first = list(dict.fromkeys([*reversed(variable.users), *owners, *newcomers]))
        if len(latest_first) < 2 or not (owners or variable.seen):
            return
        try:
            held = {owner: await self._workspace.get(self._place(owner, name)) for owner in owners}
            changed = [each for each in latest_first if await self._has_changed(variable, each, held)]
        except _REFUSALS as error:
            return warn(f"the variable {name} cannot be shared: {error}")
        origin = variable.origin = changed[0] if changed else variable.origin
        for language in latest_first:
            if origin and language != origin and (changed or language not in held):
                try:
                    await self._follow(name, origin, language, held)
                except _REFUSALS as error:
                    warn(f"{language} cannot have {origin}'s variable {name}: {error}")
        variable.seen = held

    async def _has_changed(self, variable: _Variable, language: str, held: dict[str, Any]) -> bool:
        if language not in held or language not in variable.seen:
            return language in held or language in variable.seen
        now, before = held[language], variable.seen[language]
        if not (_handle_of(now) and _handle_of(before)):
            return type(now) is not type(before) or (now != before and repr(now) != repr(before))
        if self._identity_test is None:
            judge = next(each for each in _IDENTITY_TESTS if each in self._languages)
            self._identity_test = await self._workspace.evaluate(judge, _IDENTITY_TESTS[judge])
        return not await self._identity_test(now, before)

    async def _follow(self, name: str, origin: str, language: str, held: dict[str, Any]) -> None:
        """Gives `language` what `origin` has, and notes in `held` how that reads there."""
        place = self._place(language, name)
        if language in held:
            # `import os` and `const os = require('os')` must both last.
            is_import = _is_module(held.get(origin)) and not _is_module(held[language])
            if is_import or _is_own_definition(held[language], language):
                return
        elif origin not in held or _is_function(held[origin]) or await self._is_built_in(language, name):
            return
        if origin not in held and language != "ruby":
            await self._workspace.delete(place)
            del held[language]
            return
        async with self._workspace.batch() as batch:
            # The value does not come back over the wire, where it might not fit. Ruby cannot unbind a variable.
            batch.set(place, batch.get(self._place(origin, name)) if origin in held else None)
            given = batch.get(place)
        held[language] = given.result()

    async def _is_built_in(self, language: str, name: str) -> bool:
        """Keywords count too. PHP's variables have names of their own."""
        plain = self._workspace.options(result="value")
        return language != "php" and name in (await plain.request("complete", language=language, code=name))["matches"]
