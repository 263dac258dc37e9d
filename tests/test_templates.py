"""Each template, from `tabench new` to `tabench run`, by the commands of its own README."""

import json
import re

import pytest
from tabench_templates.generate import GROUPS, MAX_NAME


@pytest.mark.parametrize("kind", GROUPS)
def test_a_template_works_as_generated(shell, tmp_path, kind):
    name = f"my-{kind}"
    shell(f"tabench new {name} --kind {kind}", tmp_path)
    folder = tmp_path / f"tabench-{name}"
    check, use = re.findall(r"```sh\n(.*?)\n```", (folder / "README.md").read_text(), re.DOTALL)

    assert f"tabench validate tabench-{name}" in check
    shell(check, folder)
    runs = json.loads(shell(f"{use} --out results --json", folder))

    assert {(run["status"], run["reason"]) for run in runs} == {("ok", None)}
    manifest = (folder / runs[0]["folder"] / "manifest.json").read_text()
    assert f'"name": "{name}' in manifest


def test_generated_code_is_clean_and_typed(shell, tmp_path):
    for kind in GROUPS:
        for name in (kind, kind.ljust(MAX_NAME, "x")):
            shell(f"tabench new {name} --kind {kind}", tmp_path)
    sources = " ".join(f"tabench-{kind}/src" for kind in GROUPS)

    assert "All checks passed" in shell("ruff check && ruff format --check", tmp_path)
    assert "Success" in shell(f"mypy --config-file tabench-task/pyproject.toml {sources}", tmp_path)
