# Every target builds the environment it needs, in .venv.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-browsers test-r test-spark check bench bench-national docs

demo: .venv/product
	$(BIN)/lungrisk demo

test: .venv/tools
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -m "not browser" --numprocesses auto --maxprocesses 4

test-browsers: .venv/tools
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -m browser
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest tests/firefox

test-r: .venv/tools
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest tests/r

test-spark: .venv-spark/tools
	.venv-spark/bin/pytest tests/cluster

check: .venv/tools
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/tools .venv-bench/tools
	$(BIN)/python benchmarks/one_person.py
	$(BIN)/python benchmarks/serving.py
	.venv-bench/bin/python benchmarks/peers.py
	$(BIN)/python benchmarks/commands.py
	$(BIN)/python benchmarks/intervals.py
	$(BIN)/python benchmarks/imputation.py
	$(BIN)/python benchmarks/extraction.py
	$(BIN)/python benchmarks/pool.py
	$(BIN)/python benchmarks/designs.py
	$(BIN)/python benchmarks/new_models.py
	$(BIN)/python benchmarks/follow_up.py
	$(BIN)/python benchmarks/marker.py
	$(BIN)/python benchmarks/subgroups.py
	$(BIN)/python benchmarks/curves.py
	$(BIN)/python benchmarks/planning.py

bench-national: .venv/product
	$(BIN)/python benchmarks/commands.py against_r growth national national_model

# From nothing each time, since Sphinx warns only of the pages that it reads again.
docs: .venv/docs
	$(BIN)/python docs/generate.py
	rm -rf site
	$(BIN)/python -m sphinx --quiet --fail-on-warning --nitpicky docs site
	@echo "Open site/index.html"

.venv/product: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/docs: .venv/product
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[docs]'
	touch $@

.venv/tools: .venv/product
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@ .venv/docs

# Apart, so that the other tests run without PyArrow.
.venv-spark/tools: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv-spark
	.venv-spark/bin/pip install --quiet --constraint constraints.txt --editable '.[spark]' hypothesis pytest
	touch $@

.venv-bench/tools: pyproject.toml benchmarks/peers.txt
	$(PYTHON) -m venv .venv-bench
	.venv-bench/bin/pip install --quiet --editable . --requirement benchmarks/peers.txt
	touch $@
