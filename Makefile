PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready
SUREFOOT := $(BIN)/python -m surefoot

SCALE ?= cpu
OUT ?= runs/reproduce-$(SCALE)
# More options for the sweep, such as --scheduler. At the paper's scale one run fills a GPU.
SWEEP ?= $(if $(filter paper,$(SCALE)),--workers 1)

.PHONY: demo test lint bench reproduce

demo: $(READY)
	$(SUREFOOT) fit --config configs/mdkp_weights.yaml --trainer.max_epochs 5 --trainer.default_root_dir runs/demo

test: $(READY)
	$(BIN)/python -m pytest -q -n 2 --dist worksteal

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(READY)
	$(BIN)/python -m benchmarks

# The report is written even if some runs fail.
reproduce: $(READY)
	$(SUREFOOT) sweep --config configs/sweeps/$(SCALE).yaml --output "$(OUT)" $(SWEEP); \
	status=$$?; $(SUREFOOT) report "$(OUT)" && exit $$status

$(READY): pyproject.toml constraints.txt
	@$(PYTHON) -c "import sys; sys.version_info >= (3, 11) or sys.exit('Surefoot needs Python 3.11 or later, and this \
	is %d.%d. Name a newer one, as in: make PYTHON=python3.12' % sys.version_info[:2])"
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
