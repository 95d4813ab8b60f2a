"""The asyncio loop that all workspaces share. It starts at first use, and any thread may schedule work on it."""

import asyncio
import os
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from contextvars import Context, ContextVar, copy_context
from functools import partial
from heapq import heappush
from typing import Any
from weakref import WeakSet, ref

from . import (
    Stopped,
    call_unstoppable,
    current_activity,
    is_past_grace,
    is_stopped,
    run_on_loop,
    start_loop_thread,
    take_stopped_work,
    work_of,
    workspace_activity,
)
from .threads import log_exception

_SWEEP_SECONDS = 0.02

_activity: ContextVar[object] = ContextVar("koine.activity")
_Base: Any = asyncio.SelectorEventLoop
_Handle: Any = asyncio.Handle
_stock_run = _Handle._run


def _owned(context: Context | None) -> Context:
    """The context for a new callback or task, which then runs for the current Activity."""
    if context is None:
        context = copy_context()
    elif _activity in context:
        return context
    with suppress(RuntimeError):  # A context that is running cannot be entered again.
        context.run(_activity.set, current_activity())
    return context


def _activity_of(task: asyncio.Task[Any]) -> object:
    return task.get_context().get(_activity) or current_activity()


def _enrol(item: object, activity: object) -> None:
    """Notes a task, timer or server under its Activity while it lives, so that a stop need look at no other's."""
    work = work_of(activity)
    work[id(item)] = ref(item, partial(work.pop, id(item))), activity


def _is_plumbing(callback: object) -> bool:
    """Whether others may depend on this callback, as they do on asyncio's own."""
    function = callback.func if isinstance(callback, partial) else callback
    module = getattr(function, "__module__", None) or type(getattr(function, "__self__", None)).__module__
    return module.startswith(("asyncio.", "_asyncio", "concurrent.", "_koine."))


def _task_of(callback: object) -> asyncio.Task[Any] | None:
    """The task of which this callback is a step."""
    owner = getattr(callback, "__self__", None)
    return owner if isinstance(owner, asyncio.Task) else None


def _run_handle(handle: Any) -> None:
    loop, callback = handle._loop, handle._callback
    if not isinstance(loop, SharedLoop):
        return _stock_run(handle)  # type: ignore[no-any-return]
    activity = handle._context.get(_activity) or current_activity()
    is_step = _task_of(callback) is not None
    if not is_step and is_stopped(activity):
        if _is_plumbing(callback):
            activity = current_activity()
        elif isinstance(handle, asyncio.TimerHandle) or is_past_grace(activity):
            return handle.cancel()  # type: ignore[no-any-return]
    try:
        run_on_loop(activity, handle._context.run, (callback, *handle._args))
    except BaseException as error:
        # A task keeps its exception for whoever awaits it.
        if not is_step:
            loop.call_exception_handler({"message": f"in the asyncio callback {callback!r}", "exception": error})
    if is_step and is_stopped(activity):
        loop.sweep_soon()


class SharedLoop(_Base):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self._cancelled: set[asyncio.Task[Any]] = set()
        self._sweep_is_due = False
        # asyncio's own list misses the tasks that other threads made.
        self._tasks: WeakSet[asyncio.Task[Any]] = WeakSet()
        # A stop in the middle of one of these would lose a wake-up that another workspace waits for.
        self.call_soon = self.call_soon_threadsafe = partial(call_unstoppable, self._schedule)
        self.call_at = partial(call_unstoppable, self._schedule_at)

    def _schedule(self, callback: Callable[..., object], *arguments: object, context: Context | None = None) -> Any:
        handle = asyncio.Handle(callback, arguments, self, _owned(context))
        if task := _task_of(callback):
            self._adopt(task)
        self._ready.append(handle)
        if threading.get_ident() != self._thread_id:
            self._write_to_self()
        return handle

    def _schedule_at(
        self, when: float, callback: Callable[..., object], *arguments: object, context: Context | None = None
    ) -> Any:
        timer: Any = asyncio.TimerHandle(float(when), callback, arguments, self, _owned(context))
        if threading.get_ident() == self._thread_id:
            self._add_timer(timer)
        else:
            self.call_soon(self._add_timer, timer)
        return timer

    def _add_timer(self, timer: Any) -> None:
        if not timer.cancelled():
            heappush(self._scheduled, timer)
            timer._scheduled = True
            if _activity in timer._context and not _is_plumbing(timer._callback):
                _enrol(timer, timer._context[_activity])

    def _adopt(self, task: asyncio.Task[Any]) -> None:
        if task not in self._tasks:
            self._tasks.add(task)
            _enrol(task, _activity_of(task))

    def create_task(self, coroutine: Any, *, context: Context | None = None, **options: Any) -> Any:
        task = super().create_task(coroutine, context=_owned(context), **options)
        if not task.done():  # An eager one has scheduled no step.
            call_unstoppable(self._adopt, task)
        return task

    def pending_tasks(self) -> dict[asyncio.Task[Any], object]:
        """Each with its Activity."""
        return {task: _activity_of(task) for task in self._tasks if not task.done()}

    def _start_serving(self, factory: object, listener: object, tls: object, server: Any, *settings: object) -> None:
        _enrol(server, workspace_activity(current_activity()))
        super()._start_serving(factory, listener, tls, server, *settings)

    def run_until_complete(self, awaitable: Any) -> Any:
        """The loop is always running, so this only waits."""
        if asyncio._get_running_loop() is self:
            raise RuntimeError("This event loop is already running")
        future = asyncio.ensure_future(awaitable, loop=self)
        done: Future[object] = Future()
        self.call_soon(future.add_done_callback, done.set_result)
        done.result()
        return future.result()

    def run_forever(self) -> None:
        self.run_until_complete(self.create_future())

    def stop(self) -> None:
        """Leaves it running for the other workspaces."""

    def close(self) -> None:
        """Leaves it open for the other workspaces."""

    async def shutdown_asyncgens(self) -> None:
        """Leaves the other workspaces' generators alone."""

    async def shutdown_default_executor(self, timeout: float | None = None) -> None:
        """Leaves it for the other workspaces."""

    def default_exception_handler(self, context: dict[str, Any]) -> None:
        if not isinstance(context.get("exception"), Stopped):
            log_exception(context["message"], context.get("exception"))

    def turn(self, alert: int) -> None:
        """Never returns. `alert` becomes readable when some Activity has been stopped."""
        self.add_reader(alert, self._on_alert, alert)
        super().run_forever()

    def _on_alert(self, alert: int) -> None:
        os.eventfd_read(alert)
        self._sweep()

    def sweep_soon(self) -> None:
        if not self._sweep_is_due:
            self._sweep_is_due = True
            self.call_later(_SWEEP_SECONDS, self._sweep_again, context=Context())

    def _sweep_again(self) -> None:
        self._sweep_is_due = False
        self._sweep()

    def _sweep(self) -> None:
        """Cancels the tasks of stopped Activities: once, so that they can clean up, and again past the grace."""
        self._cancelled = {task for task in self._cancelled if not task.done()}
        for task in self._cancelled:
            if is_past_grace(_activity_of(task)):
                task.cancel()
        for work in take_stopped_work():
            for reference, _ in work.copy().values():
                match reference():
                    case asyncio.Server() as server:
                        server.close()
                    case asyncio.TimerHandle() as timer:
                        timer.cancel()
                    case task if task is not None and task.cancel():
                        self._cancelled.add(task)
        if self._cancelled:
            self.sweep_soon()


_shared: SharedLoop | None = None
_starting = threading.Lock()


def _start() -> SharedLoop:
    global _shared
    with _starting:
        if _shared is None:
            loop = Context().run(SharedLoop)
            _Handle._run = _run_handle
            start_loop_thread(loop.turn)
            _shared = loop
        return _shared


def shared_loop() -> Any:
    return _shared or call_unstoppable(_start)
