ifeq ($(OS),Windows_NT)
PYTHON ?= python
BIN := .venv/Scripts
EXE := .exe
else
PYTHON ?= python3
BIN := .venv/bin
EXE :=
endif
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt

# Every file with a test that needs a GPU.
GPU_TESTS := tests/env/jit/test_cuda.py
GPU_TESTS += tests/agents/loading/test_device.py
GPU_TESTS += tests/agents/learning/test_tensor_env.py
GPU_TESTS += tests/agents/learning/test_on_gpu.py
GPU_TESTS += tests/agents/learning/test_shaping.py
GPU_TESTS += tests/agents/learning/test_controls.py
GPU_TESTS += tests/agents/learning/test_gpu_kernels.py

.PHONY: train test test-gpu test-integrations test-install lint docs benchmark
.PRECIOUS: .venv/.installed-%

train: .venv/.installed
	$(BIN)/python train.py $(ARGS)

test: lint docs
	$(BIN)/pytest --numprocesses auto $(ARGS)
	DOMINOES_PLAIN_NUMBA=1 $(BIN)/pytest tests/playthroughs tests/env/jit/test_rows.py tests/env/jit/test_cuda.py

# It installs nothing, since a machine with a GPU often has its own torch and no network.
test-gpu:
	$(or $(wildcard $(BIN)/python$(EXE)),$(PYTHON)) -m pytest --require-gpu -m gpu $(GPU_TESTS) $(ARGS)

test-integrations: .venv/.installed-test,integrations
	$(BIN)/pytest tests/integrations $(ARGS)
	$(BIN)/pytest tests/agents/one_seat tests/docs -k 'one_seat or integrations.md'

test-install:
	$(PYTHON) tests/install/check.py

lint: .venv/.installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

docs: .venv/.installed-test
	$(BIN)/mkdocs build --strict

benchmark: .venv/.installed-benchmark
	$(BIN)/python -m benchmarks $(ARGS)

$(BIN)/python$(EXE):
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/python$(EXE)
	$(INSTALL) --editable .
	@touch $@

.venv/.installed-%: pyproject.toml constraints.txt | $(BIN)/python$(EXE)
	$(INSTALL) --editable '.[$*]'
	@touch $@
