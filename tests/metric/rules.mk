# SPDX-License-Identifier: MIT
#
# The program with one more row in the table of metrics, for tests/cli/new_metric_test.c.

$(O)/check/drmscope-new-metric: $(O)/check/tests/metric/new_metric.o $(O)/check/user/tools/main.o \
		$(O)/check/all.a
	$(call step,LD)
	$(Q)$(CC) $(SANITIZE) -Wl,--wrap=drmscope_metric_info,--wrap=drmscope_snapshot $^ \
		$(TEST_LIBS) -o $@

$(O)/check/new_metric_test: | $(O)/check/drmscope-new-metric
