#!/bin/bash
# SPDX-License-Identifier: MIT
#
# scripts/package, and its packages as apt installs them in a Debian that has nothing else.
set -euo pipefail

# shellcheck source=tests/support/tap.bash
. tests/support/tap.bash
# shellcheck source=scripts/lib/roots.sh
. scripts/lib/roots.sh

# The lab sees the checkout, but not the host's /tmp.
work=$PWD/build/install/package
packages=$scratch/packages
rm -rf "$work"
mkdir -p "$work"/{root,empty}

builds()
{
	scripts/package "$packages"
	grep -x 'drmscope-[0-9.]*/Makefile' <(tar -tf "$packages"/drmscope-*.tar.gz)
}

installs()
{
	local deb options=(--variant=essential --hook-dir=/usr/share/mmdebstrap/hooks/file-mirror-automount)

	chmod -R a+rX "$scratch"
	for deb in "$packages"/{drmscope_,libdrmscope0_,python3-drmscope_}*.deb; do
		options+=(--include="$deb")
	done
	(cd "$work/root" && make_root "$(sed -n "s|^VERSION_CODENAME=||p" /etc/os-release)" "${options[@]}")
	grep '^drmscope:' "$work/root/etc/passwd"
	none find "$work/root/etc/systemd" -name 'drmscope*'
}

# No systemd runs here, so this reads what the package would tell it.
upgrades_and_removes_gently()
{
	local scripts=$work/root/var/lib/dpkg/info/drmscope

	grep 'invoke stop .*drmscope-attach' "$scripts.prerm"
	grep 'invoke stop .*drmscope-serve' "$scripts.prerm"
	grep '_dh_action .*drmscope-serve' "$scripts.postinst"
	none grep '_dh_action .*drmscope-attach' "$scripts.postinst"
	[[ ! -e $scripts.preinst ]]
}

names_a_card()
{
	small_sysroot "$work/empty/root"
	grep 'Radeon RX 6800' <(tests/release/in-root "$work/root" "$work/empty" drmscope list --sysroot root)
}

python_reads_a_card()
{
	grep -x 61.5 <(tests/release/in-root "$work/root" "$work/empty" python3 -c \
		'import drmscope; print(drmscope.Monitor(sysroot="root").snapshot().devices[0].temperature_celsius)')
}

if [[ ! -e .git && -z ${DEBEMAIL-} ]]; then
	skip "the packages" "with no commit to name a maintainer, they need DEBEMAIL"
	exit
fi
check "lintian accepts the packages that are built from the tarball" builds
check "apt installs them with their user, and enables no service" installs
check "an upgrade keeps the counts, and removal stops the services" upgrades_and_removes_gently
check "their dependencies are enough to name a card" names_a_card
check "the packaged Python module reads it too" python_reads_a_card
check "the packaged program counts jobs where there is no checkout" \
	scripts/lab --no-build --icount tests/release/counts-jobs \
	tests/release/in-root "$work/root" "$work/empty" drmscope
rm -rf "$work"
