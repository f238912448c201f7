#!/bin/bash
# SPDX-License-Identifier: MIT
#
# history.sh [kill|cost|writes|month...]: the accuracy and the cost of the history.
set -euo pipefail

(($#)) || set -- kill cost writes month
make -s lab-programs build/lab/history_bench >&2
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
for target; do
	case $target in
	kill | cost) scripts/lab --no-build --icount --timeout 3600 build/lab/history_bench "$target" ;;
	*) TMPDIR=$scratch build/lab/history_bench "$target" ;;
	esac
done
