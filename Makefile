PYTHON ?= python3
BIN := .venv/bin
NOTEBOOKS := $(patsubst %.py,%.ipynb,$(wildcard notebooks/*.py notebooks/assignments/*.py))
# One more than the cores, since tests often wait for a kernel.
WORKERS ?= $(shell $(PYTHON) -c "import os; print(min(8, os.cpu_count() + 1))")

.PHONY: run test lint book lab results

run: .venv/has-package
	$(BIN)/papermill notebooks/ch2_texture.ipynb out.ipynb -p lam 1 --log-output

test: .venv/has-test .venv/has-book
	$(MAKE) --jobs 2 lint book
	OMP_NUM_THREADS=1 $(BIN)/pytest -n $(WORKERS) --dist loadscope --nbval-lax --nbval-current-env gancond tests $(NOTEBOOKS)

lint: .venv/has-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

book: .venv/has-book
	rm -rf _build
	$(BIN)/jupyter-book build . --warningiserror --keep-going --quiet

lab: .venv/has-lab
	$(BIN)/jupyter lab notebooks

results: .venv/has-test .venv/has-benchmark
	$(BIN)/python scripts/results.py $(NOTEBOOKS)

.venv/has-package: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/has-%: .venv/has-package
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
