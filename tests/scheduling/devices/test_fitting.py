"""The search against trying every assignment, and the kept answers against a cluster built afresh."""

from itertools import permutations
from random import Random

import pytest

from tests.scheduling.devices.manifests import (
    DRIVER,
    FROM_TEMPLATE,
    OWN,
    ask,
    claim,
    device,
    device_class,
    gpus,
    taken,
    template,
    using,
)
from trimtab.objects.decoder import Decoder
from trimtab.scheduling.engine import Engine
from trimtab.testing import cluster, node, pod

SAME_NUMA = [{"matchAttribute": f"{DRIVER}/numa"}]


@pytest.mark.parametrize("seed", range(60))
def test_it_takes_the_first_assignment_that_works(seed):
    dice = Random(seed)
    sorts = [(dice.randrange(3), dice.randrange(2)) for _ in range(6)]
    wants = [(dice.randrange(3), dice.randint(1, 2)) for _ in range(dice.randint(1, 3))]
    constrained = dice.random() < 0.5
    least_sizes = [size for size, count in wants for _ in range(count)]

    def works(picked):
        large_enough = all(sorts[at][0] >= size for at, size in zip(picked, least_sizes, strict=True))
        return large_enough and not (constrained and len({sorts[at][1] for at in picked}) > 1)

    first = next(filter(works, permutations(range(6), len(least_sizes))), ())
    devices = [device(f"gpu-{n}", size=size, numa=numa) for n, (size, numa) in enumerate(sorts)]
    asks = (ask(f"{OWN}.size >= {size}", count=count) for size, count in wants)
    wanted = claim("c", *asks, constraints=SAME_NUMA * constrained)
    state = cluster(node("a"), device_class(), gpus("a", devices), wanted, pod("new", **using("c")))
    list(Engine().place(state))
    allocation = state.resource_claims["default/c"].allocation
    assert [each.name for each in (allocation.taken if allocation else ())] == [f"gpu-{at}" for at in first]


def hopeless(devices, **fields):
    wanted = claim("c", ask(count=12), ask(count=12), ask(count=8), **fields)
    state = cluster(node("a"), device_class(), gpus("a", devices), wanted, pod("new", **using("c")))
    return Engine().decide(state.pods["default/new"], state).message


def test_devices_that_are_alike_are_not_tried_in_every_combination():
    assert "cannot allocate all claims" in hopeless(31)


def test_a_search_that_would_take_too_long_is_given_up():
    devices = [device(f"gpu-{n}", serial=n) for n in range(32)]
    assert "timed out" in hopeless(devices, constraints=[{"matchAttribute": f"{DRIVER}/serial", "requests": ["r2"]}])


@pytest.mark.parametrize("seed", range(10))
def test_kept_answers_follow_every_change(seed):
    dice, engine, convert = Random(seed), Engine(), Decoder().convert
    shared = gpus("shared", 2, where={"allNodes": True}, model="x")
    state = cluster(device_class(), template("gpu", ask(f'{OWN}.model == "x"', count=2)), shared)
    probe = convert(pod("probe", resourceClaims=FROM_TEMPLATE))

    def change(step):
        name = dice.choice("abc")
        match dice.randrange(7):
            case 0:
                state.put(convert(node(name)))
            case 1:
                state.put(convert(gpus(name, dice.randint(1, 5), model=dice.choice("xxy"))))
            case 2:
                state.remove(*dice.choice([("Node", name), ("ResourceSlice", f"{name}-1-0")]))
            case 3:
                state.put(
                    convert(device_class(selectors=[{"cel": {"expression": dice.choice(["true"] * 3 + ["false"])}}]))
                )
            case 4 if state.pods:
                state.remove("Pod", dice.choice(sorted(state.pods)))
            case _:
                engine.place_one(convert(pod(f"p{step}", resourceClaims=FROM_TEMPLATE)), state)

    for step in range(60):
        before = taken(state)
        with state.trial() as trial:
            change(step)
            engine.decide(probe, state)
            if dice.random() < 0.7:
                trial.keep()
        assert trial.kept or taken(state) == before
        assert len(set(taken(state))) == len(taken(state)) == 2 * len(state.pods)
        assert engine.decide(probe, state).to_document() == engine.decide(probe, state.snapshot()).to_document()
