"""A client for the Koine daemon: `connect` gives a blocking one, and `connect_async` one for asyncio."""

from .aio import AsyncClient, AsyncJob, AsyncProxy, AsyncWorkspace, connect_async
from .batch import Batch
from .blocking import Client, Job, Pending, Workspace, connect
from .errors import (
    Cancelled,
    ConnectionFailed,
    ConnectionLost,
    Exited,
    Frame,
    InvalidRequest,
    KoineError,
    NotAllowed,
    NotConvertible,
    NotFound,
    PastLimit,
    PatchTestFailed,
    ScriptError,
    StoreUnavailable,
    TimedOut,
    WorkspaceEnded,
)
from .places import at
from .proxy import Proxy
from .subscriptions import Mirror, Subscription
from .values import PreciseTime

__all__ = [
    "AsyncClient",
    "AsyncJob",
    "AsyncProxy",
    "AsyncWorkspace",
    "Batch",
    "Cancelled",
    "Client",
    "ConnectionFailed",
    "ConnectionLost",
    "Exited",
    "Frame",
    "InvalidRequest",
    "Job",
    "KoineError",
    "Mirror",
    "NotAllowed",
    "NotConvertible",
    "NotFound",
    "PastLimit",
    "PatchTestFailed",
    "Pending",
    "PreciseTime",
    "Proxy",
    "ScriptError",
    "StoreUnavailable",
    "Subscription",
    "TimedOut",
    "Workspace",
    "WorkspaceEnded",
    "at",
    "connect",
    "connect_async",
]
