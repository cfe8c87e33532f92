"""Installs the Helm chart on the test control plane, and runs its pods as local processes."""
