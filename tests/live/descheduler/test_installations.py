import pytest

from tests.live.descheduler.rollouts import deployment
from trimtab.errors import InputError
from trimtab.live.state.installations import find_state


def installed(name, kind):
    runner = deployment(name)
    runner["metadata"]["labels"] = {"app.kubernetes.io/component": "descheduler"}
    template = runner["spec"]["template"]
    template["spec"]["containers"][0]["args"] = ["descheduler", f"--state-configmap=default/{name}-state"]
    if kind == "Deployment":
        return runner
    template["spec"]["restartPolicy"] = "Never"
    spec = {"schedule": "@daily", "jobTemplate": {"spec": {"template": template}}}
    return runner | {"apiVersion": "batch/v1", "kind": kind, "spec": spec}


async def test_the_charts_descheduler_is_found_and_one_of_several_must_be_chosen(plane, client):
    assert await find_state(client, None) == "kube-system/trimtab-descheduler"
    plane.api.create(installed("one", "CronJob"))
    assert await find_state(client, None) == "default/one-state"
    plane.api.create(installed("two", "Deployment"))
    with pytest.raises(InputError, match="default/one-state, default/two-state"):
        await find_state(client, None)
    assert await find_state(client, "a/b") == "a/b"


async def test_an_argument_that_names_no_config_map_is_not_taken_for_one(plane, client):
    plane.api.create(installed("one", "CronJob"))
    runner = installed("two", "Deployment")
    runner["spec"]["template"]["spec"]["containers"][0]["args"] = ["--state-configmap=$(NAMESPACE)/state"]
    plane.api.create(runner)
    assert await find_state(client, None) == "default/one-state"
