"""The self-contained page, and the LaTeX document that shows how to use the files beside it."""

import base64
import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib import resources

import jinja2

from tabench_report import tables
from tabench_report.boards import Board
from tabench_report.charts import Chart
from tabench_report.figures import limits
from tabench_report.formats import latex_text
from tabench_report.options import AXES
from tabench_report.ranking import Ranking
from tabench_report.stored import to_json
from tabench_report.style import Look
from tabench_report.tables import Table

_ASSETS = resources.files(__package__) / "assets"


@dataclass(frozen=True)
class Picture:
    """A figure that is stored as `path`, with each of its suffixes."""

    path: str
    title: str
    caption: str
    png: bytes | None = None  # Set if the page shows it, rather than drawing it from the data.


@dataclass
class Section:
    """All that the report holds about one board."""

    name: str  # Safe as a file name.
    board: Board
    ranking: Ranking
    charts: list[Chart]
    order: list[str]  # Every model, best first.
    tables: dict[str, Table] = field(default_factory=dict)  # By path.
    pictures: list[Picture] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # About the pictures.


def render_page(sections: Sequence[Section], looks: Mapping[str, Look], **context: object) -> str:
    """Return the page. Its policy lets it run its own script, and load nothing."""
    script = (_ASSETS / "charts.js").read_text("utf-8") + (_ASSETS / "page.js").read_text("utf-8")
    drawn = [[vars(c) | {"limits": limits(c)} for c in section.charts] for section in sections]
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["base64"] = lambda data: base64.b64encode(data).decode()
    return environment.from_string((_ASSETS / "page.html").read_text("utf-8")).render(
        sections=sections,
        looks=looks,
        index={model: place for place, model in enumerate(looks)},
        axes=AXES,
        tables=tables,
        style=(_ASSETS / "page.css").read_text("utf-8"),
        script=script,
        script_hash=hashlib.sha256(script.encode()).digest(),
        data=to_json({"looks": list(looks.items()), "charts": drawn}, digits=4),
        **context,
    )


def render_document(sections: Sequence[Section], title: str) -> str:
    """Return a LaTeX document of every table, figure and citation."""
    packages = ("lmodern", "booktabs", "graphicx")
    lines = [
        r"\documentclass{article}",
        r"\usepackage[T1]{fontenc}",
        r"\usepackage[margin=16mm]{geometry}",
        rf"\usepackage{{{','.join(packages)}}}",
        r"\newcommand{\shown}[2]{\par\bigskip\noindent\begin{minipage}{\linewidth}\centering",
        r"  \sbox0{#1}\ifdim\wd0>\linewidth\resizebox{\linewidth}{!}{\usebox0}\else\usebox0\fi",
        r"  \par\smallskip\small #2\end{minipage}\par}",
        r"\begin{document}",
        rf"\section*{{{latex_text(title)}}}",
    ]
    for section in sections:
        lines.append(rf"\subsection*{{{latex_text(section.board.title)}}}")
        lines += [rf"{latex_text(note)}\par" for note in tables.notes(section.board)]
        for path, table in section.tables.items():
            lines.append(rf"\shown{{\input{{{path}.tex}}}}{{{latex_text(table.caption)}}}")
        for picture in section.pictures:
            caption = latex_text(f"{picture.title}. {picture.caption}")
            lines.append(rf"\shown{{\includegraphics{{{picture.path}.pdf}}}}{{{caption}}}")
    lines += [r"\nocite{*}", r"\bibliographystyle{plain}", r"\bibliography{references}"]
    return "\n".join([*lines, r"\end{document}", ""])
