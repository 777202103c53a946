PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint benchmark benchmark-peers

demo: .venv/installed
	$(BIN)/kineme demo

test: .venv/installed
	$(BIN)/pytest

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: .venv/installed
	$(BIN)/python benchmarks/speed.py
	$(BIN)/python benchmarks/units.py
	$(BIN)/python benchmarks/accuracy.py
	$(BIN)/python benchmarks/forecasting.py

benchmark-peers: .venv/installed .venv-peers/installed
	$(BIN)/python benchmarks/accuracy.py --peers .venv-peers/bin/python
	$(BIN)/python benchmarks/forecasting.py --peers .venv-peers/bin/python

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

# The peers have licences and version limits of their own, so they never share kineme's environment.
.venv-peers/installed: benchmarks/peers.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install --quiet --requirement $<
	touch $@
