"""The flags that several commands share, and the cluster and engine that they describe."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer

from trimtab.cli.render.output import Format, progress
from trimtab.errors import InputError

if TYPE_CHECKING:
    from trimtab.cluster.state import Cluster
    from trimtab.descheduling.policy.reading import Policy
    from trimtab.extensions.loading import Plugins
    from trimtab.objects.kinds import Kind
    from trimtab.scheduling.config import SchedulerConfig
    from trimtab.scheduling.engine import Engine


def file_name(text: str) -> str:
    """The `parser` of every flag that names a file, except a kubeconfig: to kubectl, an empty one means none."""
    if not text:
        raise typer.BadParameter("the file name is empty")
    return text


def file_path(text: str) -> Path:
    return Path(file_name(text))


Files = Annotated[
    list[str] | None,
    typer.Option(
        "-f",
        "--filename",
        metavar="FILE",
        parser=file_name,
        help="A dump: a file, a folder, .gz, or - for stdin. Repeatable.",
    ),
]
Kubeconfig = Annotated[
    str | None, typer.Option("--kubeconfig", metavar="FILE", help="Read a live cluster. The default is kubectl's.")
]
Context = Annotated[str | None, typer.Option("--context", metavar="NAME", help="The kubeconfig context to use.")]
PolicyFile = Annotated[
    str | None, typer.Option("--policy-config-file", metavar="FILE", parser=file_name, help="A DeschedulerPolicy.")
]
SchedulerConfigFile = Annotated[
    str | None,
    typer.Option(
        "--scheduler-config", metavar="FILE", parser=file_name, help="The cluster's KubeSchedulerConfiguration."
    ),
]
KubernetesVersion = Annotated[
    str | None,
    typer.Option(
        "--kubernetes-version",
        metavar="1.NN",
        help="Whose formulas to use. The default is the server's, else the dump's kubelets', else 1.34.",
    ),
]
Now = Annotated[
    str | None,
    typer.Option("--now", metavar="RFC3339", help="The time to assume, in place of a snapshot's or the clock's."),
]
PluginFiles = Annotated[
    list[str] | None,
    typer.Option("--plugin", metavar="FILE.py", parser=file_name, help="Load the plugins in this file. Repeatable."),
]
Output = Annotated[Format, typer.Option("-o", "--output", help="How to print the result.")]


class Source(NamedTuple):
    cluster: "Cluster"
    server_version: str | None
    warnings: list[str]


class Loaded(NamedTuple):
    cluster: "Cluster"
    engine: "Engine"
    time: datetime  # that of `--now`, else a snapshot's, else the clock's
    warnings: list[str]


class Setup(NamedTuple):
    """What the configuration files say. It is read before the cluster, since it decides which kinds are."""

    plugins: "Plugins"
    config: "SchedulerConfig | None"
    policy: "Policy | None"
    kinds: "frozenset[Kind]"


@dataclass(frozen=True)
class LiveFlags:
    """Which cluster, and how its scheduler decides."""

    kubeconfig: Kubeconfig = None
    context: Context = None
    scheduler_config: SchedulerConfigFile = None
    kubernetes_version: KubernetesVersion = None
    plugin: PluginFiles = None

    def setup(self, policy_file: str | None = None, *, surge: bool | None = None, plans: bool = True) -> Setup:
        return load_setup(self.plugin, self.scheduler_config, policy_file, surge=surge, plans=plans)


@dataclass(frozen=True)
class ClusterFlags(LiveFlags):
    """The same, where a dump will do."""

    files: Files = None
    now: Now = None

    def __post_init__(self) -> None:
        parse_now(self.now)  # refused before anything is read

    def load(self, setup: Setup, more_kinds: "Collection[Kind]" = ()) -> Loaded:
        source = load_cluster(self.files, self.kubeconfig, self.context, setup.kinds.union(more_kinds))
        engine = load_engine(setup.config, self.kubernetes_version, source)
        time = (self.now is None and source.cluster.taken_at) or parse_now(self.now)
        return Loaded(source.cluster, engine, time, [*source.warnings, *engine.warnings])


def load_setup(
    plugin_files: Sequence[str] | None,
    scheduler_config: str | None = None,
    policy_file: str | None = None,
    *,
    surge: bool | None = None,
    plans: bool = True,
) -> Setup:
    from trimtab.descheduling.policy.reading import load_policy
    from trimtab.extensions.loading import kinds_read, load_plugins
    from trimtab.objects.kinds import planning_kinds
    from trimtab.scheduling.config import load_scheduler_config

    plugins = load_plugins(plugin_files)
    config = load_scheduler_config(scheduler_config, plugins.scheduling) if scheduler_config else None
    policy = load_policy(policy_file, plugins.descheduling) if policy_file else None
    kinds = kinds_read(config, policy).union(planning_kinds(must_surge=bool(surge)) if plans else ())
    return Setup(plugins, config, policy, kinds)


def parse_now(text: str | None) -> datetime:
    if text is None:
        return datetime.now(UTC)
    try:
        now = datetime.fromisoformat(text.upper())
    except ValueError:
        raise InputError(f"--now: {text!r} is not an RFC 3339 time (such as 2026-01-31T12:00:00Z)") from None
    return now if now.tzinfo else now.replace(tzinfo=UTC)


def load_cluster(
    files: Sequence[str] | None, kubeconfig: str | None, context: str | None, extra_kinds: "Collection[Kind]" = ()
) -> Source:
    """The dumps if there are any, with no connection made; else the live cluster."""
    if files and (kubeconfig or context):
        raise InputError("give either -f, or --kubeconfig and --context, but not both")
    with progress("Reading the cluster"):
        if files:
            from trimtab.cluster.loading import dump_warnings, load_dumps
            from trimtab.extensions.loading import missing_kinds

            skipped: list[str] = []
            cluster = load_dumps(files, extra_kinds, skipped.append)
            return Source(cluster, None, [*skipped, *dump_warnings(cluster), *missing_kinds(cluster, extra_kinds)])
        from trimtab.live.fetch import fetch_cluster
        from trimtab.objects.decoder import Decoder

        notes: list[str] = []
        cluster, version = fetch_cluster(kubeconfig, context, Decoder(extra_kinds), notes.append)
        return Source(cluster, version, notes)


def load_engine(config: "SchedulerConfig | None", kubernetes_version: str | None, source: Source) -> "Engine":
    """Its `warnings` are for the user."""
    from trimtab.scheduling.engine import Engine
    from trimtab.scheduling.versions import choose_version

    return Engine(config, choose_version(kubernetes_version, source.server_version, source.cluster))
