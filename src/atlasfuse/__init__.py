"""Multi-atlas segmentation of CT and MR on a CPU."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from atlasfuse.errors import InputError

if TYPE_CHECKING:
    from atlasfuse.api import Segmenter
    from atlasfuse.bundle import SNAKEFILE

__all__ = ["SNAKEFILE", "InputError", "Segmenter"]
# Imported on first use: every job of the workflow imports this package.
_MODULE_OF = {"Segmenter": "api", "SNAKEFILE": "bundle"}


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)
