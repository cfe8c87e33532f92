import threading

from lab.controlplane import free_port
from tests.live.scheduler.rig import pod, priority_class
from tests.live.scheduler.server import extender
from trimtab.testing import node


def managing(name):
    return {"managedResources": [{"name": f"example.com/{name}", "ignoredByScheduler": True}]}


def wanting(name, *resources):
    return pod(name, requests={f"example.com/{each}": 1 for each in resources or [name]})


def test_an_extender_filters_scores_and_binds(rig):
    asked = []

    def filter_nodes(question):
        asked.append(question)
        refused = question["Pod"]["metadata"]["annotations"]["refused"].split()
        kept = [each for each in question["Nodes"]["items"] if each["metadata"]["name"] not in refused]
        return {"nodes": {"items": kept}, "failedNodes": dict.fromkeys(refused, "no replica here"), "error": ""}

    def prioritize(question):
        return [{"Host": "busy", "Score": 10}, {"Host": "stranger", "Score": 10}]

    def bind(question):
        metadata = {"name": question["PodName"], "uid": question["PodUID"], "annotations": {"bound-by": "extender"}}
        binding = {"metadata": metadata, "target": {"name": question["Node"]}}
        rig.api.raw(
            "POST", rig.api.path("Pod", f"{question['PodNamespace']}/{question['PodName']}", "binding"), binding
        )
        return {"Error": ""}

    rig.add(node("busy"), node("idle"), node("other"), node("cordoned", unschedulable=True))
    rig.add(pod("resident", on="busy", cpu=3))
    cases = {"scored": "other", "filtered": "busy idle", "nowhere": "busy idle other"}
    rig.add(*(pod(name, annotations={"refused": refused}) for name, refused in cases.items()))
    with extender(filter=filter_nodes, prioritize=prioritize, bind=bind) as url:
        verbs = {"filterVerb": "filter", "prioritizeVerb": "prioritize", "bindVerb": "bind"}
        rig.start(extenders=[{"urlPrefix": url, "weight": 2, **verbs}])
        assert (rig.bound("scored"), rig.bound("filtered")) == ("busy", "other")
        assert rig.pod("scored")["metadata"]["annotations"]["bound-by"] == "extender"
        assert rig.event("scored", "Scheduled")
        rig.pending("nowhere", "0/4 nodes are available: 1 node(s) were unschedulable, 3 no replica here.")
    assert {each["metadata"]["name"] for each in asked[0]["Nodes"]["items"]} == {"busy", "idle", "other"}
    assert asked[0]["Nodes"]["items"][0]["status"]["allocatable"]["cpu"] == "4"


def test_extenders_that_are_slow_or_down(rig):
    recovered = threading.Event()

    def slow(question):
        recovered.wait(120)
        return {"NodeNames": question["NodeNames"]}

    down = f"http://127.0.0.1:{free_port()}"
    rig.add(node("a"), node("b"), pod("plain"), *map(wanting, ("slow", "down", "optional", "scorer", "stork")))
    with extender(slow=slow, stork=lambda _: (400, "no online node\n")) as url:
        rig.start(
            podMaxBackoffSeconds=1,
            extenders=[
                {
                    "urlPrefix": url,
                    "filterVerb": "slow",
                    "httpTimeout": "500ms",
                    "nodeCacheCapable": True,
                    **managing("slow"),
                },
                {"urlPrefix": url, "filterVerb": "stork", **managing("stork")},
                {"urlPrefix": down, "filterVerb": "filter", **managing("down")},
                {
                    "urlPrefix": down,
                    "filterVerb": "filter",
                    "bindVerb": "bind",
                    "ignorable": True,
                    **managing("optional"),
                },
                {"urlPrefix": down, "prioritizeVerb": "prioritize", "weight": 1, **managing("scorer")},
            ],
        )
        assert rig.pending("slow", "no answer in 0.5 s")["reason"] == "SchedulerError"
        rig.pending("down", f"failed filter with extender at URL {down}/filter: Connection refused")
        rig.pending("stork", "code 400 no online node")
        assert all(map(rig.bound, ("plain", "optional", "scorer")))
        recovered.set()
        assert rig.bound("slow")
    assert not rig.node_of("down")
    assert rig.metric("trimtab_scheduler_extender_errors_total", verb="prioritize") == 1


def test_an_extender_has_the_last_word_on_victims(rig):
    def brief(question):
        offered = question["NodeNameToMetaVictims"]
        return {"NodeNameToMetaVictims": {name: victims for name, victims in offered.items() if name != "a"}}

    def whole(question):
        spared = {
            name: {"Pods": [{"UID": each["metadata"]["uid"]} for each in victims["Pods"]]}
            for name, victims in question["NodeNameToVictims"].items()
            if victims["Pods"][0]["metadata"]["name"] != "on-b"
        }
        return {"NodeNameToMetaVictims": spared}

    rig.add(*(priority_class(name, rank) for rank, name in enumerate(("a", "b", "c", "urgent"))))
    rig.add(*(node(name, cpu=1) for name in "abc"), *(pod(f"on-{n}", on=n, cpu=1, priorityClassName=n) for n in "abc"))
    rig.add(pod("urgent", cpu=1, priorityClassName="urgent"))
    rig.plane.start_kubelets()
    with extender(brief=brief, whole=whole) as url:
        chain = [
            {"urlPrefix": url, "preemptVerb": "brief", "nodeCacheCapable": True},
            {"urlPrefix": url, "preemptVerb": "whole"},
        ]
        rig.start(extenders=chain)
        assert rig.bound("urgent") == "c"
    assert rig.pod("on-a") and rig.pod("on-b") and not rig.pod("on-c")
