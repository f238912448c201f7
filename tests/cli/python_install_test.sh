#!/bin/bash
# SPDX-License-Identifier: MIT
#
# The Python package as make install and pip install it, used from outside the checkout.
set -euo pipefail

# shellcheck source=tests/support/tap.bash
. tests/support/tap.bash

prefix=$scratch/prefix
small_sysroot "$scratch/root"

# reads_a_card FOLDER: with the package from that folder.
reads_a_card()
{
	cd "$scratch"
	[[ -e $1/drmscope/py.typed ]]
	PYTHONPATH=$1 /usr/bin/python3 - <<-EOF | diff - <(echo 61.5 True)
		import drmscope
		card = drmscope.Monitor(sysroot="root").snapshot().devices[0]
		print(card.temperature_celsius, "$prefix/lib/libdrmscope" in open("/proc/self/maps").read())
	EOF
}

finds_its_library_under_any_prefix()
{
	make -s -o all -o manuals install prefix="$prefix" LDCONFIG=true
	reads_a_card "$prefix"/lib/python3*/site-packages
}

pip_installs_it()
{
	cp -r user/python "$scratch/source"
	/usr/bin/python3 -m pip install --quiet --no-index --no-build-isolation --no-cache-dir \
		--target "$scratch/pip" "$scratch/source"
	rm -r "$scratch/source"
	LD_LIBRARY_PATH=$prefix/lib reads_a_card "$scratch/pip"
}

uninstalls()
{
	make -s uninstall prefix="$prefix" LDCONFIG=true
	none find "$prefix" ! -type d -o -path '*-packages/*'
}

goes_where_python_looks()
{
	local folder

	make -s -o all -o manuals install DESTDIR="$scratch/stage" prefix=/usr
	folder=$(cd "$scratch/stage" && find . -name py.typed)
	folder=${folder#.}
	grep -Fx "${folder%/drmscope/py.typed}" <(/usr/bin/python3 -c 'import sys; print(*sys.path, sep="\n")')
}

manual_quotes_its_example()
{
	local quoted

	# shellcheck disable=SC2016 # these are Markdown's backquotes
	quoted=$(sed -n '/^```python$/,/^```$/ { /^```$/q; /^```/!s/^/    /p }' docs/python.md)
	[[ $quoted && $(<docs/examples/measure.py) == *"$quoted"* ]]
}

check "after make install it finds its library under any prefix" finds_its_library_under_any_prefix
check "pip installs its folder beside an installed library" pip_installs_it
check "make uninstall leaves nothing to import" uninstalls
check "under /usr it goes where Python looks" goes_where_python_looks
check "the types are those of the table of metrics; if not, run make update-abi" \
	diff user/python/drmscope/_report.py build/python/_report.py
check "the manual quotes the example" manual_quotes_its_example
