"""Runs a selector's CEL expression on one device, with Google's C++ runtime.

The runtime ends an evaluation after 10,000 turns of its loops. That and the length of an expression are the cost limit.
"""

import re
from functools import cache, lru_cache
from importlib.util import find_spec
from typing import Any, NamedTuple

from trimtab.objects.devices import Attribute, Traits
from trimtab.scheduling.devices.cel_text import hides_lookups, unmodelled_field, with_empty_domains
from trimtab.scheduling.devices.cel_values import FUNCTIONS, quantity, semver

NO_RUNTIME = "device selectors need the CEL runtime: install trimtab[devices]"

_LONGEST = 10 * 1024  # the API server's limit
_MOST_DOMAINS_ADDED = 32
_EXTENSIONS = ("bindings", "lists", "optional", "sets", "strings", "two-var-comprehensions")
_MISSING_KEY = re.compile(r'Key not found in map : "?(.*?)"?$')
_STATUS_CODE = re.compile(r"^[A-Z_]+: | \[[A-Z_]+\]$")


class Fault(NamedTuple):
    stage: str  # "compile" or "runtime"
    cause: str
    missing_key: str | None = None

    def __str__(self) -> str:
        return f"CEL {self.stage} error: {self.cause}"


@cache
def has_runtime() -> bool:
    return find_spec("cel_expr_python") is not None


def compile_fault(expression: str) -> Fault | None:
    program = _compiled(expression)
    return program if isinstance(program, Fault) else None


@lru_cache(maxsize=32768)
def judge(expression: str, traits: Traits) -> bool | Fault:
    program = _compiled(expression)
    if isinstance(program, Fault):
        return program
    try:
        attributes = _by_domain({name: _value(each) for name, each in traits.attributes.items()})
    except ValueError as error:
        return Fault("runtime", str(error))
    capacity = _by_domain({name: quantity(each) for name, each in traits.capacity.items()})
    device = {"driver": traits.driver, "attributes": attributes, "capacity": capacity}
    first = result = _run(program, device)
    if not (isinstance(first, Fault) and hides_lookups(expression)):
        return first
    # A missing key may be an unknown domain that was not rewritten. An expression can make up new keys without end.
    for _ in range(_MOST_DOMAINS_ADDED):
        key = result.missing_key if isinstance(result, Fault) else None
        if key is None or (key in attributes and key in capacity):
            return result
        attributes.setdefault(key, {})
        capacity.setdefault(key, {})
        result = _run(program, device)
    return first


def _run(program: Any, device: dict[str, Any]) -> bool | Fault:
    try:
        result = program.eval(data={"device": device})
    except RuntimeError as error:
        return Fault("runtime", _first_line(str(error)))
    value, type_name = result.value(), result.type().name()
    if isinstance(value, bool):
        return value
    if type_name != "ERROR":
        return Fault("runtime", f"CEL result of type {type_name.lower()} could not be converted to bool")
    if missing := _MISSING_KEY.search(value):
        return Fault("runtime", f"no such key: {missing[1]}", missing[1])
    return Fault("runtime", _first_line(value))


@lru_cache(maxsize=256)
def _compiled(expression: str) -> Any:
    if not has_runtime():
        return Fault("compile", NO_RUNTIME)
    if len(expression) > _LONGEST:
        return Fault("compile", f"the expression is longer than {_LONGEST:,} characters")
    try:
        _environment().compile(expression)  # so that an error points into the text as it was written
        if field := unmodelled_field(expression):
            return Fault("compile", f"trimtab does not model device.{field}")
        return _environment().compile(with_empty_domains(expression))
    except RuntimeError as error:
        return Fault("compile", _first_line(str(error)))


@cache
def _environment() -> Any:
    from cel_expr_python import cel  # an extra, and slow to load

    functions = [
        cel.FunctionDecl(
            name,
            [cel.Overload(signature=each.format(name), return_type=cel.Type(result), impl=run) for each in signatures],
        )
        for name, (run, result, signatures) in FUNCTIONS.items()
    ]
    config = cel.NewEnvConfigFromYaml("extensions:\n" + "".join(f"- name: {name}\n" for name in _EXTENSIONS))
    return cel.NewEnv(config=config, variables={"device": cel.Type("map<string,dyn>")}, functions=functions)


def _value(attribute: Attribute) -> Any:
    if attribute.version is not None:
        return semver(attribute.version)
    return next((each for each in (attribute.number, attribute.flag, attribute.string) if each is not None), None)


def _by_domain(values: dict[str, Any]) -> dict[str, dict[str, Any]]:
    domains: dict[str, dict[str, Any]] = {}
    for qualified, value in values.items():
        domain, _, name = qualified.partition("/")
        domains.setdefault(domain, {})[name] = value
    return domains


def _first_line(message: str) -> str:
    return _STATUS_CODE.sub("", message.partition("\n")[0])
