"""The hook through which `--scheduler` finds this plugin."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tabench import hookimpl

if TYPE_CHECKING:
    from tabench import Executor


@hookimpl
def tabench_executor(scheduler: str | None, threads: int) -> Executor | None:
    """Take `tcp://host:port`, `tls://host:port`, `host:port`, or a scheduler file in JSON."""
    protocol, has_protocol, _ = (scheduler or "").partition("://")
    if not scheduler or (has_protocol and protocol not in ("tcp", "tls")):
        return None
    from tabench_dask.executor import DaskExecutor

    return DaskExecutor(scheduler, threads)
