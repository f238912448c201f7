#!/bin/bash
# SPDX-License-Identifier: MIT
#
# make install and uninstall from a clone of the commit, and what is installed with the clone gone.
set -euo pipefail

# shellcheck source=tests/support/tap.bash
. tests/support/tap.bash

# The lab sees the checkout, but not the host's /tmp.
work=$PWD/build/install/source
clone=$scratch/clone prefix=$work/prefix stage="$scratch/a stage"
rm -rf "$work"
export PKG_CONFIG_PATH=$prefix/lib/pkgconfig

# The packages are built with optimisation, so this build can do without.
installs()
{
	git clone --quiet "file://$PWD" "$clone"
	make -s -C "$clone" install prefix="$prefix" LDCONFIG=true CFLAGS=-O0
	none git -C "$clone" status --porcelain
}

stages_and_uninstalls()
{
	(umask 077 && make -s -C "$clone" install DESTDIR="$stage" prefix=/usr libdir=/usr/lib64)
	diff - <(cd "$stage" && find . ! -type d ! -path '*-packages/drmscope/*' | LC_ALL=C sort) <<-EOF
		./usr/bin/drmscope
		./usr/include/drmscope.h
		./usr/lib/drmscope/libdrmscope-inject.so
		./usr/lib/systemd/system/drmscope-attach.service
		./usr/lib/systemd/system/drmscope-serve.service
		./usr/lib/sysusers.d/drmscope.conf
		./usr/lib64/libdrmscope.a
		./usr/lib64/libdrmscope.so
		./usr/lib64/libdrmscope.so.0
		./usr/lib64/libdrmscope.so.$(pkg-config --modversion libdrmscope)
		./usr/lib64/pkgconfig/libdrmscope.pc
		./usr/share/bash-completion/completions/drmscope
		./usr/share/man/man1/drmscope.1
		./usr/share/man/man3/libdrmscope.3
		./usr/share/zsh/site-functions/_drmscope
	EOF
	grep -x libdir=/usr/lib64 "$stage/usr/lib64/pkgconfig/libdrmscope.pc"
	grep '^ExecStart="/usr/bin/drmscope" serve' "$stage/usr/lib/systemd/system/drmscope-serve.service"
	none grep -rlF "$stage" "$stage"
	none find "$stage" ! -perm -o=r

	make -s -C "$clone" uninstall DESTDIR="$stage" prefix=/usr libdir=/usr/lib64
	none find "$stage" ! -type d
}

# This reuses the objects of the library, which has no optional dependency.
builds_without_the_optional_libraries()
{
	local command

	small_sysroot "$scratch/root"
	make -s -C "$clone" OPTIONAL= CFLAGS=-O0 WERROR=1 build/drmscope
	grep -F 37.0% <("$clone/build/drmscope" stat -n 1 -i 1ms --sysroot "$scratch/root")
	for command in 'libarchive capture -o -' 'libmicrohttpd serve' 'ncursesw top' \
		"protobuf-c record -o $scratch/trace"; do
		# shellcheck disable=SC2086 # the command has several words
		grep -F "${command%% *}" <("$clone/build/drmscope" ${command#* } \
			--sysroot "$scratch/root" 2>&1)
	done

	make -s -C "$clone" OPTIONAL=libarchive CFLAGS=-O0 WERROR=1 build/drmscope
	"$clone/build/drmscope" capture -o "$scratch/capture.tar.gz" --sysroot "$scratch/root"
}

links_through_pkg_config()
{
	local flags

	read -ra flags < <(pkg-config --cflags --libs libdrmscope)
	cc docs/examples/walk.c "${flags[@]}" -o "$scratch/shared"
	grep -x '  busy_percent = 37' <(LD_LIBRARY_PATH=$prefix/lib "$scratch/shared" "$scratch/root")

	read -ra flags < <(pkg-config --static --cflags --libs libdrmscope)
	cc docs/examples/walk.c "${flags[@]/#-ldrmscope/-l:libdrmscope.a}" -o "$scratch/static"
	grep -x '  busy_percent = 37' <("$scratch/static" "$scratch/root")
}

if ! git rev-parse --verify --quiet HEAD &>/dev/null; then
	skip "installing from a clone" "this is no git checkout"
	exit
fi
check "a clone builds and installs, and stays clean" installs
check "DESTDIR and libdir are honoured, and uninstall leaves no file" stages_and_uninstalls
check "a command that was left out names its library" builds_without_the_optional_libraries
rm -rf "$clone"
check "a program links either library through pkg-config" links_through_pkg_config
check "the installed program counts jobs with the clone gone" \
	scripts/lab --no-build --icount tests/release/counts-jobs "$prefix/bin/drmscope"
rm -rf "$work"
