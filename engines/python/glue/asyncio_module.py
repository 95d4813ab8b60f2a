"""Adapts asyncio's functions to the shared loop and to foreign promises."""

import asyncio
from types import ModuleType
from typing import Any

from . import Proxy, is_of_this_workspace
from .loop import SharedLoop, shared_loop

_Loop: Any = asyncio.BaseEventLoop
_stock_create_task = _Loop.create_task


async def _await(promise: Any) -> Any:
    return await promise


def _create_task(loop: Any, coro: Any, **options: Any) -> Any:
    """Another language's `async` function gives a promise where Python's gives a coroutine."""
    return _stock_create_task(loop, _await(coro) if isinstance(coro, Proxy) else coro, **options)


def install(module: ModuleType) -> None:
    """Lets code outside any coroutine reach the shared loop, with `get_event_loop` and `create_task`."""
    events: Any = asyncio.events
    policy = events._get_event_loop_policy()
    policy.get_event_loop = lambda: policy._local._loop or shared_loop()

    def create_task(coro: Any, **options: Any) -> Any:
        """Schedules a coroutine on the running loop, or with none on the daemon's."""
        return (asyncio._get_running_loop() or shared_loop()).create_task(coro, **options)

    def all_tasks(loop: Any = None) -> set[asyncio.Task[Any]]:
        """The unfinished tasks of a loop. Of the daemon's, only this workspace's."""
        loop = loop or asyncio.get_running_loop()
        if not isinstance(loop, SharedLoop):
            return asyncio.tasks.all_tasks(loop)
        return {task for task, activity in loop.pending_tasks().items() if is_of_this_workspace(activity)}

    _Loop.create_task = _create_task
    vars(module).update(create_task=create_task, all_tasks=all_tasks)
