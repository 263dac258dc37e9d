"""The errors that users see as one message, with no traceback."""

from os import PathLike


class InputError(ValueError):
    """Bad input: what is wrong, where, and what to do about it."""

    def __init__(
        self,
        cause: str,
        *,
        remedy: str | None = None,
        file: str | PathLike[str] | None = None,
        line: int | None = None,
    ) -> None:
        super().__init__(cause)
        self.cause = cause
        self.remedy = remedy
        self.file = file
        self.line = line

    def __str__(self) -> str:
        place = "" if self.file is None else f"{self.file}"
        if self.line is not None:
            place += f", line {self.line}" if place else f"line {self.line}"
        message = f"{place}: {self.cause}" if place else self.cause
        return f"{message}\n  {self.remedy}" if self.remedy else message


class RowError(InputError):
    """Bad input in one link or OD cell. A reader turns `row` into a line of its file."""

    def __init__(self, cause: str, *, row: int = 0, remedy: str | None = None) -> None:
        super().__init__(cause, remedy=remedy)
        self.row = row


class UnavailableError(InputError):
    """A file or an engine cannot be had on this machine. No plugin is at fault."""


class ExcludedError(InputError):
    """A scenario's name is installed only to say why its data cannot be used."""


class ModelError(Exception):
    """A model broke its contract. The message becomes the reason of the failed run."""
