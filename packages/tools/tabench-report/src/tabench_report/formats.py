"""Tables as CSV, Markdown and LaTeX. Whatever a name holds, it stays text."""

import csv
import io
import re
import textwrap
import unicodedata

from tabench import printable, spreadsheet_text

from tabench_report.tables import Entry, Table

_LATEX = {
    **{char: f"\\{char}" for char in "#$%&_"},
    **{char: f"{{{char}}}" for char in "[]*"},  # They could be read as part of the `\\` before.
    "\\": r"\textbackslash{}",
    "{": r"\textbraceleft{}",  # BibTeX counts braces even after a backslash.
    "}": r"\textbraceright{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\textquotedbl{}",
    "`": r"\textasciigrave{}",
    "≤": r"\ensuremath{\le}",
}
_IN_T1 = "ßæÆøØłŁœŒ–—‘’“”"


def latex_text(text: str) -> str:
    """Return text that every LaTeX engine compiles, with the T1 font encoding."""

    def escaped(char: str) -> str:
        if char in _LATEX:
            return _LATEX[char]
        accented = ord(char) < 0x180 and unicodedata.normalize("NFD", char)[0].isascii()
        if accented or char in _IN_T1:
            return char
        # pdfLaTeX stops at a character that it has no glyph for, so it gets the code point.
        return rf"{{\ifdefined\Umathchar {char}\else[U+{ord(char):04X}]\fi}}"

    return re.sub(r"([-,'])(?=\1)", r"\1{}", "".join(map(escaped, printable(text))))


def to_csv(table: Table) -> str:
    """Return exact numbers, with the ends of intervals in columns of their own."""
    wide = [any(row[i].ends for row in table.rows) for i in range(len(table.headings))]
    out = io.StringIO()
    writer = csv.writer(out)
    writer.writerow(
        spreadsheet_text(heading.text + end)
        for heading, has_ends in zip(table.headings, wide, strict=True)
        for end in ("", " low", " high")[: 1 + 2 * has_ends]
    )
    for row in table.rows:
        writer.writerow(
            field
            for entry, has_ends in zip(row, wide, strict=True)
            for field in (_field(entry), *(entry.ends or ("", "")))[: 1 + 2 * has_ends]
        )
    return out.getvalue()


def to_markdown(table: Table) -> str:
    """Return a GitHub-flavoured table under its caption."""

    def line(entries: list[Entry]) -> str:
        texts = (_markdown(f"{e.text} {e.ends_text}".strip()) for e in entries)
        marked = (
            f"**{t}**" if e.mark == "best" else t for t, e in zip(texts, entries, strict=True)
        )
        return f"| {' | '.join(marked)} |"

    rule = "".join("|--:" if side == "r" else "|---" for side in _sides(table)) + "|"
    lines = [_markdown(table.caption), "", line(table.headings), rule, *map(line, table.rows)]
    return "\n".join(lines) + "\n"


def to_latex(table: Table) -> str:
    """Return a tabular for `\\input`. It needs the package booktabs."""

    def cell(entry: Entry) -> str:
        text = latex_text(f"{entry.text} {entry.ends_text}".strip())
        if entry.value is not None:
            text = re.sub(r"(\d)e(-?\d+)", r"\1$\\times$10\\textsuperscript{$\2$}", text)
        return rf"\textbf{{{text}}}" if entry.mark == "best" else text

    def heading(entry: Entry, side: str) -> str:
        lines = [] if entry.model else textwrap.wrap(entry.text, 10, break_long_words=False)
        stacked = r"\\".join(map(latex_text, lines))
        return rf"\shortstack[{side}]{{{stacked}}}" if len(lines) > 1 else cell(entry)

    rows = [map(heading, table.headings, _sides(table)), *(map(cell, row) for row in table.rows)]
    head, *body = (" & ".join(row) + r" \\" for row in rows)
    lines = [rf"\begin{{tabular}}{{{_sides(table)}}}", r"\toprule", head, r"\midrule", *body]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}%", ""])


def _sides(table: Table) -> str:
    return "".join("r" if i in range(*table.numbers) else "l" for i in range(len(table.headings)))


def _field(entry: Entry) -> float | str:
    if entry.value is not None:
        return entry.value
    return "" if entry == Entry() else spreadsheet_text(entry.text)


def _markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$#!@:])", r"\\\1", printable(text))
