"""The static site: the report of every accepted submission together."""

from dataclasses import replace
from os import PathLike
from pathlib import Path

from tabench_report.leaderboard.check import ON_TRUST, VERIFIED, Verdict, check_submissions
from tabench_report.options import Options
from tabench_report.report import report_files, write_files
from tabench_report.runs import Run
from tabench_report.tables import plain_table

_PREFACE = (
    "Every final output was certified again, and no earlier state counts as better than it. "
    "Work, time and training are as the submitters state them."
)


def build_leaderboard(
    folder: str | PathLike[str], out: str | PathLike[str], suite: str | None = None
) -> list[Verdict]:
    """Check submissions, write the site of those that are accepted, and return every verdict."""
    verdicts = check_submissions(folder, suite)
    accepted = [(each, each.card) for each in verdicts if each.card and not each.reasons]
    runs = [_labelled(run, each.name) for each, _ in accepted for run in each.runs]
    rows = [
        (each.name, card.submitter, card.description, suite or card.suite, len(each.runs))
        for each, card in accepted
    ]
    columns = [("Verified", ", ".join(VERIFIED)), ("Taken on trust", ", ".join(ON_TRUST))]
    appendix = [
        plain_table("Submissions", ["Name", "Submitter", "Description", "Suite", "Runs"], rows),
        plain_table("What the check proves", ["Status", "Columns"], columns),
    ]
    options = Options(title="TABenchmark leaderboard")
    write_files(report_files(runs, options, (), appendix, _PREFACE), Path(out))
    return verdicts


def _labelled(run: Run, submission: str) -> Run:
    """Name the submission too, so that nobody can add runs to another's model, or pass for it."""
    return replace(run, model=f"{submission}/{run.model}")
