"""The files that a model's code or factors name, such as trained weights."""

import hashlib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from tabench.hashing import content_hash


class NamedFiles:
    """Their contents as an experiment starts, by a hash of their names, which may be private."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._found: dict[str, tuple[Path, tuple[int, int] | None, str]] = {}
        for text in texts:
            with suppress(OSError, ValueError, RuntimeError):
                path = Path(text).expanduser().absolute()
                if path.suffix != ".py" and path.is_file():
                    stamp = _stamp(path)
                    with path.open("rb") as file:
                        digest = hashlib.file_digest(file, "sha256").hexdigest()
                    self._found[content_hash("file/1", text)[:12]] = path, stamp, digest

    def digests(self) -> dict[str, str]:
        """Return the hash of every file."""
        return {name: digest for name, (_, _, digest) in self._found.items()}

    def inputs(self) -> dict[str, str]:
        """Return the hashes of those that are untouched since. The others are logs and the like."""
        found = sorted(self._found.items())
        return {name: digest for name, (path, stamp, digest) in found if _stamp(path) == stamp}

    def match(self, inputs: Mapping[str, str]) -> bool:
        """Say whether the inputs of an earlier run are still the same."""
        return inputs.items() <= self.digests().items()


def _stamp(path: Path) -> tuple[int, int] | None:
    with suppress(OSError):
        status = path.stat()
        return status.st_size, status.st_mtime_ns
    return None
