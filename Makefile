PYTHON ?= python3
VENV ?= .venv
BIN = $(abspath $(VENV))/bin

SHELL = bash -o pipefail

.PHONY: run test quick quick-newest test-windows lint bench fuzz screenshots docs

run: $(VENV)/.run
	@$(BIN)/inspector $(ARGS)

test: $(VENV)/.dev
	$(BIN)/pytest -n auto --maxprocesses 4 --dist worksteal $(ARGS)

# The cheapest tests of each layer, with no browser and no mine.
QUICK = tests/project/test_architecture.py \
	tests/core/test_conversations.py::test_case tests/core/test_turns.py tests/core/test_opencode.py \
	tests/core/test_transforms.py tests/view \
	tests/cli/test_cli.py tests/released/test_python.py \
	tests/tui/test_drawers.py \
	tests/notebook/test_notebook.py::test_static_displays_are_small_and_hold_no_script \
	tests/notebook/test_notebook.py::test_python_can_set_and_observe_the_pipeline \
	tests/notebook/test_pages.py::test_every_link_of_every_case_has_a_target

quick: $(VENV)/.dev
	$(BIN)/pytest -n auto --maxprocesses 4 $(QUICK) $(ARGS)

NEWEST = $(abspath $(VENV))/newest

quick-newest: $(NEWEST)-python/bin/python
	$(MAKE) quick PYTHON=$< VENV=$(NEWEST)

# Windows' own Python under Wine. It needs pipes for all three streams, and Microsoft's C library for NumPy.
# Wine's mount manager is off, since it makes each look at a file several times slower.
# So is its desktop, which ONNX Runtime would start, and which then holds a test's pipes open for ever.
# It cannot download the embedder's model, so it uses the one that `make test` fetched.
WINDOWS = $(abspath $(VENV))/windows
WINE = HF_HOME="Z:$${HF_HOME:-$$HOME/.cache/huggingface}" WINEPREFIX=$(WINDOWS)/prefix WINEDEBUG=-all \
	WINEDLLOVERRIDES="ucrtbase=n,b;mountmgr.sys,winedbg.exe,explorer.exe,mscoree,mshtml=d" wine
WINDOWS_TESTS = tests/core tests/cli tests/tui tests/view
WINDOWS_PYTEST = $(WINE) $(WINDOWS)/python/python.exe -B -m pytest -n 2 --dist worksteal \
	-o cache_dir=Z:$(WINDOWS)/cache $(or $(ARGS),$(WINDOWS_TESTS))

# Now and then Wine fails to start a process ("Internal error"), so a test fails here only if it fails twice.
test-windows: $(WINDOWS)/.ready
	true | $(WINDOWS_PYTEST) --cache-clear 2>&1 | cat || true | $(WINDOWS_PYTEST) --last-failed 2>&1 | cat

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy --platform win32 --cache-dir .mypy_cache/win32

bench: $(VENV)/.dev
	cd tests && $(BIN)/python -m benchmarks $(ARGS)

fuzz: $(VENV)/.dev
	$(BIN)/pip install --quiet -e ".[fuzz]"
	cd tests && $(BIN)/python -m tools.fuzz -max_total_time=120 $(ARGS)

screenshots: $(VENV)/.dev
	cd tests && $(BIN)/python -m tools.make_screenshots

docs: $(VENV)/.dev
	cd tests && $(BIN)/python -m tools.make_docs

$(VENV)/pyvenv.cfg:
	@$(PYTHON) -c 'import sys; sys.exit("Python 3.11 or later is needed: try make PYTHON=python3.11" if sys.version_info < (3, 11) else 0)'
	$(PYTHON) -m venv $(VENV) || { rm -f $@; exit 1; }

$(VENV)/.run: pyproject.toml | $(VENV)/pyvenv.cfg
	$(BIN)/pip install --quiet -e .
	$(BIN)/python -m compileall -q inspector
	touch $@

# The pip that comes with Python 3.11 takes twice as long to resolve these. Some tests run adapters in the older release.
$(VENV)/.dev: pyproject.toml | $(VENV)/pyvenv.cfg
	$(BIN)/pip install --quiet --upgrade "pip>=25.1"
	$(BIN)/pip install --quiet -e ".[dev]"
	$(BIN)/pip install --quiet --no-deps --no-compile --upgrade --target $(VENV)/older mempalace==3.3.5
	$(BIN)/python -m compileall -q inspector
	touch $@ $(VENV)/.run

$(NEWEST)-python/bin/python: | $(VENV)/pyvenv.cfg
	micromamba create --quiet --yes --prefix $(NEWEST)-python --channel conda-forge python=3.14

# Wine 8 lacks two functions that Python calls from 3.12 on, and the one that Rust takes from bcryptprimitives.dll.
$(WINDOWS)/.ready: pyproject.toml | $(VENV)/.dev
	rm -rf $(WINDOWS) && mkdir $(WINDOWS)
	micromamba create --quiet --yes --prefix $(WINDOWS)/python --platform win-64 --channel conda-forge python=3.11
	$(WINE) winecfg -v win10
	printf 'EXPORTS\nProcessPrng = advapi32.SystemFunction036\n' > $(WINDOWS)/random.def
	x86_64-w64-mingw32-ld --shared --entry 0 -o $(WINDOWS)/python/bcryptprimitives.dll $(WINDOWS)/random.def
	$(BIN)/uv pip install --quiet --target $(WINDOWS)/python/Lib/site-packages --python-platform windows \
		--python-version 3.11 --compile-bytecode --requirements pyproject.toml --extra test --extra spellcheck \
		pip hatchling editables
	true | $(WINE) $(WINDOWS)/python/python.exe -m pip install --quiet --no-warn-script-location \
		--no-index --no-deps --no-build-isolation -e . 2>&1 | cat
	cp -r $(VENV)/older $(WINDOWS)/python/older
	touch $@
