PYTHON ?= python3
BIN := .venv/bin
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

.PHONY: demo test test-oldest check-install lint

demo: .venv/installed
	$(BIN)/absc train --model sir-onepass --backbone sentence-transformers/all-MiniLM-L6-v2 --dataset sample \
		--config_overrides tagger=true --select_on last --save_strategy no \
		--output_dir outputs/demo --overwrite_output_dir >/dev/null
	$(BIN)/python examples/predict.py outputs/demo

test: .venv/installed .venv/oldest/installed
	$(PYTEST)

# The tests under the oldest supported transformers, but for the one that needs both versions. The newer
# huggingface_hub registers a pytest plugin that the older one lacks.
test-oldest: .venv/installed .venv/oldest/installed
	PYTHONPATH=$(CURDIR)/.venv/oldest $(PYTEST) -p no:huggingface_hub -k "not between_the_oldest"

check-install: .venv/installed
	PYTHON=$(PYTHON) tests/check_install.sh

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
