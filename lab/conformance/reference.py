"""Asks the real kube-scheduler about a case.

It starts once the cluster is complete and may only read, so no binding or preemption ever happens. Every probe
therefore meets exactly the cluster that was dumped, and one cluster serves any number of them.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from lab.conformance.case import Answer, Case
from lab.conformance.transcript import VERBOSITY, Transcript
from lab.controlplane import ControlPlane, Object, Process, key_of, wait_for
from trimtab.objects.kinds import BUILT_IN_KINDS
from trimtab.scheduling.versions import Version, parse_version

PARKED = "parked"  # the scheduler name for Pending pods that are part of the cluster

_NOWHERE = {"nodeSelectorTerms": [{"matchExpressions": [{"key": "no-such-label", "operator": "Exists"}]}]}
_PARKED_PROFILE: Object = {
    "schedulerName": PARKED,
    "plugins": {
        "multiPoint": {
            "disabled": [{"name": "*"}],
            "enabled": [{"name": name} for name in ("PrioritySort", "NodeAffinity", "DefaultBinder")],
        }
    },
    "pluginConfig": [
        {
            "name": "NodeAffinity",
            "args": {"addedAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": _NOWHERE}},
        }
    ],
}
_RBAC = {"apiVersion": "rbac.authorization.k8s.io/v1", "metadata": {"name": "reader"}}
_READER: list[Object] = [
    _RBAC | {"kind": "ClusterRole", "rules": [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["list", "watch"]}]},
    _RBAC
    | {
        "kind": "ClusterRoleBinding",
        "roleRef": {"kind": "ClusterRole", "name": "reader"},
        "subjects": [{"kind": "User", "name": "reader"}],
    },
]
_A_DAY = 86400


def control_plane(version: str) -> ControlPlane:
    """The folder of a newer version may pair its kube-scheduler with an API server of 1.34, which needs the gate."""
    gates = ["--feature-gates=ImageVolume=true"] if (parse_version(version) or Version()).minor >= 35 else []
    return ControlPlane(version, ["--enable-priority-and-fairness=false", *gates])


class Observation(NamedTuple):
    dump: list[Object]  # the cluster as the API server has it, without the probes
    answers: list[tuple[Object, Answer]]  # each probe as the API server has it


class Reference:
    def __init__(self, plane: ControlPlane) -> None:
        self._plane, self._api, self.version = plane, plane.api, plane.version
        self.server = parse_version(self._api.request("GET", "/version")["gitVersion"]) or Version()
        self._unsettled = set(BUILT_IN_KINDS)  # the kinds that may have changed since the last dump

    def observe(self, case: Case) -> Observation:
        self._plane.reset()
        early = self._build(case)
        dump = [each for each in self._dump(case) if each["kind"] != "Pod" or key_of(each) not in early]
        scheduler = self._start(case)
        with scheduler.log_file.open() as log:
            answers = list(self._offer(case.probes, early, Transcript(scheduler, log)))
        self._plane.stop_clients()
        scheduler.log_file.unlink()
        return Observation(dump, answers)

    def _build(self, case: Case) -> set[str]:
        """Returns the probes that had to be made beforehand, behind a gate: those with a nomination or own claims."""
        owned = [each for each in case.objects if _owning_pod(each)]
        owners = set(map(_owning_pod, owned))
        early = [each for each in case.probes if _nominated(each) or key_of(each) in owners]
        gated = [each | {"spec": each["spec"] | {"schedulingGates": [{"name": "lab/held"}]}} for each in early]
        others = [_parked(each) for each in case.objects if not _owning_pod(each)]
        self._plane.load([*_READER, *others, *gated])
        self._plane.load(map(self._adopted, owned))
        for each in case.objects:
            if each["kind"] != "Pod" and "deletionTimestamp" in each["metadata"]:
                self._api.delete(each["kind"], key_of(each))  # its finalizer keeps it
        return set(map(key_of, early))

    def _adopted(self, claim: Object) -> Object:
        pod = self._api.get("Pod", _owning_pod(claim))
        owner = claim["metadata"]["ownerReferences"][0] | ({"uid": pod["metadata"]["uid"]} if pod else {})
        return claim | {"metadata": claim["metadata"] | {"ownerReferences": [owner]}}

    def _dump(self, case: Case) -> list[Object]:
        """Also lists the kinds of the last case, to see that they are gone."""
        used = {"Namespace", "Pod", *(each["kind"] for each in case.objects)}
        kinds = [kind for kind in BUILT_IN_KINDS if kind in used | self._unsettled]
        self._unsettled = used
        with ThreadPoolExecutor(len(kinds)) as pool:
            return [each for listed in pool.map(self._settled, kinds) for each in listed]

    def _settled(self, kind: str) -> list[Object]:
        """A kind's objects, once the watch cache that kube-scheduler will list from has them too."""
        listed = self._api.list(kind)
        group = "/apis" if BUILT_IN_KINDS[kind].group else "/api"
        cache = f"{group}/{BUILT_IN_KINDS[kind].api_version}/{BUILT_IN_KINDS[kind].plural}?resourceVersion=0"
        wait_for(lambda: _versions(self._api.request("GET", cache)["items"]) == _versions(listed), f"cached {kind}s")
        return listed

    def _start(self, case: Case) -> Process:
        kubeconfig = self._plane.write_kubeconfig({"token": self._plane.token, "as": "reader"})
        settings = {
            "profiles": [*case.profiles, _parking(parse_version(self.version) or Version())],
            "leaderElection": {"leaderElect": False},
            "clientConnection": {"kubeconfig": str(kubeconfig), "qps": 100_000, "burst": 100_000},
            "podInitialBackoffSeconds": _A_DAY,
            "podMaxBackoffSeconds": _A_DAY,
        }
        # These two change when a pod is tried again, which no probe must be, and not what is decided.
        gates = "" if self.version.startswith("1.32.") else "SchedulerPopFromBackoffQ=false,"
        return self._plane.run(
            [
                self._plane.program("kube-scheduler"),
                f"--config={self._plane.write('scheduler', case.config | settings)}",
                f"--feature-gates={gates}SchedulerAsyncPreemption=false",
                f"--vmodule={VERBOSITY}",
                "--secure-port=0",
            ]
        )

    def _offer(self, probes: list[Object], early: set[str], transcript: Transcript) -> Iterator[tuple[Object, Answer]]:
        for probe in probes:
            key = key_of(probe)
            if key in early:
                stored = self._api.patch("Pod", key, {"spec": {"schedulingGates": None}})
            else:
                stored = self._api.create(probe)
            answer = transcript.answer(key)
            if answer.victims or _nominated(probe):
                self._api.delete("Pod", key)  # or it might hold room against the next
            yield stored, answer


def _parking(version: Version) -> Object:
    """A profile under which a pod fits nowhere, and keeps its nomination.

    From 1.35 a profile with no post-filter takes the nomination away, so it gets one that has nothing to do.
    """
    idle = {"postFilter": {"enabled": [{"name": "DynamicResources"}]}} if version.minor >= 35 else {}
    return _PARKED_PROFILE | {"plugins": _PARKED_PROFILE["plugins"] | idle}


def _versions(objects: list[Object] | None) -> set[str]:
    return {each["metadata"]["resourceVersion"] for each in objects or ()}


def _nominated(pod: Object) -> bool:
    return "nominatedNodeName" in pod.get("status", {})


def _parked(obj: Object) -> Object:
    pending = obj["kind"] == "Pod" and "nodeName" not in obj["spec"]
    return obj | {"spec": obj["spec"] | {"schedulerName": PARKED}} if pending else obj


def _owning_pod(obj: Object) -> str:
    metadata = obj["metadata"]
    owners = [each["name"] for each in metadata.get("ownerReferences", ()) if each["kind"] == "Pod"]
    return f"{metadata['namespace']}/{owners[0]}" if owners else ""
