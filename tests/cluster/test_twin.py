from random import Random

import pytest

from trimtab.cluster.twin import Twin
from trimtab.testing import cluster, node, pod


def view(state, without=()):
    held = {name: sorted(each.key for each in state.pods_on(name) if each.key not in without) for name in state.nodes}
    return held, {name: state.columns.row_of[name] for name in state.nodes}, dict(state.nodes)


@pytest.mark.parametrize("writes", [5, 5000], ids=["a few writes", "more than are remembered"])
def test_a_twin_is_its_original_without_some_pods_whatever_changes(writes):
    random, names = Random(1), [f"n{n}" for n in range(12)]
    pods = [pod(f"p{n}", on=random.choice([*names, "gone"]), cpu=1) for n in range(40)]
    state, without = cluster(pods, map(node, names)), {f"default/p{n}" for n in range(10)}
    models, twin = list(state.pods.values()), Twin(state, without)
    for step in range(8):
        with state.trial() as trial:
            for _ in range(writes):
                chosen = random.choice(models)
                state.remove("Pod", chosen.key)
                if random.random() < 0.8:
                    state.put(chosen.changed(node_name=random.choice(names)))
            if step == 4:
                state.put(cluster(node("late")).nodes["late"])
            assert view(twin.caught_up()) == view(state, without)
            trial.kept = step % 2 == 0
        assert view(twin.caught_up()) == view(state, without)
