# Every target sets up what it needs, given Python 3.11 or later.

PYTHON ?= $(shell for name in python3.11 python3; do $$name -c '' 2>/dev/null && echo $$name && break; done)
BIN := .venv/bin
# Named after its inputs, so that a change to them, or a copy of the checkout, installs again.
INSTALLED := .venv/installed-$(firstword $(shell (pwd -P; cat requirements.txt pyproject.toml) | cksum))

.PHONY: demo test test-scale lint generate bench install requirements

demo: install
	exec $(BIN)/veery up --demo $(ARGS)

test: install
	$(BIN)/pytest --numprocesses 3 --dist worksteal $(ARGS)

# The tests that need heavier programs. Jaeger is built with Go.
test-scale: install
	jaeger=$$(scripts/install_jaeger.sh) && VEERY_TEST_JAEGER="$$jaeger" $(BIN)/pytest tests/scale --timeout 900 $(ARGS)

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/buf lint
	$(BIN)/buf breaking --against protos/baseline.binpb
	$(BIN)/python scripts/generate.py --check
	$(BIN)/python scripts/reference.py --check

generate: install
	$(BIN)/python scripts/generate.py
	$(BIN)/python scripts/generate_clients.py
	$(BIN)/python scripts/reference.py

bench: install
	exec $(BIN)/veery bench $(ARGS)

install: $(INSTALLED)

# An existing environment is kept, unless its Python is gone or too old, or it was made in another folder.
$(INSTALLED):
	@grep -qsF "$(CURDIR)/.venv" $(BIN)/activate \
		&& $(BIN)/python -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null \
		|| { $(or $(PYTHON),false) -c 'import sys; sys.exit(sys.version_info < (3, 11))' \
			|| { echo "Veery needs Python 3.11 or later: name it with make PYTHON=..." >&2; exit 1; }; \
			$(PYTHON) -m venv --clear .venv; }
	@$(BIN)/python -m pip --version >/dev/null 2>&1 || $(BIN)/python -m ensurepip
	$(BIN)/python -m pip install --quiet --requirement requirements.txt
	$(BIN)/python -m pip install --quiet --no-deps --no-build-isolation --editable .
	@rm -f .venv/installed-* && touch $@

# After a change to the dependencies in pyproject.toml. This one needs uv; ARGS=--upgrade moves the pins.
requirements:
	uv pip compile pyproject.toml --extra server --extra train --group dev --universal --python-version 3.11 \
		--no-annotate --custom-compile-command "make requirements" --quiet --output-file requirements.txt $(ARGS)
