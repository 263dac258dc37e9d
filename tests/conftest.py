import os
import shlex
import site
import subprocess
import sys
import sysconfig
import venv

import pytest


@pytest.fixture(scope="module")
def shell(tmp_path_factory):
    """Run a script in a new environment that sees this one's packages, and has no package index."""
    folder = tmp_path_factory.mktemp("venv")
    venv.create(folder, symlinks=True)
    packages = sysconfig.get_path("purelib", "venv", {"base": str(folder)})
    with open(f"{packages}/outer.pth", "w") as file:  # noqa: PTH123
        file.writelines(f"import site; site.addsitedir({p!r})\n" for p in site.getsitepackages())
    for tool in ("pip", "pytest", "tabench", "mypy"):
        script = folder / "bin" / tool
        script.write_text(f'#!/bin/sh\nexec {shlex.quote(f"{folder}/bin/python")} -m {tool} "$@"\n')
        script.chmod(0o755)
    path = [str(folder / "bin"), os.path.dirname(sys.executable), os.environ["PATH"]]  # noqa: PTH120
    # pip reads this variable as the value of "build isolation".
    offline = {"PIP_NO_INDEX": "1", "PIP_NO_BUILD_ISOLATION": "0", "PIP_NO_CACHE_DIR": "1"}
    env = os.environ | offline | {"PATH": os.pathsep.join(path)}

    def run(script, cwd):
        done = subprocess.run(
            ["bash", "-ec", script], cwd=cwd, env=env, capture_output=True, text=True
        )
        assert done.returncode == 0, f"{script}\n{done.stdout}\n{done.stderr}"
        return done.stdout

    return run
