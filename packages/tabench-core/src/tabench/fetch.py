"""Pinned files: downloaded once, checked on every use, and kept in the cache."""

import hashlib
import logging
import os
import re
import shutil
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING
from urllib.parse import quote, urlsplit

from tabench.cache import atomic_path, cache_dir
from tabench.errors import InputError, UnavailableError

if TYPE_CHECKING:
    from requests import Response

TIMEOUT = 20.0  # Seconds to connect, and seconds of silence during a transfer.
PAUSES = (0.5, 2.0)  # Seconds before each further attempt.
MAX_BYTES = 4 << 30
_QUIET_SECONDS = 1.0  # A download that ends sooner shows no progress bar.

_log = logging.getLogger("tabench")
_offline: ContextVar[str | None] = ContextVar("offline", default=None)


class _Unavailable(OSError):
    """A failure that another attempt would repeat."""


class _Mismatch(OSError):
    """What arrived is not the pinned file."""


@dataclass(frozen=True)
class RemoteFile:
    """A file whose content is known in advance."""

    url: str  # Pinned to a commit or a version.
    mirror_path: str  # Its place in a mirror and in the cache, such as "tntp/Anaheim/README.md".
    checksum: str  # "sha256:HEX", or "git-blob:HEX" for the id that git gives the content.

    def __post_init__(self) -> None:
        if not re.fullmatch(r"sha256:[0-9a-f]{64}|git-blob:[0-9a-f]{40}", self.checksum):
            raise ValueError(f"checksum {self.checksum!r} is not sha256:HEX or git-blob:HEX")
        place = PurePosixPath(self.mirror_path)
        if place.is_absolute() or ".." in place.parts or not place.name:
            raise ValueError(f"mirror_path {self.mirror_path!r} must name a file inside the mirror")

    @property
    def path(self) -> Path:
        """Where the file is kept, whether or not it is there yet."""
        return cache_dir() / "data" / self.mirror_path

    def matches(self, path: Path) -> bool:
        """Return whether `path` holds exactly this file."""
        kind, _, expected = self.checksum.partition(":")
        try:
            with path.open("rb") as stream:
                if kind == "sha256":
                    digest = hashlib.sha256()
                else:
                    digest = hashlib.sha1(b"blob %d\0" % path.stat().st_size)
                return hashlib.file_digest(stream, lambda: digest).hexdigest() == expected
        except OSError:
            return False

    def download(self, target: Path) -> None:
        """Write the file from its origin, or raise `OSError`.

        Override this for a file that is not a whole URL, such as one member of an archive.
        After `FileNotFoundError` there is no further attempt.
        """
        _download(self.url, target, self.path.name)


def fetch_files(files: Sequence[RemoteFile], *, notice: str | None = None) -> list[Path]:
    """Return each file's place in the cache, fetching those that are absent or damaged.

    `notice`, such as a citation and terms of use, is logged if anything was fetched.
    """
    needed = [file for file in files if not file.matches(file.path)]
    for done, file in enumerate(needed):
        try:
            _fetch(file)
        except OSError as error:
            raise _explain(error, needed[done:]) from error
        if notice and done == 0:
            _log.info("%s", notice)
    return [file.path for file in files]


@contextmanager
def offline(reason: str = "downloads are off") -> Iterator[None]:
    """Download nothing in this block. The cache, and a mirror that is a folder, still serve."""
    token = _offline.set(reason)
    try:
        yield
    finally:
        _offline.reset(token)


def _fetch(file: RemoteFile) -> None:
    from filelock import FileLock

    path = file.path
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_name(f".{path.name}.lock")):
        if file.matches(path):  # Another process fetched it while this one waited.
            return
        if path.exists():
            _log.warning("%s does not match its checksum. Fetching it again.", path)
        for pause in (*PAUSES, None):
            try:
                with atomic_path(path) as draft:
                    _transfer(file, draft)
                return
            except OSError as error:
                lasting = isinstance(error, _Unavailable | FileNotFoundError)
                if pause is None or lasting or not _is_remote():
                    raise
                time.sleep(pause)


def _transfer(file: RemoteFile, draft: Path) -> None:
    mirror = _mirror()
    if _is_remote() and _offline.get():
        raise _Unavailable(f"it is not in the cache, and {_offline.get()}")
    if not mirror:
        file.download(draft)
    elif _is_remote():
        _download(f"{mirror.rstrip('/')}/{quote(file.mirror_path)}", draft, file.path.name)
    else:
        source = Path(mirror).expanduser() / file.mirror_path
        if not source.is_file():
            raise _Unavailable(f"there is no file {source}")
        shutil.copyfile(source, draft)
    if not file.matches(draft):
        raise _Mismatch(f"what arrived does not match the checksum {file.checksum}")


def _mirror() -> str:
    return os.environ.get("TABENCH_MIRROR", "").strip()


def _is_remote() -> bool:
    return not _mirror() or urlsplit(_mirror()).scheme in ("http", "https")


def _download(url: str, target: Path, label: str) -> None:
    with http_get(url) as response:
        length = response.headers.get("Content-Length", "")
        size = int(length) if length.isdecimal() else None
        _save(response.iter_content(1 << 16), target, label, size)


@contextmanager
def http_get(url: str, headers: Mapping[str, str] | None = None) -> Iterator["Response"]:
    """Stream a response, for `RemoteFile.download`. Failures become the `OSError` it must raise."""
    import requests

    # The library's own messages repeat the URL, which may hold a mirror's password.
    try:
        with requests.get(url, headers=headers, stream=True, timeout=TIMEOUT) as response:
            status = response.status_code
            if status not in (200, 206):
                passing = status >= 500 or status in (408, 429)
                failure = OSError if passing else _Unavailable
                raise failure(f"the server answered {status} {response.reason}")
            yield response
    except requests.Timeout:
        raise OSError(f"the server was silent for {TIMEOUT:g} s") from None
    except requests.exceptions.SSLError:
        raise _Unavailable("no secure connection could be made; check the certificates") from None
    except requests.exceptions.ChunkedEncodingError:
        raise OSError("the transfer broke off") from None
    except requests.ConnectionError:
        raise OSError("the server cannot be reached, or stopped answering") from None
    except requests.RequestException as error:
        raise _Unavailable(f"the request failed ({type(error).__name__})") from None


def _save(chunks: Iterable[bytes], target: Path, label: str, size: int | None) -> None:
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    bar = progress.Progress(
        progress.TextColumn("Fetching {task.description}", markup=False),
        progress.BarColumn(),
        progress.DownloadColumn(),
        progress.TimeRemainingColumn(),
        console=console,
        redirect_stdout=False,
    )
    task = bar.add_task(label, total=size)
    show_at = time.monotonic() + _QUIET_SECONDS
    try:
        with target.open("wb") as stream:
            for chunk in chunks:
                bar.advance(task, stream.write(chunk))
                if stream.tell() > MAX_BYTES:
                    raise _Unavailable(f"it is larger than {MAX_BYTES:,} bytes")
                if time.monotonic() >= show_at:
                    bar.start()
    finally:
        if bar.live.is_started:
            bar.stop()


def _explain(error: OSError, needed: Sequence[RemoteFile]) -> InputError:
    first = needed[0]
    if isinstance(error, PermissionError | NotADirectoryError | FileExistsError):
        return InputError(
            f"cannot store {first.mirror_path} in the cache: {error}.",
            remedy="Set TABENCH_CACHE to a folder that you can write to.",
        )
    source = "TABENCH_MIRROR" if _mirror() else urlsplit(first.url).hostname
    steps = ["Download these by other means, and they will be used:"]
    for file in needed:
        damaged = " (the file there now has the wrong checksum)" if file.path.exists() else ""
        steps += [f"  {file.url}", f"    put it at {file.path}{damaged}"]
    steps.append(
        "Or unset TABENCH_MIRROR to fetch from the origin."
        if _mirror()
        else "Or set TABENCH_MIRROR to a folder or URL that holds them."
    )
    return (InputError if isinstance(error, _Mismatch) else UnavailableError)(
        f"cannot fetch {first.mirror_path} from {source}: {error}.", remedy="\n  ".join(steps)
    )
