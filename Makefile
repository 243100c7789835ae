# Every target makes its own environment in .venv. Needs only Python 3.11 or newer, and make.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# On Linux, torch's default build brings gigabytes of CUDA. Empty this where pip already finds a CPU build.
TORCH_INDEX ?= $(if $(PIP_FIND_LINKS),,https://download.pytorch.org/whl/cpu)
TORCH := $(shell grep -o '^torch==[0-9.]*' constraints.txt)
DATA ?= ../shared/data

.DEFAULT_GOAL := help
.PHONY: help install demo train test lint constraints check-live starter accuracy signals speed

-include ops.mk leaderboard.mk

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "%-13s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

$(VENV)/.train: pyproject.toml constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(if $(TORCH_INDEX),$(BIN)/pip install --quiet --no-deps --index-url $(TORCH_INDEX) $(TORCH))
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[train]'
	$(BIN)/python -m compileall -q egf_batch
	touch $@

$(VENV)/.%: $(VENV)/.train
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[$*]'
	touch $@

install: $(VENV)/.train ## Install egf-batch, with training, into .venv

demo: $(VENV)/.train ## Simulate a grid, train briefly and forecast tomorrow into ./egf-demo
	$(BIN)/egf-batch demo

train: $(VENV)/.train ## Train on the configured store (EGF_STORE, EGF_ZONE); more options in ARGS
	$(BIN)/egf-batch train $(ARGS)

test: $(VENV)/.dev ## Run the tests; those that need real data or servers are skipped without them
	OMP_WAIT_POLICY=passive OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile $(ARGS)

lint: $(VENV)/.dev ## Check style, types and the direction of imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

check-live: $(VENV)/.train ## Check the live data services, which the tests never call
	$(BIN)/python benchmarks/check_live.py

starter: $(VENV)/.train ## Rebuild the starter model from $(DATA)/de.parquet
	$(BIN)/python -m egf_batch.registry.starter $(DATA)/de.parquet

accuracy: $(VENV)/.peers ## Run the accuracy protocol beside LightGBM and Chronos-2; parts in ARGS
	$(BIN)/python -m benchmarks.accuracy $(DATA) $(ARGS)

signals: $(VENV)/.train ## Score the cleanest window, the merit order and the warnings
	$(BIN)/python -m benchmarks.signals $(DATA) $(ARGS)

.venv-statsforecast/bin/python:
	$(PYTHON) -m venv .venv-statsforecast
	.venv-statsforecast/bin/pip install --quiet statsforecast==2.1.1

speed: $(VENV)/.dev $(VENV)/.peers .venv-statsforecast/bin/python ## Time every command beside the peers; needs minio
	$(BIN)/python -m benchmarks.speed $(DATA)/de.parquet $(ARGS) --statsforecast .venv-statsforecast/bin/python

constraints: $(VENV)/.dev ## Pin every dependency again in constraints.txt
	$(BIN)/uv pip compile --quiet --universal --no-header --no-annotate --all-extras pyproject.toml -o constraints.txt
