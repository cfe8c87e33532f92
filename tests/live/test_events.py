from trimtab.live.events import EventWriter, reference


async def test_events_fit_the_servers_limits_and_warnings_do_not_repeat(plane, client):
    events, pod = EventWriter(client, "trimtab.test"), reference("default/" + "x" * 253, "uid")
    async with events.running():
        for _ in range(3):
            events.record(pod, "Failed", "Testing", "é" * 2000, warning=True)
        events.record(reference("absent/pod", "uid"), "Lost", "Testing", "its namespace does not exist")
    (event,) = plane.api.list("Event", "default")
    assert (event["type"], event["reason"], event["message"]) == ("Warning", "Failed", "é" * 512)
    assert events.dropped == 1


def test_warnings_do_not_repeat_however_many_pods_are_pending():
    events = EventWriter(None, "trimtab.test")
    for _ in range(2):
        for n in range(5000):
            events.record(reference(f"default/p{n}", f"uid-{n}"), "Failed", "Testing", "no room", warning=True)
    assert events.backlog == 5000


async def test_a_flood_of_warnings_neither_delays_nor_displaces_other_events(plane, client, monkeypatch):
    monkeypatch.setattr("trimtab.live.events._BACKLOG", 3)
    events = EventWriter(client, "trimtab.test")
    for n in range(4):
        events.record(reference(f"default/p{n}", f"uid-{n}"), "Failed", "Testing", "no room", warning=True)
    events.record(reference("default/bound", "uid"), "Scheduled", "Testing", "done")
    async with events.running(workers=1):
        pass
    written = sorted(plane.api.list("Event", "default"), key=lambda event: int(event["metadata"]["resourceVersion"]))
    assert ([event["reason"] for event in written], events.dropped) == (["Scheduled", *["Failed"] * 3], 1)
