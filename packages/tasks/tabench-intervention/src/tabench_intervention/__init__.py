"""Prediction under intervention. `__init__.pyi` lists the public names, which load when used."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
