"""Accepting or rejecting whole submissions."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path

from tabench import InputError, printable, read_yaml

from tabench_report.leaderboard.files import check_files
from tabench_report.leaderboard.manifest import Submission
from tabench_report.leaderboard.rules import Referee
from tabench_report.leaderboard.terms import Terms
from tabench_report.runs import Record, Run

CARD = "submission.yaml"
VERIFIED = (
    *("scenario", "scenario_hash", "task", "levels", "declared budget", "seed"),
    *("evidence of the final output", "metrics of the final output"),
)
ON_TRUST = (
    *("iterations", "sp_calls", "engine_evals", "wall_seconds", "calibrated_time"),
    *("earlier checkpoints", "honest", "training data and cost", "engine version", "hardware"),
    "that the named model made the output",
)
_NOT_RUNS = ("skipped", "superseded")


@dataclass
class Verdict:
    """A submission is accepted if there is no reason to reject it."""

    name: str
    card: Submission | None = None
    reasons: list[str] = field(default_factory=list)
    runs: list[Run] = field(default_factory=list)

    def record(self) -> Record:
        """Return the object that `--json` prints."""
        verdict = {"name": self.name, "accepted": not self.reasons, "reasons": self.reasons}
        return verdict | {"runs": len(self.runs), "verified": VERIFIED, "on_trust": ON_TRUST}


def check_submissions(folder: str | PathLike[str], suite: str | None = None) -> list[Verdict]:
    """Check one submission, or each in a folder of them. `suite` overrides the one they name."""
    folder = Path(folder)
    if not folder.is_dir():
        remedy = "Give a submission, or a folder of them."
        raise InputError("there is no such folder.", file=folder, remedy=remedy)
    terms = Terms(suite) if suite else None
    if (folder / CARD).exists() or any(folder.glob("*/manifest.json")):
        return [_verdict(folder.resolve(), terms)]
    inside = (path for path in sorted(folder.iterdir()) if path.is_dir() or path.is_symlink())
    return [_verdict(path, terms) for path in inside]


def summary(verdicts: Sequence[Verdict]) -> str:
    """Return the verdicts in words, and what acceptance does and does not prove."""
    lines = []
    for verdict in verdicts:
        state = "rejected" if verdict.reasons else f"accepted, runs: {len(verdict.runs)}"
        lines += [f"{verdict.name}: {state}", *(f"  {reason}" for reason in verdict.reasons)]
    limits = ["", f"Verified: {', '.join(VERIFIED)}.", f"Taken on trust: {', '.join(ON_TRUST)}."]
    return "\n".join(map(printable, lines + limits)) if lines else "There are no submissions."


def _verdict(folder: Path, terms: Terms | None) -> Verdict:
    verdict = Verdict(folder.name)
    try:
        check_files(folder)
        if not (folder / CARD).is_file():
            raise InputError(f"it has no {CARD}, with a submitter and a description.")
        verdict.card = read_yaml(folder / CARD).validated(Submission)
        terms = terms or Terms(verdict.card.suite)
    except InputError as error:
        verdict.reasons.append(" ".join(str(error).split()))
        return verdict
    referee = Referee(terms)
    for run in sorted(p for p in folder.iterdir() if p.is_dir() and p.name not in _NOT_RUNS):
        try:
            verdict.runs.append(referee.verified(run))
        except InputError as error:
            verdict.reasons.append(f"{run.name}: {error.cause}")
        except Exception as error:  # A task's reader may fail in any way on a made-up file.
            verdict.reasons.append(f"{run.name}: it cannot be read ({error!r}).")
    if not verdict.reasons:
        verdict.reasons += terms.incomplete(verdict.runs) if verdict.runs else ["it has no runs."]
    return verdict
