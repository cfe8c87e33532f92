"""What happens in a scene that is played on a clock, and what it costs the apps."""

from collections import Counter
from datetime import datetime, timedelta

from trimtab.cluster.state import Cluster
from trimtab.objects.pod import Pod
from trimtab.web.scene import Happening

TICK, START_UP = timedelta(seconds=5), timedelta(seconds=20)


def app_of(pod: Pod) -> str:
    return pod.labels["app"]


class History:
    def __init__(self, cluster: Cluster, began: datetime) -> None:
        self._cluster, self._began = cluster, began
        self.steps: list[Happening] = []
        self.fewest = dict(self.ready)
        """For each app, the fewest Ready pods that it has had at any step."""

    @property
    def ready(self) -> Counter[str]:
        return Counter(app_of(pod) for pod in self._cluster.pods.values() if pod.ready)

    @property
    def down(self) -> set[str]:
        return self.fewest.keys() - self.ready.keys()

    @property
    def interrupted(self) -> list[str]:
        return sorted(app for app, pods in self.fewest.items() if not pods)

    def tell(self, now: datetime, app: str, text: str, tone: str = "") -> None:
        ready = self.ready
        self.fewest = {name: min(pods, ready[name]) for name, pods in self.fewest.items()}
        minutes, seconds = divmod((now - self._began).seconds, 60)
        self.steps.append(Happening(f"{minutes}:{seconds:02}", app, text, ready[app] if app else None, tone))
