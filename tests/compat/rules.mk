# SPDX-License-Identifier: MIT

$(O)/check/compat_test: | $(O)/drmscope $(SHARED)
