"""Development rigs: the test control plane, benchmarks and long runs. Not part of the package."""
