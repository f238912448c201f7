# SPDX-License-Identifier: MIT

$(O)/lab/soak_smp_test: $(patsubst %.c,$(O)/%.o,$(wildcard tests/soak/*.c))
