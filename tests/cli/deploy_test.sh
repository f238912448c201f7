#!/bin/bash
# SPDX-License-Identifier: MIT
#
# The files of scripts/deploy, and the exporter's pages, as their own tools judge them.
set -euo pipefail

# shellcheck source=scripts/lib/prometheus.sh
. scripts/lib/prometheus.sh

need_prometheus
PATH=$cache/bin:$PATH
captures=${DRMSCOPE_CAPTURES:-../shared/hardware}/machines
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
count=0

# check NAME COMMAND...
check()
{
	if "${@:2}" &>"$scratch/log"; then
		echo "ok $((++count)) $1"
	else
		sed 's/^/# /' "$scratch/log"
		echo "not ok $((++count)) $1"
	fi
}

skip()
{
	echo "ok $((++count)) $1 # SKIP $2"
}

# It only warns of a setting that it does not know, and it wants the program to be there.
units_are_valid()
{
	local unit complaints

	for unit in scripts/deploy/*.service; do
		sed "s|=drmscope \(.*\)|=$(realpath "$(command -v drmscope)") \1|" "$unit" \
			>"$scratch/${unit##*/}"
	done
	complaints=$(systemd-analyze verify "$scratch"/*.service 2>&1) &&
		! grep drmscope <<<"$complaints"
}

# A scale of 0 to 100, on which a unit with no hardening has 96.
units_are_hardened()
{
	systemd-analyze security --offline=true --threshold=30 scripts/deploy/*.service
}

# Debian builds Prometheus without the discovery of Kubernetes, so that part is taken out.
configuration_is_valid()
{
	cp scripts/deploy/{alerts,rules}.yml "$scratch" &&
		yq 'del(.scrape_configs[].kubernetes_sd_configs)' scripts/deploy/prometheus.yml \
			>"$scratch/prometheus.yml" &&
		promtool check config "$scratch/prometheus.yml"
}

node_exporter_takes_the_textfile()
{
	local card=$scratch/root/sys/devices/platform/gpu exporter address='' try

	mkdir -p "$card/drm/card0" "$scratch"/{root/sys/class/drm,text}
	echo DRIVER=v3d >"$card/uevent"
	ln -s "$card" "$card/drm/card0/device"
	ln -s "$card/drm/card0" "$scratch/root/sys/class/drm"
	drmscope serve --sysroot "$scratch/root" --textfile "$scratch/text/gpu.prom" || return

	: >"$scratch/node.log"
	prometheus-node-exporter --collector.disable-defaults --collector.textfile \
		--collector.textfile.directory "$scratch/text" --web.listen-address 127.0.0.1:0 \
		2>>"$scratch/node.log" &
	exporter=$!
	for ((try = 0; try < 600 && ${#address} == 0; try++)); do
		sleep 0.1
		address=$(sed -n 's/.*"Listening on" address=//p' "$scratch/node.log")
	done
	[[ -z $address ]] || curl -s --noproxy '*' "http://$address/metrics" >"$scratch/node.page"
	kill "$exporter"
	grep -x 'node_textfile_scrape_error 0' "$scratch/node.page" &&
		grep '^drmscope_device_info{.*driver="v3d"' "$scratch/node.page"
}

pages_are_clean()
{
	local capture root

	for capture in "$captures"/*.tar.gz; do
		echo "$capture"
		root=$(mktemp -d -p "$scratch")
		tar -xf "$capture" -C "$root" || return
		root=$(dirname "$(find "$root" -maxdepth 2 -name sys)")
		drmscope serve --sysroot "$root" --textfile "$scratch/page.prom" || return
		promtool check metrics <"$scratch/page.prom" || return
		[[ -z $(grep -v '^#' "$scratch/page.prom" | sed 's/ [^ ]*$//' | sort | uniq -d) ]] ||
			return
	done
}

check "the scrape configuration and the rules are valid" configuration_is_valid
check "each alert fires when it should, and only then" \
	promtool test rules scripts/deploy/alerts_test.yml
check "the recording rules bill each job once, in full" \
	promtool test rules scripts/deploy/rules_test.yml
check "node_exporter takes the textfile" node_exporter_takes_the_textfile
if command -v systemd-analyze >/dev/null; then
	check "the units are valid" units_are_valid
	check "the units are hardened" units_are_hardened
else
	skip "the units" "there is no systemd-analyze"
fi
if [[ -d $captures ]]; then
	check "promtool finds the pages of real machines clean" pages_are_clean
else
	skip "the pages of real machines" "the public captures are not at hand"
fi
echo "1..$count"
