"""The function table as a module. `_functions.pyi` lists what it holds."""

from tegula._table import FUNCTIONS, SPECIAL

__all__ = [name for name in FUNCTIONS if name not in SPECIAL]
globals().update({name: FUNCTIONS[name] for name in __all__})
