"""One short file for each attack, the contract that they share, and attacker-side surrogates."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
