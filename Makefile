PYTHON ?= python3
BIN := .venv/bin
EXTRAS := heif,http,java-scores,jxl,lint,lora,ray,siglip1,test,test-storage,timm

.PHONY: demo test lint

demo: .venv/installed
	$(BIN)/seensaid demo

# In the default order, files with few tests run last. Those are the slowest, and would leave a worker idle.
test: .venv/installed-extras
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

lint: .venv/installed-extras
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --editable .
	touch $@

.venv/installed-extras: pyproject.toml .ci/constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --constraint .ci/constraints.txt --editable ".[$(EXTRAS)]"
	touch $@ .venv/installed
