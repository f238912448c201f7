# SPDX-License-Identifier: MIT
#
# Programs that use the library through its public header. After adding to that header, run
# make update-abi to record the new interface.

ABIDW := abidw --no-corpus-path --no-comp-dir-path --no-show-locs --no-architecture --no-elf-needed \
	--no-parameter-names --drop-undefined-syms --drop-private-types --headers-dir include \
	--type-id-style hash --exported-interfaces-only
EXAMPLES := $(patsubst docs/examples/%.c,$(O)/examples/%,$(wildcard docs/examples/*.c))

.PHONY: update-abi

$(O)/lib/libdrmscope.abi: $(SHARED)
	$(call step,ABI)
	$(Q)$(ABIDW) $< >$@

update-abi: $(O)/lib/libdrmscope.abi
	$(Q)cp $< tests/library

$(O)/examples/%: docs/examples/%.c $(SHARED)
	$(call step,CC)
	$(Q)$(CC) -std=c99 -pedantic $(WARNINGS) -Iinclude $(CFLAGS) $< -L$(O)/lib -ldrmscope \
		-Wl,-rpath,'$$ORIGIN/../lib' -o $@

$(addprefix $(O)/threads/user/lib/jobs/drm_sched/,loader.o dependencies.o): $(SKELETON)

# gcc refuses fences under ThreadSanitizer. Ours only order reads of what the kernel writes.
$(O)/threads/%.o: %.c
	$(call step,CC)
	$(Q)$(CLANG) $(BASE_FLAGS) $(CPPFLAGS) -fsanitize=thread -O1 -g -MMD -MP -c $< -o $@

$(O)/threads/threads: $(patsubst %.c,$(O)/threads/%.o,tests/library/threads.c $(LIB_SOURCES))
	$(call step,LD)
	$(Q)$(CLANG) -fsanitize=thread $^ $(LIBS) -o $@

script-test-programs: $(O)/lib/libdrmscope.abi $(EXAMPLES) $(O)/threads/threads manuals
$(O)/lab/library_smp_test: | $(EXAMPLES) $(O)/threads/threads
