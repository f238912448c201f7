# SPDX-License-Identifier: MIT
# shellcheck shell=bash
#
# A command that runs the system's Python, with the package and the library of this checkout.

# shellcheck disable=SC2034 # the scripts that source this use it
python=(env PYTHONDONTWRITEBYTECODE=1 PYTHONPATH="$PWD/user/python"
	LD_LIBRARY_PATH="$PWD/build/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}" /usr/bin/python3)
