#!/bin/bash
# SPDX-License-Identifier: MIT
#
# The code behind scripts/test must not let a crash, a hang or an unexpected skip pass.
set -euo pipefail

# shellcheck source=tests/support/tap.bash
. tests/support/tap.bash

# gives STATUS TOTAL SCRIPT [COMMAND...]: runs SCRIPT as a suite's only test program, below COMMAND.
gives()
{
	local status=0

	printf '#!/bin/sh\n%s\n' "$3" >"$scratch/program"
	chmod +x "$scratch/program"
	# shellcheck disable=SC2016 # for the inner shell
	bash -euc '. scripts/lib/suites.sh; logs=$1; init_suites; start_suite sample "${@:2}"; finish_suites' \
		bash "$scratch/logs" "${limit:-400}" "${@:4}" tests/run-tap "$scratch/program" \
		>"$scratch/output" || status=$?
	cat "$scratch/output"
	[[ $status == "$1" && $(tail -n 1 "$scratch/output") == "$2" ]]
}

counts()
{
	CI='' gives 0 '2 passed, 0 failed, 1 skipped' 'echo ok 1; echo ok 2; echo "ok 3 # SKIP why"'
	gives 1 '1 passed, 1 failed, 0 skipped' 'echo ok 1; echo not ok 2'
}

fails_without_a_failed_test()
{
	gives 1 '1 passed, 1 failed, 0 skipped' 'echo ok 1; exit 3'
	gives 1 '0 passed, 1 failed, 0 skipped' 'true'
	gives 1 '1 passed, 1 failed, 0 skipped' 'echo ok 1' sh -c '"$@"; exit 125' sh
	gives 1 '0 passed, 1 failed, 0 skipped' 'echo ok 1' false
}

checks_skips_under_ci()
{
	CI=true gives 0 '0 passed, 0 failed, 1 skipped' 'echo "ok 1 # SKIP no captures are at hand"'
	CI=true gives 1 '0 passed, 1 failed, 0 skipped' 'echo "ok 1 captures # SKIP no chromium"'
}

repeats_only_on_request()
{
	local once="[ -e $scratch/ran ] && echo ok 1 || echo not ok 1 first; touch $scratch/ran"

	gives 1 '0 passed, 1 failed, 0 skipped' "$once"
	rm "$scratch/ran"
	depends_on_clock=true gives 0 '1 passed, 0 failed, 0 skipped' "$once"
	grep 'not ok 1 first' "$scratch/output"
	grep 'ran twice: sample' "$scratch/output"
	depends_on_clock=true gives 1 '0 passed, 1 failed, 0 skipped' 'echo not ok 1'
}

names_a_hang()
{
	limit=0 gives 1 '0 passed, 1 failed, 0 skipped' 'echo "# RUN stuck"; sleep 600'
	grep 'sample hangs at: # RUN stuck' "$scratch/output"
}

check "results are added up" counts
check "a program or a guest that dies or tests nothing has failed" fails_without_a_failed_test
check "under CI only the listed skips pass" checks_skips_under_ci
check "a suite that depends on the clock gets one more run, and says so" repeats_only_on_request
check "a test that hangs is named and stopped" names_a_hang
