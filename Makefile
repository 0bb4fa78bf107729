PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready

.PHONY: demo test lab bench check-release

demo: $(READY)
	$(BIN)/wheatnb demo --out demo

test: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n auto --maxprocesses 4 --dist worksteal

lab: $(READY)
	$(BIN)/jupyter lab notebooks/00_start_here.ipynb

bench: $(READY)
	$(BIN)/pytest -m benchmark -s tests/benchmarks

check-release: $(READY)
	$(BIN)/pytest -m release -s

$(READY): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".[accurate,cluster,train,dev]"
	touch $@
