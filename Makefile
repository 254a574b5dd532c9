PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt
SOURCES := pyproject.toml constraints.txt hatch_build.py $(wildcard conversion/*.py)

.PHONY: serve up test lint format gpu wheel

serve: $(VENV)/.installed
	$(BIN)/mien serve $(ARGS)

up: .env
	docker compose $(if $(GPU),--file docker-compose.yml --file deploy/compose.gpu.yml) up --build $(ARGS)

secret = $$(od -An -N24 -tx1 /dev/urandom | tr -d ' \n')
.env:
	@umask 077; printf 'MIEN_API_KEYS=%s\nREDIS_PASSWORD=%s\n' "$(secret)" "$(secret)" > $@
	@echo "Wrote fresh secrets to .env. Clients need the key in MIEN_API_KEYS."

test: $(VENV)/.installed-dev
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(ARGS)

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(VENV)/.installed-dev
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

# The two builds of ONNX Runtime overwrite each other's files, so both go before one comes back.
gpu: $(VENV)/.installed
	$(BIN)/python -m pip uninstall --quiet --yes onnxruntime onnxruntime-gpu
	$(INSTALL) 'onnxruntime-gpu[cuda,cudnn]'

wheel: $(BIN)/python
	$(BIN)/python -m pip wheel --quiet --no-deps --wheel-dir dist .

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Mien needs Python 3.11 or later. Name one: make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV) || { rm -f $@; exit 1; }

$(VENV)/.installed: $(SOURCES) | $(BIN)/python
	@echo "Installing Mien into $(VENV). The first time takes a minute or two."
	$(INSTALL) --editable .
	@touch $@

$(VENV)/.installed-dev: $(SOURCES) | $(BIN)/python
	@echo "Installing Mien and its development tools into $(VENV)."
	$(INSTALL) --editable '.[dev]'
	@touch $(VENV)/.installed $@
