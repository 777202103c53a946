PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint docs benchmark benchmark-peers

demo: .venv/runs
	$(BIN)/kineme demo

test: .venv/develops
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: .venv/develops
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/develops
	$(BIN)/mkdocs build --strict --quiet

benchmark: .venv/develops
	for name in accuracy robustness units labels beyond forecasting sweep reading scale page timings; do \
		$(BIN)/python benchmarks/$$name.py || exit 1; \
	done

benchmark-peers: .venv/develops .venv-peers/installed .venv-moseq/installed
	$(BIN)/python benchmarks/accuracy.py --peers .venv-peers/bin/python
	$(BIN)/python benchmarks/forecasting.py --peers .venv-peers/bin/python
	$(BIN)/python benchmarks/scale.py sizes --cases 0 1 \
		--peers .venv-peers/bin/python --moseq .venv-moseq/bin/python

.venv/runs: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/develops: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@ .venv/runs

# The peers have licences and version limits of their own, so they never share kineme's environment.
.venv-%/installed: benchmarks/%.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --requirement $<
	touch $@
