# SPDX-License-Identifier: MIT
# shellcheck shell=bash
#
# Runs suites of tests side by side, stops one that hangs, and adds up their results. A suite is a
# command that runs tests/run-tap, on the host or in the lab.

# shellcheck source=scripts/lib/common.sh
. "$(dirname "${BASH_SOURCE[0]}")/common.sh"

# The lab's guest can write to this directory too.
logs=$PWD/build/lab/out/test-logs

init_suites()
{
	rm -rf "$logs"
	mkdir -p "$logs"
	: >"$logs/results"
	: >"$logs/repeated"
	trap 'jobs -rp | xargs -r kill 2>/dev/null || true; wait' EXIT
}

# record_suite NAME PASSED FAILED SKIPPED
record_suite()
{
	echo "$2 $3 $4 $1" >>"$logs/results"
}

# skip_suite NAME REASON
skip_suite()
{
	say "skipping $1: $2"
	if [[ ${CI-} ]]; then
		record_suite "$1" 0 1 0
	else
		record_suite "$1" 0 0 1
	fi
}

# progress LOG: the last line of a TAP log that starts or ends a test.
progress()
{
	grep -asE '^(# +RUN |ok |not ok )' "$1" | tail -n 1 || true
}

# watch_suite NAME LIMIT PID LOG: names a test that has run for three minutes, and fails once it has
# run for LIMIT seconds. This uses the host's clock, because a guest's can jump. While more
# processes want a CPU than there are CPUs, a second counts for less.
watch_suite()
{
	local name=$1 limit=$2 pid=$3 log=$4 cpus load last='' now waited_ms=0 named=false

	cpus=$(nproc)
	while ! timeout --foreground 5 tail -f -s 0.1 --pid "$pid" /dev/null; do
		now=$(progress "$log")
		[[ $now == "$last" ]] || last=$now waited_ms=0 named=false
		IFS=. read -r load _ </proc/loadavg
		waited_ms=$((waited_ms + 5000 * cpus / (load > cpus ? load : cpus)))

		if ((waited_ms >= limit * 1000)); then
			echo "FAIL $name hangs at: ${last:-its start}"
			return 1
		elif ((waited_ms >= 180000)) && ! $named; then
			say "$name has been running for minutes at: ${last:-its start}"
			named=true
		fi
	done
}

# run_watched NAME LIMIT DIR COMMAND...: writes DIR/output, and DIR/tap through tests/run-tap.
run_watched()
{
	local name=$1 limit=$2 dir=$3

	# Each test has a process group of its own, so only a session holds them all.
	TAP_LOG=$dir/tap setsid "${@:4}" &>"$dir/output" </dev/null &
	session=$!
	watch_suite "$name" "$limit" $session "$dir/tap" >"$dir/hang" || {
		pkill -KILL --session $session
		cat "$dir/tap" "$dir/hang" >>"$dir/output"
	}
	wait $session
}

# The skips in a suite's output whose reasons are not in tests/allowed-skips.
unexpected_skips()
{
	grep -a '# SKIP' "$1" | sort -u | grep -vEf <(sed '/^#/d; /^$/d; s/.*/# SKIP .*(&)/' tests/allowed-skips) ||
		true
}

# run_suite NAME LIMIT COMMAND...
run_suite()
{
	local name=$1 dir=$logs/${1//[ \/]/-} started=$SECONDS status try line
	local passed=0 failed=0 skipped=0

	trap '[[ -z ${session-} ]] || pkill -KILL --session $session; exit 1' TERM
	mkdir -p "$dir"
	# QEMU can crash a guest whose CPUs run in parallel; see "Races" in docs/lab.md.
	for try in 1 2 3; do
		status=0
		run_watched "$name" "$2" "$dir" "${@:3}" || status=$?
		if [[ $status == 125 && $* == *--parallel* ]] && grep -aq 'int3: ' "$dir/output"; then
			say "$name: QEMU crashed the guest with an int3 in try $try of 3"
		elif [[ $status == 1 && $try == 1 && ${depends_on_clock-} == true ]]; then
			printf '== %s failed, and runs once more\n%s\n' "$name" \
				"$(grep -avE '^[0-9]+ passed, ' "$dir/output")"
			echo "$name" >>"$logs/repeated"
		else
			break
		fi
	done

	read -r passed _ failed _ skipped _ < <(grep -aE '^[0-9]+ passed, ' "$dir/output" | tail -n 1) ||
		passed=0 failed=1 skipped=0
	# A guest can die, or its kernel warn, without a failed test.
	((status == 0 || failed)) || failed=1
	if [[ ${CI-} ]] && ((failed == 0)); then
		while read -r line; do
			echo "FAIL not allowed under CI: $line"
			failed=$((failed + 1)) skipped=$((skipped - 1))
		done < <(unexpected_skips "$dir/output") >"$dir/skips"
		cat "$dir/skips" >>"$dir/output"
	fi
	record_suite "$name" "$passed" "$failed" "$skipped"
	printf '== %s (%d s)\n%s\n' "$name" $((SECONDS - started)) \
		"$(grep -avE '^[0-9]+ passed, ' "$dir/output")"
}

# start_suite NAME LIMIT COMMAND...: starts it as soon as a CPU is free. LIMIT is the most seconds
# that any one of its tests may take. If $depends_on_clock is true, a suite in which a test fails
# gets a second run.
start_suite()
{
	while (($(jobs -rp | wc -l) >= $(nproc))); do
		wait -n || true
	done
	started_suites+=("$1")
	run_suite "$@" &
}

# Waits for all suites, prints the total, and fails if any test failed.
finish_suites()
{
	local name

	wait
	for name in "${started_suites[@]}"; do
		grep -qxF -- "$name" <(cut -d ' ' -f 4- "$logs/results") || record_suite "$name" 0 1 0
	done
	sed 's/^/ran twice: /' "$logs/repeated"
	awk '{ passed += $1; failed += $2; skipped += $3 }
		$2 { sub(/^[0-9]+ [0-9]+ [0-9]+ /, ""); print "failed: " $0 }
		END { printf "%d passed, %d failed, %d skipped\n", passed, failed, skipped; exit failed > 0 }
	' "$logs/results"
}
