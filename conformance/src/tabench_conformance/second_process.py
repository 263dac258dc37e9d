"""A process that builds scenarios again, with another order in its sets of strings."""

import multiprocessing
import os
from functools import cache
from multiprocessing.connection import Connection
from unittest.mock import patch

import tabench


def hash_elsewhere(spec: str) -> str:
    """Return the hash of a named scenario, as another process builds it."""
    pipe = _started()
    try:
        pipe.send(spec)
        answer: str = pipe.recv()
    except (EOFError, OSError):
        _started.cache_clear()
        raise RuntimeError("it built in one process, but ended another.") from None
    return answer


@cache
def _started() -> Connection:
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    seed = "2" if os.environ.get("PYTHONHASHSEED") == "1" else "1"
    with theirs, patch.dict(os.environ, PYTHONHASHSEED=seed):
        context.Process(target=_serve, args=(theirs,), daemon=True).start()
    return ours


def _serve(pipe: Connection) -> None:
    tabench.installed("scenarios")  # First, since it shields libraries from damaged metadata.
    with tabench.offline():  # The first process has fetched whatever it was allowed to.
        while True:
            pipe.send(tabench.load_scenario(pipe.recv()).hash)
