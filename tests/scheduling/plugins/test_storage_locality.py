import pytest

from tests.extensions.configs import scheduler_with
from tests.scheduling import longhorn
from trimtab import InputError, explain
from trimtab.extensions.loading import kinds_read, load_plugins, missing_kinds
from trimtab.objects.decoder import Decoder
from trimtab.scheduling.config import parse_scheduler_config
from trimtab.scheduling.plugins.storage_locality import StorageLocality
from trimtab.testing import cluster, node, pod, volume

LOCAL_ONLY = "stork.libopenstorage.org/preferLocalNodeOnly"
ANYWHERE = "stork.libopenstorage.org/disableHyperconvergence"
PLACES = {
    "home": ("eu", "eu-1", "r1"),
    "rack": ("eu", "eu-1", "r1"),
    "zone": ("eu", "eu-1", "r2"),
    "region": ("eu", "eu-2", "r1"),  # a rack of the same name, in another zone
    "far": ("us", "us-1", "r1"),
    "bare": (),
}


def nodes(down=()):
    keys = [f"topology.kubernetes.io/{level}" for level in ("region", "zone", "rack")]
    made = [node(name, labels=dict(zip(keys, place, strict=False))) for name, place in PLACES.items()]
    for each in made:
        each["metadata"]["annotations"] = {"trimtab.io/storage-down": str(each["metadata"]["name"] in down)}
    return made


def on(claim, names):
    return volume(claim, annotations={"trimtab.io/replica-nodes": names})


def decide(*objects, claims=("data",), annotations=None, down=(), **args):
    state = cluster(
        nodes(down), *objects, pod("db", claims=claims, annotations=annotations), kinds=StorageLocality.kinds
    )
    return explain(state, "db", scheduler_config=scheduler_with("StorageLocality", args=args))


def scores(decision):
    return {name: score for name in PLACES if (score := decision.scores(name).get("StorageLocality"))}


def test_the_node_then_its_rack_zone_and_region():
    decision = decide(on("data", "home"))
    assert (scores(decision), decision.node) == ({"home": 100, "rack": 50, "zone": 25, "region": 10}, "home")


def test_a_volume_scores_by_its_nearest_replica_however_the_list_is_written():
    expected = {"home": 100, "rack": 50, "zone": 25, "region": 100}
    assert scores(decide(on("data", " home,region ,\nhome,gone,"))) == expected


def test_nodes_without_labels_are_not_near_each_other():
    state = cluster(node("a"), node("b"), on("data", "a"), pod("db", claims=["data"]))
    decision = explain(state, "db", scheduler_config=scheduler_with("StorageLocality"))
    assert [decision.scores(name)["StorageLocality"] for name in "ab"] == [100, 0]


def test_volumes_are_averaged_and_those_of_other_drivers_left_out():
    decision = decide(on("data", "home"), on("log", "zone"), volume("other"), claims=("data", "log", "other"))
    assert scores(decision) == {"home": 62, "rack": 37, "zone": 62, "region": 10}


def test_the_labels_can_be_chosen():
    assert scores(decide(on("data", "home"), rackLabel="px/rack"))["rack"] == 25


@pytest.mark.parametrize(
    ("annotations", "args", "feasible"),
    [
        ({}, {"localOnly": True}, 2),
        ({LOCAL_ONLY: "true"}, {}, 2),
        ({LOCAL_ONLY: "True"}, {}, 2),
        ({LOCAL_ONLY: "false"}, {"localOnly": True}, 6),
        ({LOCAL_ONLY: "true", ANYWHERE: "true"}, {"localOnly": True}, 6),
    ],
)
def test_hard_mode(annotations, args, feasible):
    assert len(decide(on("data", "home,far"), annotations=annotations, **args).feasible_nodes) == feasible


def test_hard_mode_wants_every_volume_and_says_so():
    both = decide(on("data", "home,far"), on("log", "far"), claims=("data", "log"), localOnly=True)
    assert both.feasible_nodes == ["far"]
    assert "6 node(s) held no replica of the pod's volume" in decide(on("data", ""), localOnly=True).message


def test_a_pod_can_opt_out_of_all_but_the_check_for_storage_that_is_down():
    decision = decide(on("data", "home"), annotations={ANYWHERE: "true"}, down=["far"])
    assert (scores(decision), decision.verdict("far").reasons) == ({}, ("node(s) had their storage down",))


def test_a_replica_on_storage_that_is_down_does_not_count():
    decision = decide(on("data", "home,far"), down=["home"])
    assert (scores(decision), decision.verdict("home").plugin) == ({"far": 100}, "StorageLocality")


def test_a_pod_without_such_volumes_may_use_a_node_whose_storage_is_down():
    assert len(decide(volume("data"), down=["home"]).feasible_nodes) == 6


@pytest.mark.parametrize("fault", [{"failedAt": longhorn.EARLIER}, {"healthyAt": ""}, {"active": False}])
def test_only_sound_longhorn_replicas_count(fault):
    replicas = [
        longhorn.replica("data", "home", **fault),
        longhorn.replica("data", "far"),
        longhorn.replica("x", "zone"),
    ]
    assert scores(decide(longhorn.volume("data"), replicas)) == {"far": 100}


def test_a_new_longhorn_volume_does_not_strand_its_first_pod():
    unplaced, unused = longhorn.replica("data", "", healthyAt=""), longhorn.replica("data", "far", healthyAt="")
    assert len(decide(longhorn.volume("data"), unplaced, localOnly=True).feasible_nodes) == 6
    assert decide(longhorn.volume("data"), unused, localOnly=True).feasible_nodes == ["far"]


def test_longhorn_must_be_ready_on_the_node():
    managers = [longhorn.node("home", ready=False), longhorn.node("rack"), longhorn.node("far")]
    assert decide(longhorn.volume("data"), managers).feasible_nodes == ["far", "rack"]


@pytest.mark.parametrize("body", [{"spec": None}, {"spec": []}, {"spec": {"volumeName": ["lh-data"]}}, {"status": 3}])
def test_malformed_longhorn_objects_count_for_nothing(body):
    objects = [
        longhorn.replica("data", "home", active=False) | body,
        longhorn.node("home") | body,
        longhorn.node("far"),
    ]
    assert decide(longhorn.volume("data"), longhorn.replica("data", "far"), objects).node == "far"


def test_replicas_are_followed_through_changes_and_trials():
    objects = longhorn.volume("data"), longhorn.replica("data", "home"), pod("db", claims=["data"])
    state, decoder = cluster(nodes(), objects, kinds=StorageLocality.kinds), Decoder(StorageLocality.kinds)

    def feasible():
        config = scheduler_with("StorageLocality", args={"localOnly": True})
        return explain(state, "db", scheduler_config=config).feasible_nodes

    assert feasible() == ["home"]
    with state.trial():
        state.put(decoder.convert(longhorn.replica("data", "home", failedAt=longhorn.EARLIER)))
        state.put(decoder.convert(longhorn.replica("data", "far")))
        assert feasible() == ["far"]
    assert feasible() == ["home"]


def test_longhorn_is_read_only_if_it_is_a_provider_of_an_enabled_plugin():
    def read(document):
        return {kind.plural for kind in kinds_read(parse_scheduler_config(document, load_plugins().scheduling))}

    assert read(scheduler_with("StorageLocality")) == {"replicas", "nodes"}
    assert read(scheduler_with("StorageLocality", args={"providers": ["annotation"]})) == read({}) == set()
    with pytest.raises(InputError, match="did you mean longhorn"):
        read(scheduler_with("StorageLocality", args={"providers": ["longhron"]}))


def test_a_dump_with_longhorn_volumes_and_no_replicas_is_warned_of():
    assert not list(missing_kinds(cluster(volume("data")), StorageLocality.kinds))
    assert "replicas.longhorn.io" in str(list(missing_kinds(cluster(longhorn.volume("data")), StorageLocality.kinds)))
