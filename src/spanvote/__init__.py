"""Merge many annotations of the same text into one corpus."""

import lazy_loader

from spanvote.version import __version__ as __version__

# `__init__.pyi` lists the names. They load on first use, so that `--help` need not wait for Polars.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
