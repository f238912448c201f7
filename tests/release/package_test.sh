#!/bin/bash
# SPDX-License-Identifier: MIT
#
# scripts/package, and its packages as apt installs them in a Debian that has nothing else. Then the
# package and the container image on a server with systemd, Slurm and containerd.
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
	(cd "$work/root" && make_root "$host_release" "${options[@]}")
	grep '^drmscope:' "$work/root/etc/passwd"
	none find "$work/root/etc/systemd" -name 'drmscope*'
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

# The base is a local Debian in place of a registry's. Its CFLAGS only make the build quicker.
builds_the_image()
{
	local buildah=(buildah --root "$scratch/storage" --runroot "$scratch/run" --storage-driver vfs)
	local manifest=scripts/deploy/daemonset.yaml base name

	base=$("${buildah[@]}" from scratch)
	"${buildah[@]}" add "$base" "$base_tar" /
	"${buildah[@]}" config --env CFLAGS=-O0 --env PATH=/usr/sbin:/usr/bin:/sbin:/bin "$base"
	"${buildah[@]}" commit --rm "$base" base

	# Importing an image would take the guest minutes, so it gets the image's files.
	"${buildah[@]}" build --isolation chroot --pull-never --build-arg BASE=localhost/base \
		--file scripts/deploy/Containerfile --output "type=local,dest=$work/image" .
	"${buildah[@]}" rmi --all
	yq -r '.spec.template.spec.containers[].volumeMounts[].mountPath' $manifest |
		sed "s|^|$work/image|" | xargs -d '\n' mkdir -p
	for name in attach serve; do
		yq . $manifest | jq -r --arg name $name --arg root "$work/image" \
			-f tests/deploy/ctr-arguments.jq >"$work/$name.arguments"
	done
}

if [[ ! -e .git && -z ${DEBEMAIL-} ]]; then
	skip "the packages" "with no commit to name a maintainer, they need DEBEMAIL"
	exit
fi
check "lintian accepts the packages that are built from the tarball" builds
check "apt installs them with their user, and enables no service" installs
check "their dependencies are enough to name a card" names_a_card
check "the packaged Python module reads it too" python_reads_a_card
check "the packaged program counts jobs where there is no checkout" \
	scripts/lab --no-build --icount tests/release/counts-jobs \
	tests/release/in-root "$work/root" "$work/empty" drmscope

need_base_image
check "buildah builds the Containerfile" builds_the_image

need_server_disk
cp "$packages"/drmscope_*.deb "$work/new.deb"
cp tests/compat/0.1.0/drmscope.deb "$work/released.deb"
scripts/lab --no-build --timeout 0 --cpus 1 --systemd "$disk" tests/deploy/guest "$work" $count |
	tee "$scratch/guest"
count=$((count + $(grep -cE '^(not )?ok ' "$scratch/guest")))
rm -rf "$work"
