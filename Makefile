PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
READY := $(VENV)/.ready

# Nothing below may pick up a real cluster's credentials.
unexport KUBECONFIG KUBERNETES_SERVICE_HOST KUBERNETES_SERVICE_PORT

.PHONY: demo test long lint programs churn drain conformance bench soak sentinel-soak demo-cluster image clean

demo: $(READY)
	$(BIN)/trimtab report -f examples/shop/cluster.yaml

# Hundreds of tests start the program, and where Python is told to keep no bytecode, each would compile it anew.
test: lint programs
	$(BIN)/python -m compileall -q src lab
	$(BIN)/pytest -n 2 --dist loadfile $(ARGS)

# The live tests that take too long for every change.
long: programs
	$(BIN)/pytest -m long $(ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Installs etcd, Kubernetes and the other programs that the live tests run.
programs: $(READY)
	$(BIN)/python -m lab.programs

churn drain conformance bench soak: programs
	$(BIN)/python -m lab.$@ $(ARGS)

sentinel-soak: programs
	$(BIN)/python -m lab.sentinel_soak $(ARGS)

demo-cluster: programs
	$(BIN)/python -m lab.demo_cluster $(ARGS)

# Builds the Dockerfile and runs its command. It needs root, buildah and debootstrap.
image:
	lab/image.sh

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt -e '.[dev,otel]'
	touch $@

clean:
	rm -rf $(VENV) .mypy_cache .ruff_cache .pytest_cache .hypothesis .import_linter_cache
