# SPDX-License-Identifier: MIT
#
# The Python package's linters, and the types of its records, which follow the table of metrics.

PYTHON_FILES := $(shell find docs scripts tests user -name '*.py' -not -path 'user/python/build/*')

.PHONY: lint-python update-python-types

$(O)/python/_report.py: tests/python/write_report_types.py $(SHARED)
	$(call step,GEN)
	$(Q)LD_LIBRARY_PATH=$(O)/lib PYTHONPATH=user/python $(PYTHON) -B $< >$@

update-python-types: $(O)/python/_report.py
	$(Q)cp $< user/python/drmscope

lint-python:
	$(Q)flake8 --max-line-length 100 $(PYTHON_FILES)
	$(Q)mypy --strict --python-version 3.9 --no-error-summary --cache-dir $(O)/lint/mypy \
		user/python/drmscope $(wildcard docs/examples/*.py)

update-abi: update-python-types
lint: lint-python
script-test-programs: $(O)/python/_report.py $(CUDA_PROGRAMS) $(STAND_INS)
$(O)/check/region_test: | $(STAND_INS)
