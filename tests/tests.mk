# SPDX-License-Identifier: MIT
#
# The tests and the linters; part of the top Makefile. A test is a program, NAME_test.c, or a
# script, NAME_test.sh, that prints TAP. The programs of tests/lab and
# tests/release run in the lab's guest.

DRMSCOPE_CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/drmscope
HARNESS ?= $(DRMSCOPE_CACHE)/harness

TEST_FLAGS = $(BASE_FLAGS) -Itests -isystem $(HARNESS) -Wno-unused-parameter
TEST_LIBS = $(LIBS) $(CLI_LIBS)
SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer -O1 -g

SUPPORT_SOURCES := $(wildcard tests/support/*.c)
TESTED_SOURCES := $(LIB_SOURCES) $(filter-out user/tools/main.c,$(CLI_SOURCES))
HOST_FOLDERS := unit bpf cli
HOST_TESTS := $(patsubst %.c,$(O)/check/%,$(notdir $(wildcard $(HOST_FOLDERS:%=tests/%/*_test.c))))
LAB_TESTS := $(patsubst tests/lab/%.c,$(O)/lab/%,$(wildcard tests/lab/*_test.c))

.PHONY: check check-programs script-test-programs lab-programs lab-tests lint format
.SECONDARY:

$(HARNESS)/kselftest_harness.h:
	@echo "$@ is missing: run scripts/test once, or set HARNESS=DIR" >&2; false

# The tests on the host use a second build of the product, with ASan and UBSan.

$(addprefix $(O)/check/user/lib/jobs/drm_sched/,loader.o dependencies.o): $(SKELETON)
$(CLI_SOURCES:%.c=$(O)/check/%.o): $(PROTO_HEADERS)

$(O)/check/user/%.o: user/%.c
	$(call step,CC)
	$(Q)$(CC) $(PRODUCT_FLAGS) $(CPPFLAGS) $(SANITIZE) -MMD -MP -c $< -o $@

$(O)/check/tests/%.o: tests/%.c $(HARNESS)/kselftest_harness.h | $(PROTO_HEADERS)
	$(call step,CC)
	$(Q)$(CC) $(call flags_of,$<) $(CPPFLAGS) $(SANITIZE) -MMD -MP -c $< -o $@

$(O)/check/all.a: $(patsubst %.c,$(O)/check/%.o,$(TESTED_SOURCES) $(SUPPORT_SOURCES)) $(PROTO_OBJECTS)
	$(call step,AR)
	$(Q)rm -f $@ && $(AR) rcsT $@ $^

$(O)/check/drmscope: $(patsubst %.c,$(O)/check/%.o,$(LIB_SOURCES) $(CLI_SOURCES)) $(PROTO_OBJECTS)
	$(call step,LD)
	$(Q)$(CC) $(SANITIZE) $^ $(TEST_LIBS) -o $@

define link_host_test
$(O)/check/%_test: $(O)/check/tests/$(1)/%_test.o $(O)/check/all.a
	$$(call step,LD)
	$$(Q)$$(CC) $$(SANITIZE) $$^ $$(TEST_LIBS) -o $$@
endef
$(foreach folder,$(HOST_FOLDERS),$(eval $(call link_host_test,$(folder))))

check-programs: $(O)/check/drmscope $(HOST_TESTS) script-test-programs

check: check-programs
	$(Q)PATH="$(abspath $(O))/check:$$PATH" tests/run-tap $(HOST_TESTS)

# The tests in the guest use the ordinary build: sanitizers are too slow under emulation.

$(O)/lab/gpuload: tests/lab/gpuload.c
	$(call step,CC)
	$(Q)$(CC) $(BASE_FLAGS) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -MMD -MP $< -o $@

$(O)/tests/%.o: tests/%.c $(HARNESS)/kselftest_harness.h
	$(call step,CC)
	$(Q)$(CC) $(TEST_FLAGS) -DIN_LAB $(CPPFLAGS) -O1 -g -MMD -MP -c $< -o $@

define link_lab_test
$(O)/lab/%_test: $(O)/tests/$(1)/%_test.o $(SUPPORT_SOURCES:%.c=$(O)/%.o) $(O)/libdrmscope.a
	$$(call step,LD)
	$$(Q)$$(CC) $$(LDFLAGS) $$(filter %.o,$$^) $$(filter %.a,$$^) -Wl,--as-needed $$(TEST_LIBS) -o $$@
endef
$(foreach folder,lab release,$(eval $(call link_lab_test,$(folder))))

lab-programs: $(O)/drmscope $(O)/lab/gpuload
lab-tests: lab-programs $(LAB_TESTS)

# Each file is linted by a rule of its own, so that -j helps and nothing unchanged is done again.

C_FILES := $(shell find bpf docs include user tests -name '*.[ch]')
CUDA_HEADERS := $(wildcard $(DRMSCOPE_CACHE)/cuda-13/include)
NEED_CUDA_HEADERS := tests/cuda/% tests/nvidia/%
HOST_SOURCES := $(filter-out bpf/% tests/lab/simgpu/% $(if $(CUDA_HEADERS),,$(NEED_CUDA_HEADERS)), \
	$(filter %.c,$(C_FILES)))
SHELL_FILES := $(shell grep -rlE '^\#(!.*sh$$| shellcheck shell)' $(wildcard .ci) scripts tests)

# The tests in tests/bpf compile the BPF programs for the host, against stand-ins for libbpf's headers.
flags_of = $(if $(filter bpf/%,$(1)),$(BPF_FLAGS),$(if $(filter user/%,$(1)),$(PRODUCT_FLAGS), \
	$(if $(filter tests/bpf/% tests/bench/native%,$(1)),-Itests/bpf -Itests/bpf/native) \
	$(if $(filter $(NEED_CUDA_HEADERS),$(1)),-isystem $(CUDA_HEADERS)) $(TEST_FLAGS)))

# Compiling with clang also finds the headers that the result depends on. The analyser takes it that
# no function of a system header frees memory, which libbpf's do.
$(O)/lint/%.tidy: %.c .clang-tidy | $(SKELETON) $(PROTO_HEADERS)
	$(call step,TIDY)
	$(Q)$(CLANG) $(call flags_of,$<) -Werror -fsyntax-only -MMD -MP -MT $@ -MF $(@:.tidy=.d) $<
	$(Q)clang-tidy --quiet $< -- $(call flags_of,$<) --no-system-header-prefix=bpf/libbpf.h \
		2>$@.log || { cat $@.log >&2; false; }
	$(Q)touch $@

lint: $(patsubst %.c,$(O)/lint/%.tidy,$(HOST_SOURCES) $(wildcard bpf/*.c))
	$(Q)clang-format --dry-run --Werror $(C_FILES)
	$(Q)shellcheck -x $(SHELL_FILES)
	$(Q)scripts/check-layout

format:
	$(Q)clang-format -i $(C_FILES)

include $(sort $(wildcard tests/*/rules.mk))
