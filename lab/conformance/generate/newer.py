"""Adds the fields of 1.35 and 1.36 to a case. They have their own dice, so the rest of a seed stays as it is."""

from lab.conformance.case import Case
from lab.conformance.generate.dice import IMAGES, Dice, present
from lab.controlplane import Object

_FEATURES = ("RestartAllContainersOnContainerExits", "UserNamespacesHostNetworkSupport", "SomeLaterFeature")
_RESTART_ALL = {
    "restartPolicy": "Always",
    "restartPolicyRules": [{"action": "RestartAllContainers", "exitCodes": {"operator": "In", "values": [42]}}],
}


def add_newer_fields(case: Case, seed: int, server_minor: int) -> None:
    """An API server before 1.36 keeps only the image volumes."""
    dice = Dice(f"newer {seed}")
    for spec in (probe["spec"] for probe in case.probes if dice.chance(0.2)):
        mounted = [{"name": f"image-{n}", "image": {"reference": each}} for n, each in enumerate(dice.some(IMAGES))]
        spec["volumes"] = spec.get("volumes", []) + mounted
    if server_minor < 36:
        return
    for spec in (probe["spec"] for probe in case.probes if dice.chance(0.15)):
        sidecars = [each for each in spec.get("initContainers", ()) if "restartPolicy" in each]
        dice.choice(spec["containers"] + sidecars).update(_RESTART_ALL)
    for each in case.objects:
        if each["kind"] == "Node":
            each["status"]["declaredFeatures"] = sorted(dice.some(_FEATURES, 1, 3))
        elif each["kind"] == "Pod" and "nodeName" in each["spec"]:
            each["status"] |= _pod_level_grant(dice) if "resources" in each["spec"] or dice.chance(0.2) else {}


def _pod_level_grant(dice: Dice) -> Object:
    def amounts() -> Object:
        return present({"cpu": dice.pick(None, "100m", "1", "2"), "memory": dice.pick(None, "100Mi", "1Gi", "3Gi")})

    return present({"resources": dice.maybe(0.85, {"requests": amounts()}), "allocatedResources": amounts()})
