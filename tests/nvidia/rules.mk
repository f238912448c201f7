# SPDX-License-Identifier: MIT
#
# One stand-in under the names of both of NVIDIA's libraries.

STAND_INS := $(O)/nvidia/libnvidia-ml.so.1 $(O)/nvidia/libcuda.so.1

$(STAND_INS): tests/nvidia/stand_in.c user/lib/device/nvidia_abi.h
	$(call step,CC)
	$(Q)$(CC) $(BASE_FLAGS) $(CPPFLAGS) -O1 -g -shared -fPIC $< -o $@

$(O)/check/nvidia_test $(O)/lab/devices_test: | $(STAND_INS)
