"""Accepts the command line of a Go program, so that its manifests work unchanged."""

from collections.abc import Callable, Collection, Iterator
from typing import Any, TypeVar

from typer.core import TyperCommand

from trimtab.cli.render.output import print_warnings
from trimtab.errors import InputError
from trimtab.formats.durations import parse_duration

F = TypeVar("F", bound=Callable[..., None])

# What every Kubernetes component takes for its logging and serving, and has no meaning here.
_SWITCHES = (
    "disable-http2-serving log-json-split-stream log-text-split-stream permit-address-sharing permit-port-sharing "
    "logtostderr alsologtostderr skip-headers skip-log-headers add-dir-header one-output"
)
_WITH_VALUE = (
    "cert-dir http2-max-streams-per-connection log-flush-frequency log-json-info-buffer-size log-text-info-buffer-size "
    "tls-cipher-suites tls-curve-preferences tls-sni-cert-key vmodule stderrthreshold"
)
_BOOLEANS = dict.fromkeys(("1", "t", "true"), True) | dict.fromkeys(("0", "f", "false"), False)


def go_flags(ignored_switches: str = "", ignored_with_value: str = "") -> Callable[[F], F]:
    """Lets a command take `--switch=false` and `-v=3`, and drop the flags named (between spaces) with a warning."""
    switches = {f"--{name}" for name in f"{_SWITCHES} {ignored_switches}".split()}
    with_value = {f"--{name}" for name in f"{_WITH_VALUE} {ignored_with_value}".split()}

    class GoCommand(TyperCommand):
        def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
            own = {name: option for option in self.params for name in (*option.opts, *option.secondary_opts)}
            words = _without(iter(args), switches - own.keys(), with_value - own.keys())
            return super().parse_args(ctx, _respelled(words, own))

    def decorate(command: F) -> F:
        command.cls = GoCommand  # type: ignore[attr-defined]
        return command

    return decorate


def parse_bool(flag: str, text: str) -> bool:
    if text.lower() not in _BOOLEANS:
        raise InputError(f"{flag} must be true or false, not {text!r}")
    return _BOOLEANS[text.lower()]


def parse_seconds(flag: str, text: str) -> float:
    try:
        seconds = parse_duration(text).total_seconds()
    except InputError as error:
        raise InputError(f"{flag}: {error}") from None
    if seconds < 0:
        raise InputError(f"{flag} must not be negative")
    return seconds


def positive_seconds(flag: str, text: str) -> float:
    if not (seconds := parse_seconds(flag, text)):
        raise InputError(f"{flag} must be more than 0")
    return seconds


def _without(words: Iterator[str], switches: Collection[str], with_value: Collection[str]) -> Iterator[str]:
    for word in words:
        flag, equals, value = word.partition("=")
        if flag.startswith("--"):
            flag = flag.replace("_", "-")
        if flag not in switches and flag not in with_value:
            yield flag + equals + value
            continue
        print_warnings([f"{flag} has no meaning for trimtab, and is ignored"])
        if flag in with_value and not equals:
            next(words, None)


def _respelled(words: Iterator[str], options: dict[str, Any]) -> list[str]:
    result: list[str] = []
    for word in words:
        flag, equals, value = word.partition("=")
        if not equals or flag not in options:
            result.append(word)
        elif not getattr(options[flag], "is_flag", False):
            result += [flag, value]
        elif parse_bool(flag, value):
            result.append(flag)
        else:  # The last mention wins.
            opposite = options[flag].secondary_opts[:1] if flag in options[flag].opts else []
            result = [earlier for earlier in result if earlier != flag] + opposite
    return result
