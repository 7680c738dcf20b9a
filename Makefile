PYTHON ?= python3
BIN := .venv/bin
# TORCH=cpu takes torch's build without CUDA, which saves gigabytes on Linux. Any --torch-backend of uv works.
TORCH ?=
# INSTALLER=uv is faster, but follows pip's settings only for torch.
INSTALLER ?= pip
PIP_FLAGS ?=
IS_RECENT := -c 'import sys; sys.exit(sys.version_info < (3, 11))'
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder

.PHONY: demo test test-fast test-gpu test-oldest check-install lint docs

demo: .venv/installed
	$(BIN)/absc train examples/demo.yaml --output_dir outputs/demo --overwrite_output_dir >/dev/null
	$(BIN)/python examples/predict.py outputs/demo
	$(BIN)/absc analyze outputs/demo --input_file examples/demo_reviews.csv --output_dir outputs/demo_analysis --group_by product --date_column date --rating_column rating

test: .venv/installed .venv/oldest/installed
	$(PYTEST)

test-fast: .venv/installed
	$(PYTEST) -m "not slow"

# `make test` hides any GPU, as its tolerances are a CPU's.
test-gpu: .venv/installed
	ABSC_TEST_DEVICE=$(or $(DEVICE),cuda) $(BIN)/pytest tests/models/test_accelerators.py

# The tests under the lower bounds of setup.cfg, but for the one that needs two versions of transformers. The newer
# huggingface_hub registers a pytest plugin that the older one lacks.
test-oldest: .venv/installed .venv/oldest/installed .venv/lower_bounds/installed
	PYTHONPATH=$(CURDIR)/.venv/oldest:$(CURDIR)/.venv/lower_bounds $(PYTEST) -p no:huggingface_hub -k "not between_the_oldest"

check-install: .venv/installed
	PYTHON=$(PYTHON) tests/check_install.sh

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Builds the manual into site/. A broken link, or a page that mkdocs.yml does not list, fails the build.
docs: .venv/installed
	$(BIN)/mkdocs build --strict

.venv/installed: setup.cfg constraints.txt
	@$(BIN)/python $(IS_RECENT) 2>/dev/null || $(PYTHON) $(IS_RECENT) || \
		{ echo "$(PYTHON) is not Python 3.11 or later. Name one that is, as in: make PYTHON=python3.12" >&2; exit 1; }
	$(BIN)/python $(IS_RECENT) 2>/dev/null || $(PYTHON) -m venv --clear .venv
ifneq ($(TORCH),)
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --torch-backend $(TORCH) --constraint constraints.txt torch
endif
ifeq ($(INSTALLER),uv)
	$(BIN)/python -m pip install --quiet $(PIP_FLAGS) --constraint constraints.txt --no-deps torch uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --constraint constraints.txt --editable '.[dev]'
else
	$(BIN)/python -m pip install --quiet $(PIP_FLAGS) --constraint constraints.txt --editable '.[dev]'
endif
	touch $@

# Older versions, apart from the rest. transformers has a folder to itself, as `make test` passes checkpoints between two.
.venv/oldest/installed .venv/lower_bounds/installed: .venv/%/installed: tests/%.txt | .venv/installed
	rm -rf $(@D)
	$(BIN)/python -m pip install --quiet $(PIP_FLAGS) --no-deps --target $(@D) --requirement $<
	touch $@
