PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint

demo: .venv/installed
	$(BIN)/seensaid demo

test: .venv/installed-extras
	$(BIN)/python -m pytest

lint: .venv/installed-extras
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --editable .
	touch $@

.venv/installed-extras: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --editable ".[heif,java-scores,jxl,lint,ray,test,test-storage,timm]"
	touch $@ .venv/installed
