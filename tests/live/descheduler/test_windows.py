from trimtab.testing import workload


def test_a_window_that_cannot_be_read_keeps_the_pod_and_tells_its_team(scene):
    scene.tainted(1, *workload("typo", ["old"], annotations={"trimtab.io/window": "at night"}))
    scene.come_alive()
    assert "cannot be read" in scene.run_once()
    assert [pod["metadata"]["name"] for pod in scene.staying_on("old")] == ["typo-0"]
    assert [event["involvedObject"]["name"] for event in scene.events("WindowUnreadable")] == ["typo-0"]
