"""The files of a report, with names that mean something in each of their languages."""

import csv
import json
import shutil
import subprocess
import sys
from html.parser import HTMLParser

import pytest
from markdown_it import MarkdownIt
from tabench import InputError
from tabench_report import Options, write_report
from tabench_report.citations import to_bibtex
from tabench_report.formats import latex_text
from tabench_report.report import write_files

NAMES = [
    *("<script>alert(1)</script>", "=1+1", "a_b%", "</script><!--", r"$\nope{$", "_hidden"),
    *("Łódź 北京 α", "[x](y)|*z* &amp;", r"\input{/none} #~^"),
]
CITATIONS = [
    "Nørd, A. B., Van Dyk, J.-P. & Li, C. (1999). 50% of a_b & {c. Journal of $ 3(2), 10-19.",
    "北京 Team}. @misc{x, \\bad. https://example.org/a_b#c",
]
FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync"),
]
RANKING = "tables/1-made-up-stochastic-ranking"


@pytest.fixture(scope="module")
def report(store, tmp_path_factory):
    out = tmp_path_factory.mktemp("results")
    for place, name in enumerate(NAMES):
        for macrorep in range(2):
            gaps, work = [1e-3, 10.0 ** -(5 + place)], [20 - place + macrorep, 30 + place]
            terms = {"track": "stochastic", "manifest": {"citations": CITATIONS}}
            store(out, name, NAMES[4], gaps, work, macrorep=macrorep, **terms)
    store(out, NAMES[1], NAMES[0], [], status="skipped", reason=NAMES[3])
    return write_report(out, options=Options(title=NAMES[0])).parent


class Parsed(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(text)

    def handle_starttag(self, tag, _):
        self.tags.append(tag)

    def handle_data(self, data):
        self.texts.append(data)


def test_names_stay_text_in_the_page_and_its_data(report):
    page = Parsed((report / "index.html").read_text("utf-8"))
    [data] = [json.loads(text) for text in page.texts if text.startswith('{"looks"')]

    assert page.tags.count("script") == 2
    assert set(NAMES) <= set(page.texts)
    assert {name for name, _ in data["looks"]} == set(NAMES)


def test_names_stay_text_in_csv(report):
    with (report / f"{RANKING}.csv").open(encoding="utf-8-sig") as file:
        models = [row["Model"] for row in csv.DictReader(file)]

    assert models == [name.replace("=", "'=") for name in NAMES]
    for path in report.glob("tables/*.csv"):
        rows = csv.reader(path.read_text("utf-8-sig").splitlines())
        assert not [cell for row in rows for cell in row if cell.startswith("=")]


def test_names_stay_text_in_markdown(report):
    page = Parsed(
        MarkdownIt().enable("table").render((report / f"{RANKING}.md").read_text("utf-8"))
    )

    assert set(NAMES) <= set(page.texts)
    assert set(page.tags) == {"p", "table", "thead", "tbody", "tr", "th", "td"}


def test_names_stay_text_in_figures(report):
    # An SVG names in a comment each text that it draws.
    drawn = (report / "figures/1-made-up-stochastic-progress.svg").read_text("utf-8")

    for text in (r"$\nope{$", "_hidden", "a_b%", "Łódź [U+5317][U+4EAC] α"):
        assert f"<!-- {text} -->" in drawn
    assert "<script" not in drawn


def test_names_stay_text_in_latex_and_bibtex(report):
    table, [article, note] = (report / f"{RANKING}.tex").read_text("utf-8"), CITATIONS

    assert r"& a\_b\% &" in table
    assert "& =1+1 &" in table
    assert r"\textless{}script\textgreater{}alert(1)" in table
    assert latex_text(r"$\x{") == r"\$\textbackslash{}x\textbraceleft{}"
    assert "author = {Nørd, A. B. and Van Dyk, J.-P. and Li, C.}" in to_bibtex([article])
    assert r"title = {{50\% of a\_b \& \textbraceleft{}c}}" in to_bibtex([article])
    assert "pages = {10--19}" in to_bibtex([article])
    assert to_bibtex([note]).count("{") == to_bibtex([note]).count("}")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_the_latex_compiles(report, tmp_path):
    copy = shutil.copytree(report, tmp_path / "copy")
    latex = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "-no-shell-escape", "report"]

    for command in (latex, ["bibtex", "report"], latex):
        done = subprocess.run(command, cwd=copy, capture_output=True, text=True, errors="replace")
        assert done.returncode == 0, done.stdout[-2000:]
    assert (copy / "report.bbl").read_text("utf-8").count(r"\bibitem") == 5


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not installed")
def test_the_controls_work_in_a_browser(report):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        page, faults, requests = browser.new_page(), [], []
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda fault: faults.append(fault))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(url := (report / "index.html").as_uri())
        ranked = page.locator(".ranking:visible tbody tr:visible .name")
        progress = page.locator("[data-kind=progress] > svg")

        assert ranked.all_inner_texts() == NAMES
        page.select_option("[name=target]", "0.01")
        assert ranked.all_inner_texts() == NAMES[::-1]
        page.select_option("[name=axis]", "calibrated_time")
        assert "Calibrated time" in progress.text_content()
        assert "Mean calibrated time" in page.locator(".ranking:visible").inner_text()
        median = progress.inner_html()
        page.select_option("[name=statistic]", "mean")
        assert progress.inner_html() != median
        page.locator(".chip", has_text="a_b%").click()
        assert "a_b%" not in ranked.all_inner_texts()
        assert progress.locator("g:visible").count() == len(NAMES) - 1
        progress.locator("g:visible circle").first.hover(force=True)
        assert page.inner_text("#tip").splitlines()[0] in NAMES
        page.set_viewport_size({"width": 360, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        assert (faults, requests) == ([], [url])


def test_the_stored_profiles_are_strict_json(report):
    stored = json.loads((report / "profiles.json").read_text(), parse_constant=pytest.fail)
    first = stored["boards"][0]["rankings"][-1]["standings"][-1]

    assert (first["model"], first["median_work"]) == (NAMES[0], "inf")


def test_a_report_replaces_only_its_own_files(tmp_path):
    (out := tmp_path / "report").mkdir()
    write_files({"index.html": b"1", "old.csv": b""}, out)
    for mine in (out / "mine.txt", tmp_path / "outside"):
        mine.write_text("mine")
    with (out / ".written").open("a") as listing:
        listing.write("\n../outside")
    write_files({"index.html": b"2"}, out)

    assert {path.name for path in out.iterdir()} == {".written", "index.html", "mine.txt"}
    assert (tmp_path / "outside").exists()
    with pytest.raises(InputError, match="not from an earlier report"):
        write_files({"mine.txt": b""}, out)


@pytest.mark.parametrize("status", ["failed", "skipped"])
def test_a_folder_without_any_score_gets_a_report(store, tmp_path, status):
    store(tmp_path, "a", "x", [], status=status, reason="no luck")

    assert "no luck" in write_report(tmp_path).read_text("utf-8")


def test_bad_options_are_refused(report):
    with pytest.raises(InputError, match="no axis 'time'"):
        Options(axis="time")
    with pytest.raises(InputError, match="no runs of 'nobody'"):
        write_report(report.parent, options=Options(reference="nobody"))


def test_the_hooks_import_nothing_heavy():
    code = "import sys, tabench_report.hooks; print({'numpy', 'matplotlib'} & set(sys.modules))"

    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
