"""The line of a traceback that a plugin's author should look at."""

import re

# An error in one of these is nearly always the caller's.
_LIBRARY = re.compile(r'"<|[/\\](tabench|tabench_conformance|numpy|scipy|numba|pydantic)[/\\]')


def fault_line(traceback: str) -> str:
    """Return the innermost frame outside the harness and its libraries, or else the innermost."""
    frames = re.findall(r'^ +(File ".*)$', traceback, re.MULTILINE)
    return next((f for f in reversed(frames) if not _LIBRARY.search(f)), "".join(frames[-1:]))
