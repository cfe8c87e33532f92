"""Applies manifests to a cluster: budgets, quotas and the like first, and then the workloads."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

import msgspec

from trimtab.analysis.manifests.applied import Applied, scaled
from trimtab.analysis.manifests.pods import Maker, add_claim
from trimtab.analysis.manifests.reading import WORKLOADS, Manifest
from trimtab.analysis.manifests.rollout import Rollout
from trimtab.cluster.state import Cluster
from trimtab.descheduling.workloads import is_released, workload_of
from trimtab.errors import InputError
from trimtab.objects.decoder import Decoder
from trimtab.objects.pod import Pod
from trimtab.scheduling.engine import Engine


def apply_manifests(manifests: Sequence[Manifest], cluster: Cluster, engine: Engine, now: datetime) -> Applied:
    applied, decoder, running = Applied(), Decoder(), defaultdict[str, list[Pod]](list)
    for pod in cluster.pods.values() if manifests else ():
        if not (pod.terminating or pod.finished or is_released(pod)):
            running[workload_of(pod, cluster)].append(pod)
    for manifest in sorted(manifests, key=lambda each: each.kind in WORKLOADS):
        try:
            if manifest.kind not in WORKLOADS:
                _apply_other(manifest, cluster, decoder, applied)
            elif reason := _not_run(manifest):
                applied.notes.append(f"{manifest.subject} adds no pod: {reason}.")
            else:
                maker = Maker(manifest, cluster, decoder, now)
                Rollout(manifest, maker, running[manifest.subject], applied, (cluster, engine, now)).run()
        except (InputError, msgspec.ValidationError) as error:
            raise InputError(f"{manifest.file}: {manifest.kind} {manifest.key}: {error}") from None
    return applied


def _apply_other(manifest: Manifest, cluster: Cluster, decoder: Decoder, applied: Applied) -> None:
    if manifest.kind == "PersistentVolumeClaim":
        add_claim(manifest.body, cluster)
    elif new := decoder.convert(manifest.body):
        cluster.put(new)
        if manifest.kind == "PodDisruptionBudget":
            budget = cluster.budgets[new.key]
            scaled(budget.min_available or budget.max_unavailable or 0, 1)  # refused here, where the file is known
            applied.budgets.add(new.key)


def _not_run(manifest: Manifest) -> str | None:
    annotations = manifest.body["metadata"].get("annotations")
    hook = str(annotations.get("helm.sh/hook", "")) if isinstance(annotations, dict) else ""
    if hook and "install" not in hook and "upgrade" not in hook:
        return f"it is a Helm hook for {hook}"
    return "it runs only on its schedule" if manifest.kind == "CronJob" else None
