"""Fixtures for tests that run real programs. Each pytest worker starts one control plane and empties it per test."""

import os
from unittest import mock

import pytest

from lab import programs
from lab.controlplane import ControlPlane

# Read on import, before any test swaps the home folder that the cache is in.
_ENVIRONMENT = dict(os.environ)
_missing = "missing program: "


def _or_skip(start, *arguments):
    with mock.patch.dict(os.environ, _ENVIRONMENT, clear=True):
        try:
            return start(*arguments)
        except programs.MissingProgram as error:
            (pytest.fail if programs.under_ci() else pytest.skip)(f"{_missing}{error}")


@pytest.fixture(scope="session")
def program():
    """`program("helm")` is that program's path. Without it the test is skipped, or fails under CI."""
    return lambda name: _or_skip(programs.find, name)


@pytest.fixture(scope="session")
def shared_plane():
    with _or_skip(ControlPlane) as plane:
        yield plane


@pytest.fixture
def own_plane():
    """`with own_plane(*flags) as plane`: a further control plane, whose API server has these flags."""
    return lambda *flags: _or_skip(ControlPlane, programs.DEFAULT_VERSION, flags)


@pytest.fixture
def plane(shared_plane):
    """An empty API server. The test starts the controllers, scheduler and kubelets that it needs."""
    shared_plane.reset()
    yield shared_plane
    shared_plane.stop_clients()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if {"shared_plane", "own_plane"} & set(getattr(item, "fixturenames", ())):
            item.add_marker(pytest.mark.live)


def pytest_terminal_summary(terminalreporter):
    skipped = [report for report in terminalreporter.stats.get("skipped", ()) if _missing in str(report.longrepr)]
    if skipped:
        message = f"{len(skipped)} LIVE TESTS DID NOT RUN for lack of programs: see `make programs`"
        terminalreporter.write_sep("!", message, red=True, bold=True)
