# A small front for CMake. `make DEPS=no` installs nothing; CMAKE_FLAGS reaches cmake.
BUILD ?= build
DEPS ?= yes
JOBS ?= $(shell nproc)
MAKEFLAGS += --no-print-directory

# What `make pytest` runs, as in TESTS='tests/cli -k help'.
TESTS ?= tests --ignore=tests/gpu
# The first Python that has what the tests need.
PYTHON ?= $(shell for python in python3 /usr/bin/python3; do \
	$$python -c 'import pytest, jsonschema' 2>/dev/null && break; done; echo $$python)
PYTEST = WHYWAIT_BUILD=$(abspath $(BUILD)) $(PYTHON) -m pytest -q -rsfE
# With pytest-xdist, tests run side by side. Many of them sleep, so there is one worker to spare.
TEST_JOBS ?= $(shell expr $(JOBS) + 1)
XDIST = $(shell $(PYTHON) -c 'import xdist' 2>/dev/null && echo --numprocesses $(TEST_JOBS) --dist worksteal)

deps = $(if $(filter yes,$(DEPS)),scripts/deps $(1))
configure = cmake -S . -B $(BUILD) --log-level=WARNING $(CMAKE_FLAGS) $(1)
compile = cmake --build $(BUILD) -j $(JOBS)

.PHONY: all tests test pytest test-gpu demo dist portable deb install clean

all:
	@$(call deps,build)
	@$(call configure)
	@$(compile)

tests:
	@$(call deps,build test)
	@$(call configure,-DBUILD_TESTING=ON)
	@$(compile)

test: tests
	ctest --test-dir $(BUILD) --output-on-failure -j $(JOBS)
	@$(MAKE) pytest

# The end-to-end tests alone, on the build as it is.
pytest:
	$(PYTEST) $(XDIST) $(TESTS)

# One at a time, since they share the GPU.
test-gpu: tests
	$(PYTEST) tests/gpu

demo: all
	@scripts/demo $(BUILD)

dist: all
	@scripts/dist $(BUILD)

# The wheel and the tarball for glibc 2.28. It needs micromamba, mamba or conda, and no root.
portable:
	@scripts/portable $(BUILD)/portable

deb: all
	@$(call deps,package)
	cd $(BUILD) && cpack -G DEB

install: all
	cmake --install $(BUILD) $(if $(PREFIX),--prefix "$(PREFIX)")

clean:
	rm -rf $(BUILD)
