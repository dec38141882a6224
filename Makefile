PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready
SUREFOOT := $(BIN)/python -m surefoot

.PHONY: demo test lint bench

demo: $(READY)
	$(SUREFOOT) fit --config configs/mdkp_weights.yaml --trainer.max_epochs 5 --trainer.default_root_dir runs/demo

test: $(READY)
	$(BIN)/python -m pytest -q -n 2

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(READY)
	$(BIN)/python -m benchmarks

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
