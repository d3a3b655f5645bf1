PYTHON ?= python3
APP ?= fixtures/shop
# The bundled example has faults on purpose, so finding them is not a failure.
FLAGS ?= $(if $(filter fixtures/shop,$(APP)),--fail-on never)
DEV := .venv-dev/bin
NEEDS_PYTHON = $(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 14) and "horizon-lint needs Python 3.14 or later; name one with make PYTHON=...")'
SOURCES := pyproject.toml $(shell find lint rules -type f ! -name '*.pyc')

.PHONY: check test

check: .venv/installed
	@.venv/bin/horizon-lint check "$(patsubst ~/%,$(HOME)/%,$(APP))" $(FLAGS)

test: .venv-dev/installed
	$(DEV)/ruff check .
	$(DEV)/ruff format --check .
	$(DEV)/mypy
	$(DEV)/lint-imports --no-logo
	$(DEV)/pytest -q -n auto $(PYTEST_FLAGS)

.venv/installed: $(SOURCES)
	@$(NEEDS_PYTHON)
	$(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet '.[probe]'
	@touch $@

.venv-dev/installed: pyproject.toml
	@$(NEEDS_PYTHON)
	$(PYTHON) -m venv .venv-dev
	$(DEV)/pip install --quiet --editable '.[dev]'
	@touch $@
