PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test lint speed

install: .venv/installed

# DeepRobust is the peer in tests and benchmarks. Its own requirements need a compiler and are not used here.
.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	$(BIN)/pip install --quiet --constraint constraints.txt --no-deps deeprobust
	touch $@

demo: install
	$(BIN)/graphstress run demo

test: install
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest -q -n 2 --dist loadgroup

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

speed: install
	$(BIN)/python -m tests.speed
