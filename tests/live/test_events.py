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
