# README.md says how to build and install; docs/testing.md describes the checks.

PREFIX ?= /usr/local
BACKEND ?= cpu
# A folder of Matrix Market files that the benchmark takes too.
MATRICES ?=
# The GPUs to precompile kernels for, as in "sm_90 gfx942", and a log of other kernels than the usual.
ARCHS ?=
KERNELS ?=
CARGO ?= cargo
CFLAGS ?= -O2 -g
# What users run is optimised. Checks use the dev profile, for its assertions and quick builds.
PROFILE ?= $(if $(filter all demo demo-bicgstab bench install,$(or $(MAKECMDGOALS),all)),release,dev)

# Tools that are fetched on first use, unless these name a copy that has them.
VENV ?= build/venv
HIPRTC ?= build/hiprtc
HIPRTC7 ?= build/hiprtc7
KERNEL_CACHE ?= build/kernel-cache

OUT := $(abspath $(or $(CARGO_TARGET_DIR),target))/$(PROFILE:dev=debug)
PACKS := $(ARCHS:%=$(OUT)/kernels/%.pack)
# Empty if `make` has left all that `make install` needs. Then that calls no cargo, which root may lack.
UNBUILT = $(shell find Cargo.toml Cargo.lock build.rs src kernels $(KERNELS) -newer $(OUT)/built 2>&1 | head -n 1; \
    for pack in $(PACKS); do grep -qsxF "$$pack $(KERNELS)" $(OUT)/built || echo "$$pack"; done)
C99 := -std=c99 -Wall -Wextra -Iinclude -Iinclude/rocsparse/cusparse
objects = $(patsubst %.c,build/%.o,$(wildcard $(1:%=%/*.c)))
# $(call with,DIR) is an environment that finds our tools and libraries, and any in DIR.
with = PATH="$(OUT):$$PATH" LD_LIBRARY_PATH=$(OUT)$(1:%=:$(CURDIR)/%)$${LD_LIBRARY_PATH:+:$$LD_LIBRARY_PATH}

.PHONY: all library simgpu demo demo-bicgstab test-bicgstab bench install headers clean
.PHONY: uninstall wheel hip-runtimes reference deb test-packages test-cross
.PHONY: check lint-rust test test-rust test-abi test-calls test-install test-wheel conformance lint
.PHONY: test-amd test-interpreter test-kernels test-hip ctest-amd ctest-amd7 test-kernels7
.PHONY: conformance-amd conformance-gfx942 conformance-gfx1100
.PHONY: ctest ctest-cpu ctest-portable ctest-sim32 ctest-sim64 ctest-cuda ctest-hip ctest-deterministic
.PHONY: conformance6 conformance7 ctest6 ctest6-cpu ctest6-sim32 ctest6-sim64 ctest6-cuda ctest6-hip
.DELETE_ON_ERROR:

all: library hip-runtimes $(PACKS)
	@printf '%s $(KERNELS)\n' $(PACKS) >$(OUT)/built

$(OUT)/kernels/%.pack: library
	$(OUT)/rocsparse-info --pack $* --into $(@D) $(KERNELS:%=--kernels %)

library:
	@command -v $(firstword $(CARGO)) >/dev/null || \
	    { echo "this needs Rust's cargo; before sudo make install, run make as yourself" >&2; exit 1; }
	$(CARGO) build --profile $(PROFILE)
	@ln -sf librocsparse.so $(OUT)/librocsparse.so.0
	@ln -sf librocsparse6.so $(OUT)/librocsparse.so.1
	@ln -sf libcusparse.so $(OUT)/libcusparse.so.12
	@ln -sf libcusparse11.so $(OUT)/libcusparse.so.11
	@ln -sf libcusparse10.so $(OUT)/libcusparse.so.10

demo: build/demo
	$(with) build/demo $(MATRIX)

demo-bicgstab: build/bicgstab
	$(with) ROCSPARSE_BACKEND=cpu build/bicgstab $(MATRIX)

test-bicgstab: build/bicgstab
	$(with) ROCSPARSE_BACKEND=cpu build/bicgstab 16

bench: library
	$(with) $(OUT)/rocsparse-bench $(or $(ARGS),--op wide --seed 5 --budget 0.01 --rounds 3 large small $(MATRICES:%=--matrices %))

# LIBSUBDIR is the libraries' folder under PREFIX: lib, lib64 or lib/TRIPLET.
install: $(if $(UNBUILT),all)
	scripts/install $(OUT) "$(PREFIX)" "$(DESTDIR)" "$(LIBSUBDIR)" $(ARCHS)

uninstall:
	scripts/uninstall "$(PREFIX)" "$(DESTDIR)" "$(LIBSUBDIR)"

# python/hatch_build.py says which variables it heeds.
wheel:
	rm -f build/wheel/*.whl
	python3 -m pip wheel --no-deps --wheel-dir build/wheel .

reference:
	scripts/reference include/rocsparse build/reference

deb:
	debian/make-packages build/deb

headers:
	$(CARGO) run -p xtask

clean:
	$(CARGO) clean
	rm -rf build

# ---- C programs ----

build/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(C99) $(INCLUDES) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c $< -o $@
build/ctest/%.o: INCLUDES += -Ictest/harness
build/ctest/rocm6/%.o: C99 := -Iinclude/rocsparse/rocm6 $(C99)
build/ctest/rocm7/%.o: C99 := -Iinclude/rocsparse/rocm7 -Ictest/rocm6 $(C99)
-include $(wildcard $(foreach dir,ctest examples,build/$(dir)/*.d build/$(dir)/*/*.d))

build/demo: $(call objects,examples) | library
	$(CC) $(LDFLAGS) $^ -o $@ -L$(OUT) -lrocsparse -lm

build/examples/bicgstab/%.o: INCLUDES += -DHOST_MEMORY
build/bicgstab: $(call objects,examples/bicgstab) $(filter-out %/cg.o,$(call objects,examples)) | library
	$(CC) $(LDFLAGS) $^ -o $@ -L$(OUT) -lcusparse -lm

SUITE := $(addprefix ctest/,harness rocsparse cusparse shapes regressions)
build/ctest/ctest: $(call objects,$(SUITE)) | library
	$(CC) $(LDFLAGS) $^ -o $@ -L$(OUT) -lrocsparse -lcusparse -lm -ldl -lpthread

# The tests of librocsparse.so.1, over the same harness.
HARNESS := runner harness random matrix factorable conversions gpu
build/ctest/rocm6/ctest: $(call objects,ctest/rocm6 ctest/rocm7) $(HARNESS:%=build/ctest/harness/%.o) | library
	$(CC) $(LDFLAGS) -rdynamic $^ -o $@ -L$(OUT) -l:librocsparse.so.1 -lm -ldl -lpthread

# The stand-ins for the HIP runtime that rocsparse-run supplies, as hip-KIND/SONAME.
hip-runtimes:
	$(CARGO) build --profile $(PROFILE) -p hip-shim

simgpu:
	testing/simgpu/build build/simgpu

# ---- Checks ----

# The simulated GPU sees only the kernels that are not cached, so its record lives in the cache.
KERNEL_USERS := ctest-% ctest6-% conformance conformance6 conformance7 conformance-% test-interpreter test-kernels
KERNEL_USERS += test-kernels7
KERNEL_USERS += test-arguments test-fenced test-pinned
$(KERNEL_USERS): export ROCSPARSE_CACHE_DIR = $(abspath $(KERNEL_CACHE))
$(KERNEL_USERS): export SIMGPU_RECORD = $(abspath $(KERNEL_CACHE))/record

# The quick loop.
check: lint-rust test-rust ctest-cpu ctest6-cpu

test: test-rust test-abi test-calls ctest-portable ctest-sim32 ctest-sim64 ctest-deterministic demo test-install
test: test-wheel test-bicgstab ctest6-cpu ctest6-sim32 ctest6-sim64

test-rust: library
	$(CARGO) test --profile $(PROFILE) --workspace

test-abi: library
	scripts/check-abi $(OUT)
	scripts/generic-table $(OUT) --check

# The suite on the CPU, and that it leaves out no cuSPARSE function.
test-calls: build/ctest/ctest
	rm -f build/calls
	$(with) ROCSPARSE_BACKEND=cpu CUSPARSE_CALLS=build/calls $<
	scripts/check-cusparse-calls build/calls

include ctest/faults/rules.mk
include ctest/sweeps/rules.mk

test-install: library simgpu
	scripts/check-install PROFILE=$(PROFILE)

test-wheel: library
	PROFILE=$(PROFILE) scripts/check-wheel
	PROFILE=$(PROFILE) scripts/check-readme

test-packages:
	debian/checks/run

test-cross:
	scripts/check-cross

ctest: ctest-$(BACKEND)

ctest-cpu ctest-cuda ctest-hip: ctest-%: build/ctest/ctest
	$(with) ROCSPARSE_BACKEND=$* $< $(FILTER)

ctest-portable: build/ctest/ctest
	$(with) ROCSPARSE_BACKEND=cpu ROCSPARSE_CPU_ISA=portable $< $(FILTER)

# The products whose method the switch changes.
ctest-deterministic: build/ctest/ctest simgpu
	$(call with,build/simgpu) ROCSPARSE_BACKEND=hip ROCSPARSE_DETERMINISTIC=1 $< spmv ell/ every_run

ctest-sim32 ctest-sim64: ctest-sim%: build/ctest/ctest simgpu
	$(call with,build/simgpu) ROCSPARSE_BACKEND=hip SIMGPU_WAVE=$* $< $(FILTER)

ctest6: ctest6-$(BACKEND)

ctest6-cpu ctest6-cuda ctest6-hip: ctest6-%: build/ctest/rocm6/ctest
	$(with) ROCSPARSE_BACKEND=$* $< $(FILTER)

ctest6-sim32 ctest6-sim64: ctest6-sim%: build/ctest/rocm6/ctest simgpu
	$(call with,build/simgpu) ROCSPARSE_BACKEND=hip SIMGPU_WAVE=$* $< $(FILTER)

# ---- AMD machine code: see docs/amd.md ----

INTERPRETING = SIMGPU_HIPRTC=$(abspath $(HIPRTC))
AMD_CHECKS = test-interpreter ctest-amd $(if $(FILES),,conformance-amd) test-kernels test-hip
AMD_CHECKS += ctest-amd7 test-kernels7

# The runs on fibers record which instantiations are used, so that hiprtc can take them in batches.
test-amd: ctest-sim32 ctest-sim64 $(if $(FILTER),,ctest6-sim32 ctest6-sim64 ctest-deterministic)
	$(MAKE) --keep-going $(if $(FILTER),test-kernels,$(AMD_CHECKS))

test-interpreter: | $(HIPRTC)/lib/libhiprtc.so.6
	$(INTERPRETING) $(CARGO) test -p simgpu --test machine

ctest-amd: build/ctest/ctest build/ctest/rocm6/ctest simgpu | $(HIPRTC)/lib/libhiprtc.so.6
	$(INTERPRETING) scripts/interpret-suite build/ctest $(OUT):build/simgpu $(FILES)

# With ROCm 7's compiler, a sample unless FILES7 names more.
FILES7 ?= rocm6/v2_spmv rocm6/narrow
ctest-amd7: build/ctest/ctest build/ctest/rocm6/ctest simgpu | $(HIPRTC7)/lib/libhiprtc.so.7
	SIMGPU_HIPRTC=$(abspath $(HIPRTC7)) scripts/interpret-suite build/ctest $(OUT):build/simgpu $(FILES7)

conformance-amd: conformance-gfx942 conformance-gfx1100
conformance-gfx942 conformance-gfx1100: conformance-%: library | $(HIPRTC)/lib/libhiprtc.so.6
	$(INTERPRETING) testing/conformance/run --library $(OUT)/librocsparse.so --backend $* \
	    --program rocsparse --tiers quick:2000 --at-least 6 --jobs "$$(nproc)"

test-kernels: | $(HIPRTC)/lib/libhiprtc.so.6 $(VENV)/bin/ruff
	python3 -m doctest scripts/spill_lanes.py
	scripts/compile-kernels --hiprtc $(HIPRTC) --venv $(VENV) --record $(SIMGPU_RECORD) $(ARGS)

test-kernels7: | $(HIPRTC7)/lib/libhiprtc.so.7
	scripts/compile-kernels --hiprtc $(HIPRTC7) --record $(SIMGPU_RECORD) --each 1 $(ARGS)

test-hip: library
	scripts/check-hip $(OUT)

# ---- Upstream's test programs, and lint ----

conformance: library
	testing/conformance/run --library $(OUT)/librocsparse.so --backend $(BACKEND) $(ARGS)

conformance6: RELEASE = 6.4
conformance7: RELEASE = 7.2
conformance6 conformance7: library
	testing/conformance/run --release $(RELEASE) --library $(OUT)/librocsparse6.so --backend $(BACKEND) $(ARGS)

lint-rust:
	$(CARGO) fmt --all --check
	$(CARGO) clippy --workspace --all-targets -- -D warnings

lint: export HIP_PATH ?= $(or $(wildcard /opt/rocm),/usr)
lint: lint-rust | $(VENV)/bin/ruff
	@test -d $(HIP_PATH)/include/hip || { echo "install libamdhip64-dev" >&2; exit 1; }
	scripts/check-layers
	$(CARGO) clippy --workspace --all-targets --features hip-link -- -D warnings
	$(CARGO) run -p xtask -- --check
	scripts/porting-table --check
	$(CC) $(C99) -Werror -Ictest/harness -fsyntax-only $(SUITE:%=%/*.c) examples/*.c debian/*/*.c
	$(CC) -Iinclude/rocsparse/rocm6 $(C99) -Werror -Ictest/harness -fsyntax-only ctest/rocm6/*.c
	$(CC) -Iinclude/rocsparse/rocm7 -Ictest/rocm6 $(C99) -Werror -Ictest/harness -fsyntax-only ctest/rocm7/*.c
	$(CC) $(C99) -Werror -fsyntax-only -Wno-unused-parameter src/hip-shim/*.c
	scripts/reference --check include/rocsparse build/reference
	scripts/lint-scripts $(VENV)/bin/python

# ---- Fetched tools ----

build/venv/bin/ruff: scripts/requirements.txt
	python3 -m venv build/venv || { echo "install the package python3-venv" >&2; exit 1; }
	build/venv/bin/pip install --quiet -r scripts/requirements.txt
	touch $@

build/hiprtc/lib/libhiprtc.so.6:
	@command -v micromamba >/dev/null || { echo "install micromamba" >&2; exit 1; }
	micromamba create --yes --quiet --prefix $(CURDIR)/build/hiprtc \
	    --override-channels --channel conda-forge hip-runtime-amd=6.3.3

build/hiprtc7/lib/libhiprtc.so.7:
	scripts/get-hiprtc7 build/hiprtc7
