"""Holds plugins to their contract, so that a faulty one gives an error with its name and never a wrong decision."""

from typing import Any

import numpy as np

from trimtab.errors import PluginError
from trimtab.scheduling.framework import MAX_SCORE, Plugin, Rejection

FAULTS = (Exception, SystemExit)  # a plugin that calls sys.exit() has failed like any other


def built_in(plugin: Plugin) -> bool:
    """Built-in plugins' results go unchecked, to save time; the conformance runs vouch for them."""
    return type(plugin).__module__.startswith("trimtab.scheduling.plugins.")


def failure(plugin: Plugin | type[Plugin], point: str, error: BaseException) -> PluginError:
    if isinstance(error, PluginError):
        return error
    return PluginError(plugin.name, f"{point} raised {type(error).__name__}: {error}")


def check_rejection(plugin: Plugin, rejection: Any, size: int) -> None:
    if not isinstance(rejection, Rejection):
        raise PluginError(plugin.name, f"filter gave a {type(rejection).__name__}, not a Rejection")
    if not isinstance(rejection.reason, str) or not rejection.reason:
        raise PluginError(plugin.name, f"filter gave the reason {rejection.reason!r}: say why in words, or give None")
    if not isinstance(rejection.mask, np.ndarray) or rejection.mask.dtype != np.bool_:
        raise PluginError(plugin.name, "filter gave a mask that is not an array of booleans")
    if rejection.mask.shape != (size,):
        raise PluginError(plugin.name, f"filter gave a mask of length {rejection.mask.size} for {size} rows")


def checked_scores(plugin: Plugin, scores: Any, size: int, *, final: bool) -> Any:
    array = np.asarray(scores)
    if array.ndim and array.shape != (size,):
        raise PluginError(plugin.name, f"score gave {array.size} scores for {size} nodes")
    if array.dtype.kind not in "iu" and (final or array.dtype.kind != "f"):
        raise PluginError(plugin.name, f"score gave values of type {array.dtype}, not integers")
    if not final:
        return np.broadcast_to(array, (size,))
    if array.min() < 0 or array.max() > MAX_SCORE:
        worst = array.min() if array.min() < 0 else array.max()
        raise PluginError(plugin.name, f"score gave {worst}, which is outside 0 to {MAX_SCORE}")
    return array.astype(np.int64) if array.ndim else int(array)
