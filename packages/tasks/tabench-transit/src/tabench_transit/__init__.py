"""Transit assignment by optimal strategies. Every command imports this, so its names load late."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
