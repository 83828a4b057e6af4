"""Split search, growth, pruning and prediction, compiled with Numba. The engine knows no algorithm by name.

Other layers use only the names that `__init__.pyi` declares. Each loads on first use, since Numba is slow to import.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
