"""The act on somebody else's evictions. The answers are the interceptor's own; this plays kubectl and Kubernetes."""

from datetime import datetime, timedelta

from msgspec.structs import replace

from trimtab import testing
from trimtab.cluster.state import Cluster
from trimtab.descheduling.cycle.brake import Brake
from trimtab.descheduling.eligibility.budgets import budget_objection
from trimtab.descheduling.interception.judge import MARGIN, Judge
from trimtab.descheduling.interception.upkeep import chores, keep_up
from trimtab.descheduling.interception.verdicts import Terms
from trimtab.descheduling.landing.replacement import renew
from trimtab.descheduling.methods.surge import REVISION_LABEL, released
from trimtab.descheduling.release import Release
from trimtab.descheduling.wording import count, duration
from trimtab.descheduling.workloads import RELEASED
from trimtab.objects.meta import FrozenMap
from trimtab.objects.pod import Pod
from trimtab.scheduling.engine import Engine
from trimtab.web.scene import Scene
from trimtab.web.tour import script
from trimtab.web.tour.act import NOW, Act, act
from trimtab.web.tour.history import START_UP, TICK, History, app_of

_TERMS = Terms("tour", replicas=1)
_PATIENCE = timedelta(minutes=2)


def intercepted_drain(engine: Engine) -> Act:
    cluster = testing.cluster(script.node_to_drain())
    bare, held = (Drain(cluster.snapshot(), engine, NOW, intercepted=each).run() for each in (False, True))
    asked = (
        f"“kubectl drain {script.RETIRING}” evicts {count(len(cluster.pods_on(script.RETIRING)), 'pod')}: three "
        "services of one replica, one of them under a disruption budget, two of a database's three members, and one "
        "of three web pods. What goes down?"
    )
    text = (
        f"Without the interceptor, {bare.outcome()} With it, each eviction is put off until it costs no service: "
        f"{held.outcome()}"
    )
    scene = Scene(
        "Somebody else's drain",
        held.cluster,
        engine,
        text,
        now=NOW,
        marked=[key for key, pod in held.cluster.pods.items() if pod.uid in held.started],
        histories={"Without the interceptor": bare.history.steps, "With it": held.history.steps},
    )
    return act(asked, scene, [scene, held.cluster], cluster)


class Drain:
    """It changes the cluster. As kubectl does, it asks for every pod again each five seconds."""

    def __init__(self, cluster: Cluster, engine: Engine, now: datetime, *, intercepted: bool) -> None:
        self.cluster, self.history = cluster, History(cluster, now)
        self.started: set[str] = set()
        """The UIDs of the replacements."""
        self._engine, self._began, self._now = engine, now, now
        self._brake = Brake() if intercepted else None
        self._refusals: dict[str, str] = {}
        self._emptied: timedelta | None = None

    def run(self) -> "Drain":
        while self._now < self._began + _PATIENCE:
            self._play_kubelets()
            for pod in self._left():
                self._ask(pod)
            self._look_after()
            if self._emptied is None and not self._left():
                self._emptied = self._now - self._began
                self._tell("", "The node is empty", "good")
            self._now += TICK
        if self._emptied is None:
            self._tell("", "kubectl is still trying", "bad")
        return self

    def outcome(self) -> str:
        dark, stuck = self.history.interrupted, " and ".join(map(app_of, self._left()))
        down = f"{' and '.join(dark)} go down" if dark else "nothing goes down"
        end = f"the drain hangs on {stuck}" if self._emptied is None else f"it ends in {duration(self._emptied)}"
        return f"{down}, the database keeps {self.history.fewest['db']} of its 3 members, and {end}."

    def _left(self) -> list[Pod]:
        return sorted(self.cluster.pods_on(script.RETIRING), key=lambda pod: pod.key)

    def _ask(self, pod: Pod) -> None:
        """The API server asks the webhook first, and then the budget."""
        self._count_budgets()
        verdict = self._judge(self._brake).decide(pod) if self._brake else None
        if verdict and not verdict.allows:
            self._refuse(pod, f"Put off: {verdict.why}", "")
        elif objection := budget_objection(pod, self.cluster):
            self._refuse(pod, f"Refused: {objection}", "warn")
        else:
            self.cluster.remove("Pod", pod.key)
            if not Release.on(pod):
                self._replace(pod)
            tone = "bad" if not self.history.ready[app_of(pod)] else "good" if verdict else ""
            self._tell(app_of(pod), f"Evicted: {verdict.why}" if verdict else "Evicted", tone)

    def _refuse(self, pod: Pod, text: str, tone: str) -> None:
        if self._refusals.get(pod.uid) != text:
            self._tell(app_of(pod), text, tone)
        self._refusals[pod.uid] = text

    def _look_after(self) -> None:
        """What an interceptor does between requests. Every image is there, so no pod has to be given back."""
        if not self._brake:
            return
        judge, surging = self._judge(self._brake), [pod for pod in self._left() if Release.on(pod)]
        keep_up(judge, surging)
        for pod, claim in chores(judge, surging).release:
            owner = self.cluster.workload_of(pod)
            assert owner and owner.controller
            revision, until = pod.labels[REVISION_LABEL], claim.until + MARGIN
            note = Release(revision, owner.name, owner.uid, owner.controller.uid, _TERMS.owner, until)
            self.cluster.put(released(pod, self.cluster).changed(annotations=FrozenMap({RELEASED: str(note)})))
            self._replace(pod)

    def _replace(self, pod: Pod) -> None:
        new = renew(pod, self.cluster, self._now)
        self.cluster.put(new.changed(node_name=self._engine.decide(new, self.cluster).node or ""))
        self.started.add(new.uid)

    def _play_kubelets(self) -> None:
        for pod in list(self.cluster.pods.values()):
            if pod.node_name and not pod.ready and pod.created and self._now >= pod.created + START_UP:
                self.cluster.put(pod.changed(phase="Running", ready=True, started=self._now))
                self._tell(app_of(pod), f"A new pod is Ready on {pod.node_name}")

    def _count_budgets(self) -> None:
        """Each is named after its app, and wants one pod Ready."""
        for budget in list(self.cluster.all("PodDisruptionBudget").values()):
            self.cluster.put(replace(budget, disruptions_allowed=max(0, self.history.ready[budget.name] - 1)))

    def _judge(self, brake: Brake) -> Judge:
        return Judge(self.cluster, brake, _TERMS, self._now)

    def _tell(self, app: str, text: str, tone: str = "") -> None:
        self.history.tell(self._now, app, text, tone)
