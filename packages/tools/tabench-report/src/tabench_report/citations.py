"""The citations that a report owes, and their BibTeX."""

import re
import unicodedata
from collections.abc import Iterable

from tabench_report.formats import latex_text
from tabench_report.runs import Run

METHODS = (
    "Dolan, E. D. & Moré, J. J. (2002). Benchmarking optimization software with performance "
    "profiles. Mathematical Programming 91(2), 201-213.",
    "Moré, J. J. & Wild, S. M. (2009). Benchmarking derivative-free optimization algorithms. "
    "SIAM Journal on Optimization 20(1), 172-191.",
    "Eckman, D. J., Henderson, S. G. & Shashaani, S. (2023). Diagnostic tools for evaluating and "
    "comparing simulation-optimization algorithms. INFORMS Journal on Computing 35(2), 350-367.",
)

_DATED = re.compile(r"(?P<author>[^()]+) \((?P<year>\d{4})\)\. (?P<title>.+?)\. (?P<rest>.+?)\.?")
_PERSON = re.compile(r"(?:, | & )?([^,&]+, (?:[- ]?\w\.)+)")
_JOURNAL = re.compile(
    r"(?P<journal>\D+) (?P<volume>\d+)(?:\((?P<number>[\w-]+)\))?, (\d+)[-–](\d+)"
)


def owed(runs: Iterable[Run]) -> list[str]:
    """Return the citations of every scenario, task and model that ran, and of the profiles."""
    made = (run for run in runs if run.result["status"] != "skipped")
    cited = {*METHODS, *(text for run in made for text in run.manifest["citations"])}
    # Two plugins may cite one work in different detail.
    works = {_work(text): text for text in sorted(cited, key=lambda text: (len(text), text))}
    return sorted(works.values(), key=str.casefold)


def to_bibtex(citations: Iterable[str]) -> str:
    """Return one entry for each citation. Text in no known form is kept whole, as a note."""
    entries, keys = [], set()
    for text in citations:
        kind, fields = _parsed(text)
        plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
        stem = next(iter(re.findall(r"[A-Za-z]+", plain)), "work").lower() + fields.get("year", "")
        key, count = stem, 1
        while key in keys:
            key = f"{stem}-{(count := count + 1)}"
        keys.add(key)
        lines = "".join(f"  {name} = {{{value}}},\n" for name, value in fields.items())
        sort_key = f"  key = {{{key}}},\n" * ("author" not in fields)
        entries.append(f"@{kind}{{{key},\n{sort_key}{lines}}}\n")
    return "\n".join(entries)


def _work(text: str) -> tuple[str, ...]:
    found = _DATED.fullmatch(text[:1000])
    return (found["author"], found["year"], found["title"].casefold()) if found else (text,)


def _parsed(text: str) -> tuple[str, dict[str, str]]:
    if len(text) > 1000 or not (found := _DATED.fullmatch(text)):
        return "misc", {"note": latex_text(text.rstrip("."))}
    people = _PERSON.findall(found["author"])
    whole = not _PERSON.sub("", found["author"]).strip()
    authors = " and ".join(map(latex_text, people))
    fields = {
        "author": authors if whole else f"{{{latex_text(found['author'])}}}",
        "title": f"{{{latex_text(found['title'])}}}",
        "year": found["year"],
    }
    if not (venue := _JOURNAL.fullmatch(found["rest"])):
        return "misc", fields | {"howpublished": latex_text(found["rest"])}
    details = {name: latex_text(value) for name, value in venue.groupdict().items() if value}
    return "article", fields | details | {"pages": f"{venue[4]}--{venue[5]}"}
