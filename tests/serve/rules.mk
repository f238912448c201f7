# SPDX-License-Identifier: MIT
#
# What the exporter's tests and benchmark need.

$(DRMSCOPE_CACHE)/bin/promtool:
	$(Q)DRMSCOPE_CACHE=$(DRMSCOPE_CACHE) bash -ec '. scripts/lib/prometheus.sh; need_prometheus'

# yq is too slow to start in the guest.
$(O)/lab/daemonset.json: scripts/deploy/daemonset.yaml
	$(call step,YQ)
	$(Q)yq -c . $< >$@

$(O)/lab/serve_test: | $(O)/lab/daemonset.json
$(O)/lab/fleet_test: $(O)/tests/serve/fleet.o
$(O)/lab/prometheus_test: | $(DRMSCOPE_CACHE)/bin/promtool

$(O)/lab/serve_bench: $(O)/tests/serve/bench.o $(O)/tests/serve/fleet.o \
		$(SUPPORT_SOURCES:%.c=$(O)/%.o) $(O)/libdrmscope.a | $(DRMSCOPE_CACHE)/bin/promtool
	$(call step,LD)
	$(Q)$(CC) $(LDFLAGS) $^ -Wl,--as-needed $(TEST_LIBS) -o $@
