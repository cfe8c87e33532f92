"""The containers of a pod, with their requests and ports, and the status of a resize."""

from lab.conformance.generate.dice import FPGA, GPU, HUGEPAGES, IMAGES, Dice, present
from lab.controlplane import Object
from trimtab.objects.quantity import parse_milli

OVERHEAD = {"cpu": "120m", "memory": "100Mi"}
_CPU = ("0", "1m", "50m", "100m", "250m", "333m", "500m", "1")
_MEMORY = ("0", "1500m", "64Mi", "100M", "256Mi", "500Mi", "1Gi", "1.5Gi")
_LARGE = {"cpu": ("1", "1500m", "2", "3", "5"), "memory": ("1Gi", "2Gi", "3Gi", "6Gi")}


def container_fields(dice: Dice, large: float) -> Object:
    """The part of a pod's spec that says what runs. `large` is the chance that it asks for much of a node."""
    main = dice.several(lambda: _container(dice), 3)
    init = dice.several(lambda: _container(dice), 3) if dice.chance(0.25) else []
    if dice.chance(large):
        name = dice.pick("cpu", "cpu", "memory")
        main[0]["resources"]["requests"][name] = dice.choice(_LARGE[name])
        main[0]["resources"]["limits"].pop(name, None)
    for each in init:
        each.update(present({"restartPolicy": dice.maybe(0.5, "Always")}))
    for number, each in enumerate(main + init):
        each["name"] = f"c{number}"
    if dice.chance(0.2):
        for number, each in zip(dice.sample((80, 443), 2), dice.some(main + init), strict=False):
            each["ports"] = [_port(dice, number)]
    fields = {
        "containers": main,
        "initContainers": init or None,
        "runtimeClassName": dice.maybe(0.1, "sandbox"),
        "resources": dice.maybe(0.12, _pod_level(dice, main + init)),
        "hostNetwork": dice.maybe(0.05, True),
    }
    return present(fields)


def _container(dice: Dice) -> Object:
    usual = {"cpu": dice.maybe(0.75, dice.choice(_CPU)), "memory": dice.maybe(0.75, dice.choice(_MEMORY))}
    requests = present(usual | {"ephemeral-storage": dice.maybe(0.12, dice.pick("0", "1Gi", "6Gi"))})
    limits = {
        GPU: dice.maybe(0.1, dice.pick("0", "1", "2")),
        FPGA: dice.maybe(0.03, "1"),
        HUGEPAGES: dice.maybe(0.06 * ("cpu" in requests), dice.pick("128Mi", "512Mi")),
        "cpu": dice.maybe(0.05, "1"),
    }
    return {"image": dice.choice(IMAGES), "resources": {"requests": requests, "limits": present(limits)}}


def _port(dice: Dice, number: int) -> Object:
    address = dice.pick(None, "0.0.0.0", "192.0.2.1", "192.0.2.2")
    host_port, protocol = dice.maybe(0.9, number), dice.pick(None, "TCP", "UDP")
    return present({"containerPort": number, "hostPort": host_port, "hostIP": address, "protocol": protocol})


def _pod_level(dice: Dice, containers: list[Object]) -> Object | None:
    """The API server wants at least what the containers add up to."""
    asked = [each["resources"]["limits"] | each["resources"]["requests"] for each in containers]
    if any(HUGEPAGES in each for each in asked):
        return None
    extra = {"cpu": dice.pick(0, 300), "memory": dice.pick(0, 2**28 * 1000)}
    totals = {name: extra[name] + sum(parse_milli(each.get(name)) for each in asked) for name in extra}
    return {"requests": {name: f"{totals[name]}m" for name in dice.some(list(totals))}}


def resize_status(dice: Dice, spec: Object) -> Object:
    """What a kubelet reports while the containers have other resources than their spec asks."""

    def amounts() -> Object:
        return present({"cpu": dice.maybe(0.9, dice.choice(_CPU)), "memory": dice.maybe(0.9, dice.choice(_MEMORY))})

    def status(container: Object) -> Object:
        granted = {"resources": dice.maybe(0.85, {"requests": amounts()}), "allocatedResources": amounts()}
        return {"name": container["name"], "image": container["image"], "imageID": ""} | present(granted)

    pending = {"type": "PodResizePending", "status": "True", "reason": dice.pick("Infeasible", "Deferred")}
    return {
        "containerStatuses": [status(each) for each in spec["containers"]],
        "initContainerStatuses": [status(each) for each in spec.get("initContainers", ())],
        "conditions": [pending] if dice.chance(0.6) else [],
    }
