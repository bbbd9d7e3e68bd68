PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin

# Many container images set this. Each of our many short processes would then compile the source anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test lint bench

# Start a server with example leagues playing. Pass flags as: make run ARGS="--port 9000"
run: $(VENV)/.runs
	@exec $(BIN)/matchyard demo $(ARGS)

test: $(VENV)/.tests
	$(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile $(ARGS)

# mypy needs the `train` extra, to check the trainer against torch.
lint: $(VENV)/.tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Every benchmark, or some of them: make bench ARGS="programs onnx"
bench: $(VENV)/.tests
	$(BIN)/python -m benchmarks $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.runs: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

$(VENV)/.tests: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	@touch $@ $(VENV)/.runs
