# SPDX-License-Identifier: MIT
#
# make fuzz: run each tests/fuzz/NAME_fuzz.c under libFuzzer for FUZZ_SECONDS. It starts from
# tests/fuzz/NAME.dict, and keeps its corpus and any input that fails in build/fuzz.

FUZZ_SECONDS ?= 60
FUZZ_FLAGS := -fsanitize=address,undefined -fno-sanitize-recover=all -O1 -g
FUZZERS := $(patsubst tests/fuzz/%.c,$(O)/fuzz/%,$(wildcard tests/fuzz/*_fuzz.c))
FUZZED_SOURCES := $(wildcard user/lib/base/*.c user/lib/model/*.c) user/lib/proc/fdinfo.c \
	user/lib/device/drivers.c user/lib/device/link.c user/lib/jobs/fdinfo_delta.c \
	$(addprefix user/lib/jobs/injected/,reader.c report.c)

.PHONY: fuzz fuzz-programs

$(O)/fuzz/%.o: %.c
	$(call step,CC)
	$(Q)$(CLANG) $(BASE_FLAGS) $(CPPFLAGS) $(FUZZ_FLAGS) -fsanitize=fuzzer-no-link -MMD -MP -c $< -o $@

$(O)/fuzz/fuzzed.a: $(FUZZED_SOURCES:%.c=$(O)/fuzz/%.o)
	$(call step,AR)
	$(Q)rm -f $@ && $(AR) rcsT $@ $^

$(O)/fuzz/%_fuzz: $(O)/fuzz/tests/fuzz/%_fuzz.o $(O)/fuzz/fuzzed.a
	$(call step,LD)
	$(Q)$(CLANG) $(FUZZ_FLAGS) -fsanitize=fuzzer $^ -lm -o $@

fuzz-programs: $(FUZZERS)

fuzz: fuzz-programs
	$(Q)for fuzzer in $(FUZZERS); do \
		words=tests/fuzz/$$(basename $$fuzzer _fuzz).dict; \
		mkdir -p $$fuzzer.corpus && $$fuzzer -max_total_time=$(FUZZ_SECONDS) \
			$$([ ! -e $$words ] || echo -dict=$$words) -artifact_prefix=$$fuzzer. \
			$$fuzzer.corpus || exit; \
	done
