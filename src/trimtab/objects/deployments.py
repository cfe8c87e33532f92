"""What only a surge reads: Deployments, and the selectors of network policies."""

from trimtab.errors import InputError
from trimtab.objects.meta import NO_LABELS, Labels, Stored, Wire, WireObject
from trimtab.objects.selectors import LabelSelector, Selector, read_selector


class Deployment(Stored, frozen=True):
    uid: str
    rolling: bool  # its strategy is RollingUpdate
    surges: bool  # a rollout may run more pods than it wants
    settled: bool  # it is not being deleted, and its controller has seen the present spec
    annotations: Labels = NO_LABELS  # only those that its pods inherit
    max_unavailable: int | str = "25%"

    def unavailable_of(self, replicas: int) -> int:
        """How many pods a rollout may do without. A percentage is rounded down."""
        text = str(self.max_unavailable)
        number = int(digits) if (digits := text.removesuffix("%")).isdecimal() and self.rolling else 0
        return replicas * number // 100 if text.endswith("%") else number


class _RollingUpdate(Wire, frozen=True):
    max_surge: int | str | None = None
    max_unavailable: int | str | None = None


class _Strategy(Wire, frozen=True):
    type: str | None = None
    rolling_update: _RollingUpdate | None = None


class _Spec(Wire, frozen=True):
    strategy: _Strategy | None = None


class _Status(Wire, frozen=True):
    observed_generation: int | None = None


class WireDeployment(WireObject, frozen=True):
    spec: _Spec | None = None
    status: _Status | None = None


def read_deployment(wire: WireDeployment) -> Deployment:
    meta, strategy = wire.metadata, (wire.spec and wire.spec.strategy) or _Strategy()
    rolling, seen = strategy.type in (None, "", "RollingUpdate"), (wire.status or _Status()).observed_generation
    update = strategy.rolling_update or _RollingUpdate()
    return Deployment(
        key=meta.key,
        uid=meta.uid or "",
        rolling=rolling,
        surges=rolling and _is_positive(update.max_surge),
        settled=meta.deletion_timestamp is None and (seen is None or seen >= (meta.generation or 0)),
        annotations=meta.inherited,
        max_unavailable="25%" if update.max_unavailable is None else update.max_unavailable,
    )


def _is_positive(max_surge: int | str | None) -> bool:
    """The default is 25%, and a percentage is rounded up."""
    try:
        return max_surge is None or int(str(max_surge).removesuffix("%")) > 0
    except ValueError:
        raise InputError(f"spec.strategy.rollingUpdate.maxSurge: {max_surge!r} is no number or percentage") from None


class NetworkPolicy(Stored, frozen=True):
    near: tuple[Selector, ...]  # of pods in its own namespace
    far: tuple[Selector, ...]  # of peers in the namespaces that it selects


class _Peer(Wire, frozen=True):
    pod_selector: LabelSelector | None = None
    namespace_selector: Wire | None = None


class _Rule(Wire, frozen=True, rename={"sources": "from"}):
    sources: tuple[_Peer, ...] | None = None
    to: tuple[_Peer, ...] | None = None


class _PolicySpec(Wire, frozen=True):
    pod_selector: LabelSelector | None = None
    ingress: tuple[_Rule, ...] | None = None
    egress: tuple[_Rule, ...] | None = None


class WireNetworkPolicy(WireObject, frozen=True):
    spec: _PolicySpec | None = None


def read_network_policy(wire: WireNetworkPolicy) -> NetworkPolicy:
    spec = wire.spec or _PolicySpec()
    rules = (*(spec.ingress or ()), *(spec.egress or ()))
    peers = [_Peer(spec.pod_selector), *(peer for rule in rules for peer in (*(rule.sources or ()), *(rule.to or ())))]
    near: list[Selector] = []
    far: list[Selector] = []
    for peer in peers:
        if peer.pod_selector:
            (near if peer.namespace_selector is None else far).append(read_selector(peer.pod_selector, "podSelector"))
    return NetworkPolicy(wire.metadata.key, tuple(near), tuple(far))
