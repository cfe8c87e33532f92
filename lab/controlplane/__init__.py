"""A real Kubernetes control plane on loopback, for live tests and benchmarks."""

from lab.controlplane.api import Api, ApiFailure, Object, key_of
from lab.controlplane.kubelets import Kubelets, is_ready
from lab.controlplane.load import read_objects
from lab.controlplane.plane import ControlPlane
from lab.controlplane.process import Process, free_port, wait_for

__all__ = [
    "Api",
    "ApiFailure",
    "ControlPlane",
    "Kubelets",
    "Object",
    "Process",
    "free_port",
    "is_ready",
    "key_of",
    "read_objects",
    "wait_for",
]
