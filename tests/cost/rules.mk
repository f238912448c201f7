# SPDX-License-Identifier: MIT

$(O)/lab/allocations.so: tests/cost/allocations.c
	$(call step,CC)
	$(Q)$(CC) $(BASE_FLAGS) $(CPPFLAGS) -O1 -g -shared -fPIC $< -o $@

$(O)/lab/cost_test: | $(O)/lab/allocations.so

$(O)/lab/crowd: tests/cost/crowd.c
	$(call step,CC)
	$(Q)$(CC) $(BASE_FLAGS) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) $< -Wl,-z,now -o $@

lab-programs: $(O)/lab/crowd
