"""Finds the state ConfigMap of what the chart installed, so that `trimtab pause` needs no flag."""

import re
from typing import NamedTuple

import msgspec

from trimtab.errors import InputError
from trimtab.kube.client import Client
from trimtab.kube.errors import ApiError
from trimtab.kube.resources import Resource
from trimtab.live.state.store import DEFAULT_CONFIG_MAP

_RUNNERS = Resource("Deployment", "apps/v1", "deployments"), Resource("CronJob", "batch/v1", "cronjobs")
_SELECTOR = {"labelSelector": "app.kubernetes.io/component in (descheduler,interceptor)"}
_FLAG = re.compile(r"--state-configmap=([a-z0-9-]+/[a-z0-9.-]+)")  # anyone's workload may carry the label


class _Container(msgspec.Struct):
    args: list[str] | None = None


class _Part(msgspec.Struct, rename="camel"):
    """A Deployment or a CronJob, or any level between that and its containers."""

    spec: "_Part | None" = None
    template: "_Part | None" = None
    job_template: "_Part | None" = None
    containers: list[_Container] | None = None

    def arguments(self) -> list[str]:
        inner = self.spec or self.template or self.job_template
        return inner.arguments() if inner else [word for each in self.containers or () for word in each.args or ()]


class _List(msgspec.Struct):
    items: list[_Part] | None = None


class Found(NamedTuple):
    config_maps: list[str]
    is_certain: bool = True
    """False if it is only the default, since the installations may not be listed."""


async def find_states(client: Client, given: str | None) -> Found:
    """The one that was given, else those of the chart's releases, else the descheduler's default."""
    if given:
        return Found([given])
    found, saw_all = set[str](), True
    for resource in _RUNNERS:
        try:
            runners = (await client.get(resource.path(), _List, _SELECTOR)).items or ()
        except ApiError as error:
            if not error.is_refusal:
                raise
            saw_all = False
            continue
        found |= {flag[1] for each in runners for word in each.arguments() if (flag := _FLAG.fullmatch(word))}
    return Found(sorted(found)) if found else Found([DEFAULT_CONFIG_MAP], saw_all)


async def find_state(client: Client, given: str | None) -> str:
    first, *more = (await find_states(client, given)).config_maps
    if more:
        raise InputError(
            f"several deschedulers are installed; choose with --state-configmap: {', '.join([first, *more])}"
        )
    return first
