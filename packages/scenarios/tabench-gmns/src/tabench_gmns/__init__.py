"""GMNS networks, and trip tables in OMX and CSV files.

The public names are those in `__init__.pyi`. Each is imported when it is first used, because every
command imports this package for its hooks.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
