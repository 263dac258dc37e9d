import os
from pathlib import Path

import pytest


@pytest.fixture
def transit_samples():
    mirror = Path(os.environ.get("TABENCH_MIRROR") or "unset")
    if not (mirror.is_dir() and (mirror.parent / "samples" / "transit").is_dir()):
        pytest.skip("the transit samples are not beside TABENCH_MIRROR")
    return mirror.parent / "samples" / "transit"
