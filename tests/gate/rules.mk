# SPDX-License-Identifier: MIT

$(O)/bench/gate_trials: tests/gate/trials.c $(filter $(O)/user/tools/stats/%,$(CLI_SOURCES:%.c=$(O)/%.o)) \
		$(O)/user/tools/common/message.o $(O)/libdrmscope.a
	$(call step,LD)
	$(Q)$(CC) $(BASE_FLAGS) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) $^ -lm -o $@
