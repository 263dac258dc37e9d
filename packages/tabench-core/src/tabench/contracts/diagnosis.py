"""What passes between `certify` and a scorer, beside the output and its score."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Selection:
    """The part of a user's table to score, where it holds several periods or classes."""

    column: str | None = None  # The heading of the values.
    where: Mapping[str, str] = field(default_factory=dict)  # heading -> the value of rows to keep

    def __bool__(self) -> bool:
        return self.column is not None or bool(self.where)


@dataclass(frozen=True)
class Listing:
    """The places where an output is worst, worst first. All rows have the same keys."""

    caption: str  # What the rows are and how they are ranked, or why there are none.
    rows: Sequence[Mapping[str, str | int | float]] = ()


@dataclass(frozen=True)
class Diagnosis:
    """A score explained to the person who made the output. None of it ranks."""

    verdict: str
    warnings: Sequence[str] = ()  # Reasons to doubt that the right problem was scored.
    notes: Mapping[str, str] = field(default_factory=dict)  # topic -> sentences
    listings: Mapping[str, Listing] = field(default_factory=dict)
    facts: Mapping[str, object] = field(default_factory=dict)  # The numbers behind the notes.
