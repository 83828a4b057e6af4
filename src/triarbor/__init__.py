"""ID3, C4.5 and CART decision trees: faithful, exact and fast."""

import lazy_loader

__version__ = "0.1.0"

# The names in `__init__.pyi` load on first use, since the command line must not wait for scikit-learn.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
