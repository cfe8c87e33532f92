"""The cluster that the sentinel's flags describe. Apart, so that an audit of metrics does not load the engine."""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from functools import partial

from trimtab.cli.flags.options import Setup, Source, load_engine, load_setup
from trimtab.cli.flags.sentinel_flags import SourceFlags
from trimtab.cluster.state import Cluster
from trimtab.descheduling.cycle.request import Request
from trimtab.descheduling.cycle.state import State
from trimtab.descheduling.options import Usage
from trimtab.kube.credentials import Credentials, in_cluster_credentials, load_credentials
from trimtab.sentinel.disruptions.record import Known
from trimtab.sentinel.disruptions.traces import Traces
from trimtab.sentinel.nodes import newcomers
from trimtab.sentinel.observations import ClusterView
from trimtab.sentinel.sources.cluster import Snapshot, read_files, read_live
from trimtab.sentinel.sources.events import Held
from trimtab.sentinel.survey import survey


def check_files(flags: SourceFlags) -> None:
    """A mistake in a policy or scheduler configuration is bad input at the start, and UNKNOWN only later."""
    load_engine(_setup(flags).config, flags.kubernetes_version, Source(Cluster(), None, []))


def view(flags: SourceFlags, now: datetime, known: Known, held: Held | None = None) -> ClusterView:
    """The policy is read again each time, since a mounted ConfigMap changes under a watch."""
    setup = _setup(flags)
    found = _read(flags, setup, held)
    engine = load_engine(setup.config, flags.kubernetes_version, Source(found.cluster, found.server_version, []))
    new = newcomers(found.cluster, found.joined, now, flags.node_grace)
    stored, usage = found.stored or State(), found.usage or Usage()
    request = Request(setup.policy, engine, flags.planning.options(), stored, usage) if setup.policy else None
    seen = survey(found.cluster, found.events, now, request, flags.pool_label or (), new)
    disruptions = Traces(found.cluster, seen.workloads, known, now).read(found.statements, found.joined)
    seen = replace(seen, disruptions=disruptions, known=known)
    return replace(seen, notes=[*found.notes, *seen.notes], brake=found.brake, brake_event=found.brake_event)


def log_in(flags: SourceFlags) -> Callable[[], Credentials]:
    return in_cluster_credentials if flags.in_cluster else partial(load_credentials, flags.kubeconfig, flags.context)


def _setup(flags: SourceFlags) -> Setup:
    return load_setup(flags.plugin, flags.scheduler_config, flags.policy_config_file, surge=flags.planning.surge)


def _read(flags: SourceFlags, setup: Setup, held: Held | None) -> Snapshot:
    if flags.files:
        return read_files(flags.files, setup.kinds)
    timeout = flags.timeout.total_seconds()
    return read_live(log_in(flags), setup.kinds, setup.policy, timeout, flags.state_configmap, held)
