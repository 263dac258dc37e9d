"""Where downloads, references and compiled code are kept, and how files get there whole."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs


def cache_dir() -> Path:
    """Return `TABENCH_CACHE`, or the user's cache folder."""
    chosen = os.environ.get("TABENCH_CACHE")
    return Path(chosen).expanduser() if chosen else platformdirs.user_cache_path("tabench")


@contextmanager
def atomic_path(target: Path) -> Iterator[Path]:
    """Yield a path to write. It replaces `target` in one step if the block succeeds."""
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{uuid.uuid4().hex}.{target.name}")
    try:
        yield draft
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
