"""Keys and members of Python's objects, as `Access` in kobject/kobject.h defines them."""

from collections.abc import Iterable, Mapping
from types import GeneratorType, MemberDescriptorType
from typing import Any

from . import EITHER, ITEM, MEMBER, MISSING

_CONTAINERS = (list, tuple, dict)
_LONGEST_INDEX = 18


def _as_number(key: object) -> int | None:
    """The integer that a string of digits spells."""
    if isinstance(key, str) and key.isascii() and key.isdigit() and len(key) <= _LONGEST_INDEX:
        return int(key) if key == "0" or key[0] != "0" else None
    return None


def _as_index(key: object, access: int) -> int | None:
    if access == MEMBER:
        return None
    if type(key) is int:
        return key if key >= 0 or access == ITEM else None
    return _as_number(key) if access == EITHER else None


def _present_key(mapping: Mapping[Any, Any], key: object, access: int) -> Any:
    if access == MEMBER:
        return MISSING
    if key in mapping:
        return key
    number = _as_number(key) if access == EITHER else None
    return number if number is not None and number in mapping else MISSING


def _member(target: object, name: object) -> Any:
    """Of a list or map, only what a subclass adds or overrides."""
    if not isinstance(name, str) or type(target) in _CONTAINERS:
        return MISSING
    if isinstance(target, _CONTAINERS):
        owner = next((base for base in type(target).__mro__ if name in vars(base)), None)
        if owner in (*_CONTAINERS, object):
            return MISSING
    return getattr(target, name, MISSING)


def _has_member(target: object, name: object) -> bool:
    """Spares a property's getter, which may be slow or raise."""
    if isinstance(name, str) and isinstance(getattr(type(target), name, None), property):
        return True
    return _member(target, name) is not MISSING


def _subscript_key(target: object, key: object, access: int) -> object:
    """Digits mean a number to a sequence, and to a mapping that holds that number."""
    number = _as_number(key) if access == EITHER else None
    if number is None:
        return key
    if hasattr(type(target), "keys") and hasattr(target, "__contains__"):
        return number if key not in target and number in target else key
    return number


def _is_type_argument(target: object, key: object, access: int) -> bool:
    """As in `list[int]`. A generic class takes any string, so that stays the name of a member."""
    is_generic = isinstance(target, type) and hasattr(target, "__class_getitem__")
    return is_generic and access == ITEM and not isinstance(key, str)


def get_subscript(target: Any, key: object, access: int = EITHER) -> Any:
    if not hasattr(type(target), "__getitem__") and not _is_type_argument(target, key, access):
        return MISSING
    try:
        key = _subscript_key(target, key, access)
        if access == EITHER and isinstance(target, Mapping) and key not in target:
            return MISSING
        return target[key]
    except LookupError:
        return MISSING
    except (TypeError, ValueError):
        # A name that is no subscript of this object may still be a member.
        if isinstance(key, str):
            return MISSING
        raise


def get(target: Any, key: object, access: int) -> Any:
    if isinstance(target, dict):
        if access == ITEM and type(target) is not dict:
            return get_subscript(target, key, access)
        if (present := _present_key(target, key, access)) is not MISSING:
            # Another thread may have taken it meanwhile.
            return target.get(present, MISSING) if type(target) is dict else target[present]
    elif isinstance(target, (list, tuple)):
        if (index := _as_index(key, access)) is not None:
            return target[index] if -len(target) <= index < len(target) else MISSING
        if access == ITEM and (isinstance(key, slice) or type(target) not in _CONTAINERS):
            return get_subscript(target, key, access)
    else:
        found = MISSING if access == MEMBER else get_subscript(target, key, access)
        return _member(target, key) if found is MISSING else found
    return MISSING if access == ITEM else _member(target, key)


def has(target: Any, key: object, access: int) -> bool:
    if isinstance(target, dict):
        if _present_key(target, key, access) is not MISSING:
            return True
    elif isinstance(target, (list, tuple)):
        if (index := _as_index(key, access)) is not None:
            return -len(target) <= index < len(target)
    else:
        return _has_member(target, key) or (access != MEMBER and get_subscript(target, key, access) is not MISSING)
    return access != ITEM and _has_member(target, key)


def _means_member(target: Any, key: object, access: int, subscript_method: str) -> bool:
    """Whether a write or a deletion goes to an attribute."""
    if not isinstance(key, str):
        return False
    if access == MEMBER:
        return True
    if isinstance(target, dict):
        if access == ITEM or key in target:
            return False
        return key in getattr(target, "__dict__", ()) or isinstance(getattr(type(target), key, None), property)
    if isinstance(target, (list, tuple)):
        return _as_index(key, access) is None
    return not hasattr(type(target), subscript_method) or (access == EITHER and _has_member(target, key))


def put(target: Any, key: Any, value: object, access: int) -> None:
    if _means_member(target, key, access, "__setitem__"):
        setattr(target, key, value)
    elif isinstance(target, list) and not isinstance(key, slice):
        index = _as_index(key, access)
        if index is None:
            raise IndexError(f"{key!r} is no index of a list")
        if index == len(target):
            target.append(value)
        else:
            target[index] = value
    else:
        target[_subscript_key(target, key, access)] = value


def remove(target: Any, key: Any, access: int) -> bool:
    if not has(target, key, access):
        return False
    if _means_member(target, key, access, "__delitem__"):
        delattr(target, key)
    elif type(target) is dict:
        return target.pop(_subscript_key(target, key, access), MISSING) is not MISSING
    else:
        del target[_subscript_key(target, key, access)]
    return True


def members(target: object) -> list[str]:
    names = (name for name in dir(target) if isinstance(name, str) and not name.startswith("_"))
    if isinstance(target, _CONTAINERS):
        return [name for name in names if _has_member(target, name)]
    return list(names)


def keys(target: object) -> Iterable[object]:
    if isinstance(target, dict):
        return target
    return range(len(target)) if isinstance(target, (list, tuple)) else members(target)


def entries(target: object) -> dict[Any, Any]:
    """A snapshot of a map, or of an object's public data."""
    if isinstance(target, dict):
        return dict(target)
    data = dict(getattr(target, "__dict__", ()))
    for base in reversed(type(target).__mro__):
        for name, slot in vars(base).items():
            if isinstance(slot, MemberDescriptorType) and hasattr(target, name):
                data[name] = getattr(target, name)
    return {name: value for name, value in data.items() if isinstance(name, str) and not name.startswith("_")}


def splice(target: list[Any], start: int, stop: int, items: list[Any]) -> None:
    """Edits a subclass of list through the methods that it is likely to override."""
    if start == len(target) and len(items) == 1:
        target.append(items[0])
    else:
        target[start:stop] = items


def close(iterator: object) -> None:
    """Leaves alone a file or a cursor, which a loop that ends early does not close in Python either."""
    if isinstance(iterator, GeneratorType):
        iterator.close()
    elif (abandon := getattr(type(iterator), "_koine_abandon", None)) is not None:
        abandon(iterator)
