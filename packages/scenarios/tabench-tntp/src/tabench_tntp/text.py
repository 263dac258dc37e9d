"""What all TNTP files share: `<TAG> value` lines, `~` comments, and rows that may end in `;`."""

import codecs
import re
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tabench import InputError, Table, read_bytes, shown

MAX_UNZIPPED_BYTES = 2 << 30

_TAG = re.compile(rb"[ \t]*<([^<>\n]*)>([^\n]*)")
# The data start at an Origin line, or at two numbers. Titles and headings do neither.
_DATA = re.compile(rb"(?i)[ \t]*+(origin[ \t]*+(\d|\w++[ \t]*+\n)|[+-]?\d[\d.]*+[:,; \t]++[+-]?\d)")


@dataclass(frozen=True)
class TntpFile:
    """A file's bytes, and the tags at its top."""

    path: Path
    data: bytes
    tags: dict[str, tuple[str, int]]  # NAME -> value, line
    start: int  # The offset of the first row of data.

    def error(self, offset: int, cause: str, remedy: str | None = None) -> InputError:
        """Return an error that names the line of a byte."""
        return InputError(cause, remedy=remedy, file=self.path, line=self.line(offset))

    def tag_error(self, tag: str, cause: str, remedy: str | None = None) -> InputError:
        """Return an error that names the line of a tag."""
        return InputError(cause, remedy=remedy, file=self.path, line=self.tags[tag][1])

    def line(self, offset: int) -> int:
        """Return the line of a byte, from 1."""
        return self.data.count(b"\n", 0, offset) + 1

    @property
    def holds_trips(self) -> bool:
        """Whether the data start as a trip table's do."""
        return self.data[self.start : self.start + 200].lstrip()[:6].lower() == b"origin"

    def value(self, tag: str) -> str:
        """Return a tag's value, without a comment or the empty cells that spreadsheets add."""
        return self.tags[tag][0].partition("~")[0].strip(" \t;,")

    def count(self, tag: str) -> int:
        """Return the whole number in a tag that the file must have."""
        if tag not in self.tags:
            hint = " Routes may not pass through nodes below it." if "THRU" in tag else ""
            raise InputError(
                f"the tag <{tag}> is missing.",
                remedy=f"Add it above <END OF METADATA>, with its number.{hint}",
                file=self.path,
                line=self.line(self.start),
            )
        if not re.fullmatch(r"[0-9]{1,18}", self.value(tag)):
            raise self.tag_error(
                tag,
                f"<{tag}> is {shown(self.value(tag))}.",
                "It must be a whole number, 0 or more.",
            )
        return int(self.value(tag))

    def preamble(self) -> list[str]:
        """Return the lines above the data that are not tags: comments, titles and the heading."""
        lines = self.data[: self.start].decode(errors="replace").split("\n")
        return [line for line in lines if line.strip() and not line.lstrip().startswith("<")]

    def table(self, names: Sequence[str], least: int | None = None) -> Table:
        """Return the rows. With `least`, they may all omit the columns after that many."""
        text = self.data[self.start :].decode(errors="replace")
        if "~" in text:
            text = re.sub(r"~.*", "", text)
        cells: list[str] = []
        lines: list[int] = []
        width = len(names)
        for line, row in enumerate(text.replace(";", " ").split("\n"), self.line(self.start)):
            values = row.split()
            if not values:
                continue
            if least and not lines:
                width = min(max(len(values), least), width)
            if len(values) != width:
                # Between tabs, a cell may be empty or hold spaces.
                by_tab = [cell.strip() for cell in row.strip().split("\t")]
                if len(by_tab) != width:
                    raise InputError(
                        f"this row has {len(values)} values where {width} are expected.",
                        remedy=f"Give {', '.join(names[:width])}, with tabs or spaces between. "
                        "If this is the last row, the file may be cut short.",
                        file=self.path,
                        line=line,
                    )
                values = by_tab
            cells += values
            lines.append(line)
        columns = {name: cells[index::width] for index, name in enumerate(names[:width])}
        return Table(self.path, columns, lines)


def open_tntp(path: Path) -> TntpFile:
    """Read a file, or the one file in a zip archive, as far as its first row of data."""
    data = _unzip(path) if path.suffix.lower() == ".zip" else read_bytes(path)
    if b"\0" in data[:4096]:
        raise InputError("this is not UTF-8 text.", remedy="Save it as UTF-8.", file=path, line=1)
    data = data.removeprefix(codecs.BOM_UTF8)
    if not data or data.isspace():
        raise InputError("the file is empty.", file=path)
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    tags: dict[str, tuple[str, int]] = {}
    start = line = 0
    while start < len(data) and not _DATA.match(data, start):
        line += 1
        if tag := _TAG.match(data, start):
            name = " ".join(tag[1].decode(errors="replace").upper().split())
            value = tag[2].decode(errors="replace").strip()
            if tags.setdefault(name, (value, line))[0] != value:
                cause = f"<{name}> differs from the one on line {tags[name][1]}."
                raise InputError(cause, remedy="Keep one of them.", file=path, line=line)
        start = data.find(b"\n", start) + 1 or len(data)
    return TntpFile(path, data, tags, start)


def _unzip(path: Path) -> bytes:
    try:
        with zipfile.ZipFile(path) as archive:
            members = [
                member
                for member in archive.infolist()
                if not member.is_dir() and not Path(member.filename).name.startswith(".")
            ]
            if len(members) != 1 or members[0].file_size > MAX_UNZIPPED_BYTES:
                raise InputError(
                    f"the archive must hold one file, of at most {MAX_UNZIPPED_BYTES:,} bytes.",
                    remedy="Unpack it.",
                    file=path,
                )
            return archive.read(members[0])
    except (zipfile.BadZipFile, zlib.error, OSError, EOFError, RuntimeError) as error:
        raise InputError(f"cannot unpack the archive: {error}.", file=path) from None
