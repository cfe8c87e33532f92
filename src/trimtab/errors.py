"""Failures that a user can act on. The command line prints them without a traceback."""


class TrimtabError(Exception):
    """Something failed while running. The message names the cause."""

    exit_code = 1


class InputError(TrimtabError):
    """A flag or a file is wrong. The message names the file, the field and the cause."""

    exit_code = 2


class PluginError(TrimtabError):
    """A plugin raised or broke its contract."""

    def __init__(self, plugin: str, cause: str) -> None:
        super().__init__(f"plugin {plugin}: {cause}")
        self.plugin = plugin
