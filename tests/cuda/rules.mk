# SPDX-License-Identifier: MIT
#
# Stand-ins for libcuda and libcupti, and a program for them, built against the headers of each CUDA
# version that scripts/test has fetched. abi.o builds only if our declarations agree with those.

CUDA_VERSIONS := $(patsubst $(DRMSCOPE_CACHE)/cuda-%/include,%, \
	$(wildcard $(DRMSCOPE_CACHE)/cuda-??/include))
CUDA_FLAGS = $(TEST_FLAGS) $(CPPFLAGS) -O1 -g -MMD -MP -MF $@.d -fPIC \
	-isystem $(DRMSCOPE_CACHE)/cuda-$(word 1,$(subst /, ,$*))/include
CUDA_PROGRAMS := $(INJECT) $(foreach version,$(CUDA_VERSIONS), \
	$(addprefix $(O)/cuda/$(version)/,libcuda.so.1 libcupti.so.$(version) real-cupti program abi.o))

$(O)/cuda/%/libcuda.so.1: tests/cuda/driver.c
	$(call step,CC)
	$(Q)$(CC) $(CUDA_FLAGS) -shared -Wl,-soname,$(@F) $< -o $@

$(foreach version,$(CUDA_VERSIONS),$(O)/cuda/$(version)/libcupti.so.$(version)): \
		$(O)/cuda/%: tests/cuda/cupti.c
	$(call step,CC)
	$(Q)$(CC) $(CUDA_FLAGS) -shared -Wl,-soname,$(@F) $< -o $@

$(O)/cuda/%/real-cupti:
	$(call step,LN)
	$(Q)ln -sfn $(DRMSCOPE_CACHE)/cuda-$* $@

$(O)/cuda/%/program: tests/cuda/program.c $(O)/cuda/%/libcuda.so.1
	$(call step,CC)
	$(Q)$(CC) $(CUDA_FLAGS) $< $(@D)/libcuda.so.1 -o $@

$(O)/cuda/%/abi.o: tests/cuda/abi.c
	$(call step,CC)
	$(Q)$(CC) $(CUDA_FLAGS) -c $< -o $@

$(O)/check/injected_test $(O)/check/cuda_test: | $(CUDA_PROGRAMS) \
	$(if $(CUDA_HEADERS),$(O)/nvidia/libnvidia-ml.so.1)

# The benchmark's load, which needs no header of NVIDIA's.
$(O)/bench/spin: tests/bench/spin.c
	$(call step,CC)
	$(Q)$(CC) $(BASE_FLAGS) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) $< -ldl -o $@

$(O)/check/cuda_test: | $(O)/bench/spin
