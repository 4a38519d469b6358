# The tests of docs/reliability.md that need mocks, or a process of their own.

.PHONY: test-faults test-real-compilers lint-faults
test: test-faults
test-amd: test-real-compilers
lint: lint-faults

SUITES := build/ctest/ctest build/ctest/rocm6/ctest
MOCKS := $(addprefix build/faults/,starve.so guest spy/libamdhip64.so.7 bare/libamdhip64.so.7 \
    hiprtc/libhiprtc.so.6 hiprtc/libamd_comgr.so.2 patched/libamd_comgr.so.2 libgomp-1234.so.1 \
    cuda-11/libcuda.so.1 cuda-13/libcuda.so.1 $(addprefix nvrtc-,11.8.0 12.4.0 12.4.1 13.0.0))
# Quick tests of the routines that allocate on the device.
ALLOCATING := color/a_clique hyb/a_copy prune/an_entry reblock/csr2bsr_pads dense_convert/nan \
    factor/lu_drops factor/block_cholesky spsv_uses_the_values spsv_solves_with_sliced_ell \
    one_info_serves one_handle_on_several_streams

test-faults test-real-compilers: export ROCSPARSE_CACHE_DIR = $(abspath $(KERNEL_CACHE))
test-faults test-real-compilers: export SIMGPU_WAVE = 64

# Only these tests use the kernel of ROCSPARSE_CHECK, so the real compilers need their record.
test-faults: export SIMGPU_RECORD = $(abspath $(KERNEL_CACHE))/record
test-amd: $(if $(FILTER),,test-faults)

test-faults: build/faults/faults $(SUITES) $(MOCKS) simgpu
	$(call with,build/simgpu) ROCSPARSE_BACKEND=cpu $<
	$(with) ROCSPARSE_BACKEND=cpu ctest/faults/run build/ctest/ctest
	$(with) ROCSPARSE_BACKEND=cpu ctest/faults/run build/ctest/rocm6/ctest
	$(call with,build/faults/spy:$(CURDIR)/build/simgpu) ROCSPARSE_BACKEND=hip \
	    ctest/faults/run build/ctest/ctest $(ALLOCATING)

test-real-compilers: build/faults/faults $(MOCKS) | $(HIPRTC)/lib/libhiprtc.so.6 $(VENV)/bin/ruff
	$(with) ROCSPARSE_BACKEND=cpu REAL_HIPRTC=$(abspath $(HIPRTC))/lib \
	    REAL_NVRTC=$$(echo $(abspath $(VENV))/lib/python3*/site-packages/nvidia) $< real_hiprtc real_nvrtc

lint-faults:
	mkdir -p build/lint && echo 'WRAP(example, 1)' >build/lint/functions.h
	$(CC) $(C99) -Werror -fsyntax-only -Ibuild/lint -Ictest/harness ctest/faults/*.c ctest/faults/mocks/*.c

build/faults/faults: $(call objects,ctest/faults) \
    $(patsubst %,build/ctest/harness/%.o,runner harness cusparse_harness matrix random gpu sums) | library
	@mkdir -p $(@D)
	$(CC) $(LDFLAGS) $^ -o $@ -rdynamic -L$(OUT) -lrocsparse -lcusparse -lm -ldl -lpthread

MOCK = mkdir -p $(@D) && $(CC) $(C99) $(CFLAGS) $< -o $@ -ldl -lpthread
SHARED = -shared -fPIC -Wl,-soname,$(@F)

build/faults/guest: ctest/faults/mocks/guest.c
	$(MOCK)
build/faults/bare/libamdhip64.so.7: ctest/faults/mocks/bare.c
	$(MOCK) $(SHARED)
build/faults/hiprtc/libhiprtc.so.6: ctest/faults/mocks/hiprtc.c
	$(MOCK) $(SHARED)
build/faults/hiprtc/libamd_comgr.so.2: ctest/faults/mocks/comgr.c
	$(MOCK) $(SHARED)
build/faults/patched/libamd_comgr.so.2: ctest/faults/mocks/comgr.c
	$(MOCK) $(SHARED) -DBUILD=1
build/faults/libgomp-1234.so.1: ctest/faults/mocks/openmp.c
	$(MOCK) $(SHARED)
build/faults/cuda-%/libcuda.so.1: ctest/faults/mocks/cuda.c ctest/faults/mocks/cuda.h
	$(MOCK) $(SHARED) -DMAJOR=$*
# A toolkit of release MAJOR.MINOR.PATCH. One file serves as the compiler and as its built-ins.
build/faults/nvrtc-%: ctest/faults/mocks/nvrtc.c
	mkdir -p $@/lib && touch $@
	for name in libnvrtc.so.$(patsubst 11,11.2,$(basename $(basename $*))) libnvrtc-builtins.so.$(basename $*); do \
	    $(CC) $(C99) $(CFLAGS) $< -o $@/lib/$$name -shared -fPIC -Wl,-soname,$$name -ldl -DRELEASE='"$*"' || exit; \
	done
build/faults/spy/libamdhip64.so.7: ctest/faults/mocks/spy.c ctest/faults/mocks/spy.h | simgpu
	$(MOCK) $(SHARED) -Wl,--no-as-needed build/simgpu/libamdhip64.so.5
build/faults/starve.so: ctest/faults/mocks/starve.c build/faults/functions.h
	$(MOCK) $(SHARED) -Ibuild/faults

# Each function that the suites call, with its vendor's status for lack of memory.
build/faults/functions.h: $(SUITES)
	@mkdir -p $(@D)
	nm -Du $^ | sed -nE 's/.* (rocsparse_\w+).*/WRAP(\1, 5)/p; s/.* (cusparse\w+).*/WRAP(\1, 2)/p' \
	    | sort -u >$@
