"""Preread reads your documents once and answers questions about them on your own machine.

The names exported here are the whole public Python interface; every submodule is private.
"""

from preread.errors import PrereadError

__version__ = "0.1.0"
__all__ = ["PrereadError", "__version__"]
