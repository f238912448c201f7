# SPDX-License-Identifier: MIT
#
# What the history's test and benchmark need. The benchmark calls the program's recorder itself.

$(O)/lab/history_test: $(O)/tests/history/users.o

$(O)/lab/history_bench: $(O)/tests/history/bench.o $(O)/tests/history/users.o \
		$(SUPPORT_SOURCES:%.c=$(O)/%.o) $(O)/tools.a $(O)/libdrmscope.a
	$(call step,LD)
	$(Q)$(CC) $(LDFLAGS) $^ -Wl,--as-needed $(TEST_LIBS) -o $@

$(O)/tools.a: $(CLI_SOURCES:%.c=$(O)/%.o)
	$(call step,AR)
	$(Q)rm -f $@ && $(AR) rcsT $@ $^
