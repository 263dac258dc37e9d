"""Single members of a zip archive on a web server."""

import io
import re
import shutil
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, Any

from tabench import RemoteFile, atomic_path, cache_dir, http_get

MAX_MEMBER_BYTES = 256 << 20
_BLOCK = 1 << 16


@dataclass(frozen=True)
class ArchiveMember(RemoteFile):
    """A file in the archive at `url`, whose mirror path ends in CITY/FOLDER/NAME."""

    def download(self, target: Path) -> None:
        """Fetch just this member. If the server ignores ranges, fetch the archive and keep it."""
        kept = cache_dir() / "data" / PurePosixPath(self.mirror_path).parts[0] / "archive.zip"
        if not kept.exists():
            if size := _size_by_range(self.url):
                with io.BufferedReader(_RangeReader(self.url, size), _BLOCK) as stream:
                    return self._extract(stream, target)
            with atomic_path(kept) as draft:
                super().download(draft)
        try:
            with kept.open("rb") as whole:
                return self._extract(whole, target)
        except OSError:
            kept.unlink(missing_ok=True)  # The next attempt must not meet the same bytes.
            raise

    def _extract(self, stream: IO[bytes], target: Path) -> None:
        try:
            with zipfile.ZipFile(stream) as archive:
                members = [member for member in archive.infolist() if self._could_be(member)]
                for member in members:
                    with archive.open(member) as source, target.open("wb") as copy:
                        shutil.copyfileobj(source, copy, 1 << 24)
                    if self.matches(target):
                        return
        except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
            raise OSError(f"the archive cannot be read ({error})") from None
        raise FileNotFoundError(
            "the archive's copy of it does not match the checksum"
            if members
            else "the archive has no such member"
        )

    def _could_be(self, member: zipfile.ZipInfo) -> bool:
        """Match by file name and city alone, since copies of the data differ in their folders."""
        *_, city, _, name = self.mirror_path.split("/")
        folder, _, found = member.filename.rpartition("/")
        return (
            found.casefold() == name.casefold()
            and _letters(city) in _letters(folder)
            and member.file_size <= MAX_MEMBER_BYTES
        )


def _letters(text: str) -> str:
    return re.sub("[^a-z]", "", text.casefold())


def _range(first: int, last: int) -> dict[str, str]:
    return {"Range": f"bytes={first}-{last}", "Accept-Encoding": "identity"}


def _size_by_range(url: str) -> int | None:
    """Return the size of the file, or None if the server does not serve parts of it."""
    with http_get(url, _range(0, 0)) as response:
        size = response.headers.get("Content-Range", "").rpartition("/")[2]
        return int(size) if response.status_code == 206 and size.isdecimal() else None


class _RangeReader(io.RawIOBase):
    """A remote file. Each read follows the redirects anew, since signed addresses soon expire."""

    def __init__(self, url: str, size: int) -> None:
        self._url, self._size, self._place = url, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._place = max(0, offset + (0, self._place, self._size)[whence])
        return self._place

    def readinto(self, buffer: Any) -> int:
        count = min(len(buffer), self._size - self._place)
        if count <= 0:
            return 0
        first, last = self._place, self._place + count - 1
        with http_get(self._url, _range(first, last)) as response:
            asked = response.headers.get("Content-Range") == f"bytes {first}-{last}/{self._size}"
            data = response.content if asked else b""
        if len(data) != count:
            raise OSError("the server did not send the part that was asked for")
        buffer[:count] = data
        self._place += count
        return count
