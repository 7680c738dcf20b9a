PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint

demo: .venv/installed
	$(BIN)/absc train --model sir --backbone sentence-transformers/all-MiniLM-L6-v2 --dataset sample \
		--select_on last --save_strategy no --output_dir outputs/demo --overwrite_output_dir >/dev/null
	$(BIN)/python examples/predict.py outputs/demo

test: .venv/installed .venv/oldest/installed
	$(BIN)/pytest

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

.venv/installed: setup.cfg constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

# The oldest supported transformers, apart from the rest: the tests pass checkpoints between the two.
.venv/oldest/installed: tests/oldest.txt | .venv/installed
	rm -rf .venv/oldest
	$(BIN)/python -m pip install --quiet --no-deps --target .venv/oldest --requirement tests/oldest.txt
	touch $@
