# SPDX-License-Identifier: MIT
# shellcheck shell=bash
#
# Debian's Prometheus and node_exporter. Installing them would start a service of each, so they
# are unpacked into the cache instead.

# shellcheck source=scripts/lib/cache.sh
. "$(dirname "${BASH_SOURCE[0]}")/cache.sh"

fetch_prometheus()
{
	say "fetching Prometheus"
	debian_update bookworm
	debian_unpack bookworm prometheus prometheus-node-exporter
	mv usr/bin/* .
	rm -r etc lib usr var
}

# prometheus, promtool and prometheus-node-exporter in $cache/bin.
need_prometheus()
{
	local program

	cache_fill prometheus fetch_prometheus
	mkdir -p "$cache/bin"
	for program in prometheus promtool prometheus-node-exporter; do
		[[ -e $cache/bin/$program ]] || ln -sf "../prometheus/$program" "$cache/bin/$program"
	done
}
