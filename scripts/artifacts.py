"""Checks on a built wheel and sdist."""

import tarfile
import zipfile
from pathlib import Path

from scripts.members import ROOT, Member


def problems(member: Member, out: Path) -> list[str]:
    """Return what is wrong with a distribution's files in `out`."""
    stem = f"{member.file_name}-{member.config['project']['version']}"
    with zipfile.ZipFile(out / f"{stem}-py3-none-any.whl") as wheel:
        shipped = {name for name in wheel.namelist() if ".dist-info/" not in name}
        metadata = wheel.read(f"{stem}.dist-info/METADATA").decode()
    with tarfile.open(out / f"{stem}.tar.gz") as sdist:
        in_sdist = {name.removeprefix(f"{stem}/src/") for name in sdist.getnames()}
    source = {
        file.relative_to(member.package.parent).as_posix()
        for file in member.package.rglob("*")
        if file.is_file() and "__pycache__" not in file.parts
    } | {f"{member.package.name}/py.typed"}
    found = [f"the wheel lacks {name}" for name in sorted(source - shipped)]
    found += [f"the wheel has the stray file {name}" for name in sorted(shipped - source)]
    found += [f"the sdist lacks {name}" for name in sorted(source - in_sdist)]
    if ROOT.as_uri() in metadata:
        found.append("its metadata hold the path of this checkout")
    return [f"{member.name}: {problem}" for problem in found]
