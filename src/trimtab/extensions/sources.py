"""The two places that foreign code comes from: installed entry points, and files named on the command line."""

import hashlib
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from trimtab.errors import InputError, PluginError

GROUP = "trimtab.plugins"


class LoadError(PluginError, InputError):
    """A plugin cannot be loaded, so nothing has run."""

    exit_code = InputError.exit_code


class Offer(NamedTuple):
    """A module or a class, and where it came from."""

    origin: str
    value: object


def installed() -> Iterator[Offer]:
    for point in sorted(entry_points(group=GROUP), key=lambda each: (each.name, each.value)):
        origin = f"{point.dist.name} {point.dist.version}" if point.dist else point.value
        with _importing(f"{point.name} (from {origin})"):
            value = point.load()
        yield Offer(origin, value)


def from_file(path: str) -> Offer:
    """Runs the file as a module of its own. It shadows no other module, and leaves no bytecode behind."""
    try:
        source = Path(path).read_bytes()
    except OSError as error:
        raise LoadError(path, f"cannot be read: {error.strerror or error}") from error
    # A file that is named twice runs once, and one that has changed runs again.
    name = "trimtab_plugin_" + hashlib.sha256(bytes(Path(path).resolve()) + source).hexdigest()[:16]
    if name not in sys.modules:
        module = sys.modules[name] = ModuleType(name)  # annotations are resolved through sys.modules
        module.__file__ = path
        try:
            with _importing(path):
                exec(compile(source, path, "exec", dont_inherit=True), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    return Offer(path, sys.modules[name])


@contextmanager
def _importing(plugin: str) -> Iterator[None]:
    try:
        with redirect_stdout(sys.stderr):  # standard output is for results
            yield
    except (Exception, SystemExit) as error:
        raise LoadError(plugin, f"cannot be imported: {type(error).__name__}: {error}{_place(error)}") from error


def _place(error: BaseException) -> str:
    """The last line of a module's own code that ran. A SyntaxError says by itself where it is."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.name == "<module>"]
    if not frames or isinstance(error, SyntaxError):
        return ""
    return f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})"
