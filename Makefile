PYTHON ?= python3
BIN = .venv/bin
PEERS = $(or $(GRAMLET_PEERS),.peers)
PLATFORMS = linux-x86_64 linux-arm64 windows-x86_64 macos-arm64 macos-x86_64
SOURCES = pyproject.toml $(shell find src -name '*.py')

# .venv holds the source tree, or the wheel that WHEEL names. TESTS is passed on to pytest.
INSTALLED = .venv/$(if $(WHEEL),wheel,editable)

.PHONY: demo test check docs examples wheel wheels other-systems peers fasttext gensim kenlm seaweedfs benchmarks

demo: .venv-demo/installed
	.venv-demo/bin/gramlet demo

test: $(INSTALLED)
	$(if $(WHEEL),,$(BIN)/python -m gramlet.engine.compiler)
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile $(TESTS)

check: $(INSTALLED)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# The manual as a site, in build/site. Any broken link or missing page is an error.
docs: $(INSTALLED)
	$(BIN)/python -m mkdocs build

# Runs the manual's examples, and writes what they print into its pages.
examples: $(INSTALLED)
	$(BIN)/python -m tools.manual.examples

# Into dist/: the wheel for this machine, or those for all platforms.
wheel: build/pip
	build/pip/bin/pip wheel --quiet --no-deps --wheel-dir dist .

wheels:
	for platform in $(PLATFORMS); do GRAMLET_PLATFORM=$$platform $(MAKE) wheel || exit; done

# Tries the wheels of `make wheels` under qemu and Wine. ONLY picks checks, as in ONLY=windows.
other-systems: build/other-systems/tools/installed
	$(<D)/bin/python -m tools.other_systems $(ONLY) --tests="$(TESTS)"

# The programs that some tests compare with, and their clients. Without them those tests skip.
# They need a C++ compiler, and KenLM needs CMake and Boost.
peers: fasttext gensim kenlm
	$(BIN)/python -m benchmarks.peers annotate

fasttext: $(INSTALLED)
	$(BIN)/pip install --quiet fasttext==0.9.3 gensim==4.4.0
	$(BIN)/python -m benchmarks.fasttext

gensim: $(INSTALLED)
	$(BIN)/pip install --quiet gensim==4.4.0
	$(BIN)/python -m benchmarks.peers gensim-clients

kenlm: $(INSTALLED)
	$(BIN)/python -m benchmarks.kenlm

# The S3 server that the tests of remote files start for themselves. Without it they skip.
seaweedfs: $(PEERS)/seaweedfs/bin/weed

$(PEERS)/seaweedfs/bin/weed:
	micromamba create --yes --quiet --prefix $(abspath $(PEERS))/seaweedfs --channel conda-forge seaweedfs=4.18

# They time the wheel, as users get it. BENCHMARKS names some; by default, all are run.
benchmarks:
	rm -rf dist && $(MAKE) wheel && $(MAKE) .venv/wheel WHEEL=$$(echo dist/*.whl)
	$(BIN)/python -m benchmarks.speed $(BENCHMARKS)
	$(if $(BENCHMARKS),,$(BIN)/python -m benchmarks.papers)

.venv/editable: pyproject.toml
	$(PYTHON) -m venv .venv
	rm -f .venv/wheel
	$(BIN)/pip install --quiet --editable '.[dev]'
	$(BIN)/python -m compileall -q src
	touch $@

.venv/wheel: $(WHEEL)
	$(PYTHON) -m venv .venv
	rm -f .venv/editable
	$(BIN)/pip uninstall --quiet --quiet --yes gramlet numba llvmlite ziglang
	$(BIN)/pip install --quiet '$(WHEEL)[dev]'
	touch $@

.venv-demo/installed: $(SOURCES)
	$(PYTHON) -m venv .venv-demo
	@echo 'Building the kernels, which takes about a minute.'
	.venv-demo/bin/pip install --quiet .
	touch $@

build/pip:
	$(PYTHON) -m venv $@

build/other-systems/tools/installed: tools/other_systems/requirements.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --requirement $<
	touch $@
