"""Install and use the last commit outside the checkout: `python -m scripts.installs [ROUTE]`.

The installers' verbose logs must show that no package index was asked for one of our names.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from scripts.members import ROOT

# pip and uv both log the page of each project that they look up.
_LOOKUP = re.compile(r"(?:https?|file)://\S*/\+?simple/([\w.-]+)/")


def names_asked(log: str) -> set[str]:
    """Return the projects that an installer's verbose log shows it to have looked up."""
    return {name.lower() for name in _LOOKUP.findall(log)}


def from_wheels(clone: Path, venv: Path) -> str:
    """Install the wheels of the core and of one solver, and nothing else of ours."""
    for name in ("tabench-core", "tabench-bfw"):
        _run("uv", "build", "--package", name, "--out-dir", "wheels", cwd=clone)
    return _pip(venv, *clone.glob("wheels/*.whl"))


def from_git(clone: Path, venv: Path) -> str:
    """Install the default set with pip from a git URL."""
    return _pip(venv, f"git+{clone.as_uri()}")


def with_uv(clone: Path, venv: Path) -> str:
    """Let uv install the default set in a clone."""
    os.environ["UV_PROJECT_ENVIRONMENT"] = str(venv)
    return _run("uv", "run", "-v", "--python", sys.executable, "tabench", "list", cwd=clone)[1]


ROUTES = {"wheels": from_wheels, "git": from_git, "uv": with_uv}


def check(route: str, folder: Path) -> None:
    """Install by one route in `folder`, and run the main job there."""
    clone, venv = folder / "clone", folder / "venv"
    _run("git", "clone", ROOT, clone)
    asked = names_asked(ROUTES[route](clone, venv))
    if "numpy" not in asked:
        sys.exit("The log shows no look-up of numpy, so it proves nothing about our names.")
    if ours := sorted(name for name in asked if name.startswith("tabench")):
        sys.exit(f"A package index was asked for {', '.join(ours)}.")

    whole = route != "wheels"
    public = whole and os.getenv("TABENCH_MIRROR")
    scenarios = "siouxfalls,chicagosketch,philadelphia" if public else "braess,tworoute"
    models = "aon,msa,fw,cfw,bfw" if whole else "fw,cfw,bfw"
    job = ["--scenario", scenarios, "--model", models, "--iterations", "200", "--out", "results"]
    tabench = venv / "bin" / "tabench"
    runs = json.loads(_run(tabench, "run", *job, "--json", cwd=folder)[0])
    if not all(run["status"] == "ok" and run["metrics"]["feasible"] for run in runs):
        sys.exit(f"Not every run was certified: {runs}")
    if whole:
        _run(tabench, "new", "mine", cwd=folder)
    print(f"{route}: {len(runs)} runs certified; {len(asked)} names looked up, none of them ours.")


def _pip(venv: Path, *wanted: str | Path) -> str:
    _run(sys.executable, "-m", "venv", "--without-pip", venv)
    return _run("pip", "--python", venv, "install", "-vv", "--no-compile", *wanted)[0]


def _run(*command: str | Path, cwd: Path | None = None) -> tuple[str, str]:
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"{command} failed:\n{done.stdout[-3000:]}\n{done.stderr[-3000:]}")
    return done.stdout, done.stderr


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        place = Path(scratch) / "install"  # The same for all, so that kernels compile once.
        for chosen in sys.argv[1:] or ROUTES:
            place.mkdir()
            check(chosen, place)
            shutil.rmtree(place)
