import os

import pytest
from hypothesis import HealthCheck, settings

pytest_plugins = ["tests.fixtures_live"]

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=50, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def no_real_credentials(monkeypatch, tmp_path_factory):
    """No test can pick up a kubeconfig, an in-cluster token or a state folder of the user's."""
    for name in list(os.environ):
        if name == "KUBECONFIG" or name.startswith(("KUBERNETES_SERVICE_", "XDG_STATE_", "XDG_CONFIG_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
