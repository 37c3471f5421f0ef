# Each target sets up .venv from the pins in constraints.txt. ARGS goes to the command:
#   make train ARGS="experiment=smoke"
PYTHON ?= $(firstword $(foreach name,python3 python3.13 python3.12 python3.11,$(shell \
	$(name) -c 'import sys; (3, 11) <= sys.version_info < (3, 14) and print("$(name)")' 2>/dev/null)))
VENV := .venv
PINS := constraints.txt
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --constraint $(PINS)
# On Linux, the default build of torch brings gigabytes of CUDA libraries.
TORCH ?= $(shell [ "$$(uname)" = Linux ] && [ ! -e /proc/driver/nvidia ] \
	&& ! command -v nvidia-smi >/dev/null && echo cpu || echo default)
CPU_TORCH = --no-deps "$$(grep '^torch==' $(PINS))+cpu"

.PHONY: train install test quick-test lowest-test notebooks lint bench gpu-check

train: $(VENV)/installed
	$(BIN)/uttt-zero train $(ARGS)

install: $(VENV)/installed

test: $(VENV)/installed-dev
	$(BIN)/python -m compileall -q uttt_zero
	$(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder $(ARGS)

quick-test: $(VENV)/installed-dev
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m "not slow" $(ARGS)

# The quick tests, with each dependency at its lower bound.
lowest-test: .venv-lowest/pins.txt
	$(MAKE) quick-test VENV=.venv-lowest PINS=$<

# On small settings, leaving the files as they are.
notebooks: $(VENV)/installed-dev
	PATH="$(CURDIR)/$(BIN):$$PATH" SMALL_NOTEBOOKS=1 jupyter execute notebooks/*.ipynb

bench: $(VENV)/installed-dev
	$(BIN)/uttt-zero bench $(ARGS)

# For a GPU's owner. ARGS=mps checks a Mac's, and ARGS=cpu is a rehearsal.
gpu-check: $(VENV)/installed-dev
	$(BIN)/python experiments/gpu_check.py $(ARGS)

lint: $(VENV)/installed-dev node_modules
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	npm run --silent lint

node_modules: package-lock.json
	npm ci --no-audit --no-fund
	touch $@

$(BIN)/pip:
	$(if $(PYTHON),,$(error uttt-zero needs Python 3.11 to 3.13: name one with PYTHON=))
	$(PYTHON) -m venv $(VENV)

.venv-lowest/pins.txt: pyproject.toml
	mkdir -p $(@D)
	sed -n 's/.*"\([a-z][a-z-]*\)>=\([0-9.]*\)[,"].*/\1==\2/p' $< | grep -v ^hatchling > $@

# A mirror that pip already knows may have the CPU build. If not, torch's makers do.
$(VENV)/torch-cpu: $(PINS) | $(BIN)/pip
	$(PIP) --quiet $(CPU_TORCH) 2>/dev/null || \
		$(PIP) $(CPU_TORCH) --index-url https://download.pytorch.org/whl/cpu
	touch $@

$(VENV)/torch-default: | $(BIN)/pip
	touch $@

$(VENV)/installed: pyproject.toml $(PINS) $(VENV)/torch-$(TORCH)
	$(PIP) --editable .
	touch $@

$(VENV)/installed-dev: pyproject.toml $(PINS) $(VENV)/torch-$(TORCH)
	$(PIP) --editable '.[dev]'
	touch $@ $(VENV)/installed
