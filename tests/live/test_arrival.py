from lab.controlplane import free_port
from tests.live.descheduler.scene import Scene
from tests.live.scheduler.rig import Rig, pod
from trimtab.testing import node


def test_programs_wait_for_an_api_server_that_is_down_at_their_start(plane):
    rig, scene = Rig(plane), Scene(plane)
    rig.add(node("a"), pod("early"))
    plane.apiserver.kill()
    waiting = {rig.start(): rig.port, scene.start("--descheduling-interval=1h", port=(port := free_port())): port}
    assert "cannot reach the API server" in scene.run_once(code=1)
    for process, port in waiting.items():
        process.wait_for_log("Waiting for the API server")
        assert (plane.scrape(port, "/healthz"), plane.scrape(port, "/readyz")) == ("ok", None)
    plane.restart_apiserver()
    for process, port in waiting.items():
        process.wait_until(lambda port=port: plane.scrape(port, "/readyz"), "it to be ready")
    assert rig.bound("early") == "a"


def test_credentials_that_are_refused_are_not_waited_for(plane):
    process = Rig(plane).start(kubeconfig=plane.write_kubeconfig({"token": "wrong"}))
    assert process.wait() == 1
    assert "rejected the credentials" in process.log()
