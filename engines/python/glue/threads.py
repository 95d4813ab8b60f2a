"""Carries a request into the threads that it starts, so that their output is its own and its stop is theirs."""

import _thread
import sys
from collections.abc import Callable, Mapping
from functools import partial, wraps
from typing import Any

from . import (
    Stopped,
    call_unstoppable,
    current_activity,
    is_isolated,
    is_of_this_workspace,
    is_spared,
    lasting_activity,
    log_warning,
    recursion_limit,
    run_on_thread,
)

# The threads that these start outlive a request and serve the next, as do those of a library that is loading.
_POOLS = ("concurrent.futures.thread", "concurrent.futures.process", "multiprocessing.pool", "multiprocessing.queues")
_LEAST_STACK = 16 << 20


def log_exception(context: str, error: BaseException | None) -> None:
    import traceback

    log_warning("".join((context, "\n", *traceback.format_exception(error))).rstrip() if error else context)


def _log_thread_failure(failure: Any) -> None:
    if not issubclass(failure.exc_type, SystemExit):
        log_exception(f"in the Python thread {getattr(failure.thread, 'name', '')}:", failure.exc_value)


def adapt_threading(threading: Any) -> None:
    from weakref import WeakKeyDictionary

    activities: WeakKeyDictionary[Any, object] = WeakKeyDictionary()
    stock_start = threading.Thread.start

    @wraps(stock_start)
    def start(thread: Any) -> None:
        if thread.ident is None:
            lasts = is_spared() or sys._getframe(1).f_globals.get("__name__") in _POOLS
            activity = activities[thread] = lasting_activity() if lasts else current_activity()
            run, depth = thread.run, recursion_limit()

            def run_for_activity() -> None:
                del thread.run
                recursion_limit(depth)
                run_on_thread(activity, run, ())

            thread.run = run_for_activity
        call_unstoppable(stock_start, thread)

    threading.Thread.start = start
    if is_isolated():
        _pass_over_stops(threading)
    else:
        _pose_as_main(threading, activities)


def _pass_over_stops(threading: Any) -> None:
    """The stock hook is silent for `SystemExit` itself, but not for its subclasses."""
    stock_hook = threading.excepthook

    def report(failure: Any) -> None:
        if not issubclass(failure.exc_type, Stopped):
            stock_hook(failure)

    threading.excepthook = threading.__excepthook__ = report


def _pose_as_main(threading: Any, activities: Mapping[Any, object]) -> None:
    stock_main, stock_enumerate, stock_adopt = (
        threading.main_thread,
        threading.enumerate,
        threading._DummyThread.__init__,
    )

    def adopt(thread: Any) -> None:
        # A workspace's thread is the main one to its scripts, so the threads that it starts are waited for.
        stock_adopt(thread)
        thread._name, thread._daemonic = "MainThread", False

    def main_thread() -> Any:
        current = threading.current_thread()
        return current if isinstance(current, threading._DummyThread) else stock_main()

    def own_threads() -> list[Any]:
        """The living threads of this workspace."""
        started = (thread for thread in stock_enumerate() if thread in activities)
        return [main_thread(), *(thread for thread in started if is_of_this_workspace(activities[thread]))]

    vars(threading).update(main_thread=main_thread, enumerate=own_threads, active_count=lambda: len(own_threads()))
    threading._DummyThread.__init__ = adopt
    threading._DummyThread.is_alive = lambda thread: stock_main().is_alive()
    threading.excepthook = threading.__excepthook__ = _log_thread_failure


def adapt_executor(module: Any) -> None:
    stock_prepare = module.WorkerContext.prepare

    def prepare(initializer: object, arguments: object) -> Any:
        create_context, resolve = stock_prepare(initializer, arguments)

        def resolve_for_activity(function: Callable[..., object], positional: Any, keywords: Any) -> Any:
            return resolve(run_on_thread, (current_activity(), partial(function, **keywords), positional), {})

        return create_context, resolve_for_activity

    module.WorkerContext.prepare = staticmethod(prepare)


def install() -> None:
    stock_start, stock_stack_size = _thread.start_new_thread, _thread.stack_size

    def stack_size(size: int = 0, /) -> int:
        # The setting is the whole process's, and any thread may need room for the other engines.
        return stock_stack_size(size if size > _LEAST_STACK else 0)

    def start_new_thread(function: Callable[..., object], arguments: Any, keywords: Any = None, /) -> int:
        return stock_start(run_on_thread, (current_activity(), partial(function, **keywords or {}), arguments))

    vars(_thread).update(start_new_thread=start_new_thread, start_new=start_new_thread, stack_size=stack_size)
