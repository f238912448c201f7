# SPDX-License-Identifier: MIT
#
# Stand-ins for NVML and for the CUDA driver's description of a card, built against NVIDIA's headers
# if scripts/test has fetched them.

STAND_INS := $(if $(CUDA_HEADERS),$(O)/nvidia/libnvidia-ml.so.1 $(O)/nvidia/libcuda.so.1)

$(O)/nvidia/libnvidia-ml.so.1: tests/nvidia/nvml.c tests/nvidia/load.c
$(O)/nvidia/libcuda.so.1: tests/nvidia/cuda.c

$(STAND_INS): tests/nvidia/work.c tests/nvidia/stand_in.h
	$(call step,CC)
	$(Q)$(CC) $(TEST_FLAGS) -isystem $(CUDA_HEADERS) $(CPPFLAGS) -O1 -g -shared -fPIC \
		-Wl,-soname,$(@F) -Wl,-Bsymbolic $(filter %.c,$^) -lm -o $@

$(O)/check/nvidia_test $(O)/check/nvml_test $(O)/lab/devices_test: | $(STAND_INS)
