"""Every private part of CPython that the engine uses. They hold for 3.14, which internals.cpp insists on.

The compiler and the loader check those of C:

- `_PyRuntime.main_thread` and `.main_tstate`, whose layout `check_internals` also compares with the library's
- `PyInterpreterState.ceval.gil` and `._gil`, likewise
- `_PyRuntime.preconfig` and `PyInterpreterState.config`
- `_Py_set_eval_breaker_bit`, `_Py_IMMORTAL_INITIAL_REFCNT`, `_PyCFunction_CAST` and `_PyType_Lookup`
- `PyThreadState.async_exc`, `._status`, `.py_recursion_limit` and `.py_recursion_remaining`
- `PyFunctionObject.func_builtins`, the fields of code, exception and traceback objects, and the layout of bytecode
- `PyUnstable_Code_GetExtra` and its family, `PyUnstable_IsImmortal` and `PyUnstable_Type_AssignVersionTag`

`check` looks for those of the standard library.
"""

import os
import sys

_BUILT_IN = {
    "_frozen_importlib": (
        "_load_unlocked",
        "_find_and_load",
        "_find_and_load_unlocked",
        "_gcd_import",
        "_lock_unlock_module",
    ),
    "_posixsubprocess": ("fork_exec",),
    "_signal": ("signal", "getsignal", "set_wakeup_fd", "raise_signal", "pthread_kill"),
    "_thread": ("start_new_thread", "stack_size", "interrupt_main", "_count"),
    "_warnings": ("filters",),
    "atexit": ("_run_exitfuncs",),
    "sys": ("_getframe", "_base_executable", "_stdlib_dir", "_xoptions"),
}
# These are looked for in the source, since to import their modules would slow every start.
_IN_SOURCE = {
    "_py_warnings.py": ("def _processoptions(",),
    "asyncio/base_events.py": ("self._ready =", "self._scheduled =", "self._thread_id ="),
    "asyncio/events.py": (
        "def _run(",
        "self._callback =",
        "self._args =",
        "self._context =",
        "self._loop =",
        "self._scheduled =",
        "def _get_event_loop_policy(",
        "def _get_running_loop(",
        "self._local._loop",
    ),
    "asyncio/selector_events.py": ("def _start_serving(", "def _write_to_self("),
    "codeop.py": ("PyCF_DONT_IMPLY_DEDENT = 0x200", "PyCF_ALLOW_INCOMPLETE_INPUT = 0x4000", "_IncompleteInputError"),
    "concurrent/futures/thread.py": ("class WorkerContext", "def prepare("),
    "importlib/_bootstrap.py": ('"_initializing"', "if sys.modules.get(name) is not module:"),
    "importlib/_bootstrap_external.py": ("def _cache_bytecode(",),
    "inspect.py": ("__validate_parameters__",),
    "json/encoder.py": ("c_make_encoder(",),
    "linecache.py": ("def _register_code(",),
    "logging/__init__.py": ("_startTime = time.time_ns()",),
    "multiprocessing/context.py": ("self._default_context =",),
    "multiprocessing/process.py": ("ORIGINAL_DIR =",),
    "multiprocessing/spawn.py": ("def get_preparation_data(", "init_main_from_path"),
    "pprint.py": ("def _format(", "def _safe_repr("),
    "runpy.py": ("def _run_module_as_main(",),
    "threading.py": (
        "class _DummyThread(",
        "def _shutdown(",
        "def _set_native_id(",
        "self._name =",
        "self._daemonic =",
    ),
}


def _missing() -> list[str]:
    missing = [
        f"{name}.{part}" for name, parts in _BUILT_IN.items() for part in parts if not hasattr(__import__(name), part)
    ]
    for name, parts in _IN_SOURCE.items():
        with open(os.path.join(os.path.dirname(os.__file__), name), "rb") as file:
            source = file.read()
        missing += [f"`{part}` in {name}" for part in parts if part.encode() not in source]
    return missing


def check() -> None:
    if missing := _missing():
        raise ImportError(f"Python {sys.version.split()[0]} lacks what Koine needs: {', '.join(missing)}")
