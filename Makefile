PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench validate

# The worked example is too small to pass, so the demo expects the gate's exit code 3.
demo: .venv/installed
	rm -rf build/demo
	$(BIN)/clustergate init build/demo
	cd build/demo && { ../../$(BIN)/clustergate run --report report.html; test $$? -eq 3; }

test: .venv/installed-test
	$(BIN)/pytest -n auto

lint: .venv/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed-bench
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python -m tests.benchmarks $(ONLY)

validate: .venv/installed
	$(BIN)/clustergate validate --full --public-data "$(or $(PUBLIC_DATA),$(error Give PUBLIC_DATA=DIR))" \
		--out data/validation/cells.csv --plot docs/images/validation.svg

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	touch $@
