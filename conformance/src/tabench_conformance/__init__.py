"""The checks behind `tabench validate`.

The public names are those in `__init__.pyi`. Every command and every pytest run imports this
package, so each name is imported when it is first used.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
