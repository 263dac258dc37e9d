import re

from scripts.members import ROOT


def test_the_tutorial_works_as_written(shell, tmp_path):
    page = (ROOT / "docs" / "first-model.md").read_text(encoding="utf-8")
    printed = []

    for language, block in re.findall(r"```(\w+)\n(.*?)```", page, re.DOTALL):
        if language == "python":  # Its first line names its file.
            (tmp_path / block.splitlines()[0].removeprefix("# ")).write_text(block)
        elif language == "sh":
            printed.append(shell(block, tmp_path))

    # At Braess's equilibrium six trips cost 92 each.
    assert re.search(r"^my-fw 552\.0$", printed[-1], re.MULTILINE)
    assert len(list(tmp_path.glob("results/*my-fw*/link_flows.csv"))) == 4
