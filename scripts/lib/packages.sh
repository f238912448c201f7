# SPDX-License-Identifier: MIT
# shellcheck shell=bash
#
# need_packages GROUP...: make sure that the host has the packages of these groups.

# shellcheck source=scripts/lib/common.sh
. "$(dirname "${BASH_SOURCE[0]}")/common.sh"

package_table()
{
	# Group, Debian's name, Fedora's name or - for what only Debian needs.
	cat <<-EOF
		build	gcc			gcc
		build	libc6-dev		glibc-devel
		build	make			make
		build	clang			clang
		build	pkg-config		pkgconf-pkg-config
		build	bpftool			bpftool
		build	libbpf-dev		libbpf-devel
		build	libelf-dev		elfutils-libelf-devel
		build	zlib1g-dev		zlib-devel
		build	libdrm-dev		libdrm-devel
		build	libpci-dev		pciutils-devel
		build	pci.ids			hwdata
		build	libjson-c-dev		json-c-devel
		build	libarchive-dev		libarchive-devel
		build	libmicrohttpd-dev	libmicrohttpd-devel
		build	libsqlite3-dev		sqlite-devel
		build	libncurses-dev		ncurses-devel
		build	libprotobuf-c-dev	protobuf-c-devel
		build	protobuf-c-compiler	protobuf-c-compiler
		build	scdoc			scdoc
		lint	clang-format		clang-tools-extra
		lint	clang-tidy		clang-tools-extra
		lint	shellcheck		ShellCheck
		lint	flake8			python3-flake8
		lint	mypy			python3-mypy
		check	python3			python3
		check	python3-pip		python3-pip
		check	python3-setuptools	python3-setuptools
		check	python3-wheel		python3-wheel
		check	libclang-rt-dev		compiler-rt
		check	libxml2-utils		libxml2
		check	bsdutils		util-linux
		check	procps			procps-ng
		check	systemd			systemd
		check	sqlite3			sqlite
		check	curl			curl
		check	openssl			openssl
		check	jq			jq
		check	xz-utils		xz
		check	g++			gcc-c++
		check	abigail-tools		libabigail
		check	bash-completion		bash-completion
		check	zsh			zsh
		check	tmux			tmux
		check	chromium		chromium
		check	protobuf-compiler	protobuf-compiler
		lab	qemu-system-x86		qemu-system-x86-core
		lab	busybox-static		busybox
		lab	cpio			cpio
		lab	kmod			kmod
		lab	pahole			dwarves
		lab	xz-utils		xz
		lab	zstd			zstd
		lab	gcc			gcc
		lab	libc6-dev		glibc-devel
		lab	make			make
		lab	binutils		binutils
		lab	libelf-dev		elfutils-libelf-devel
		lab	debian-archive-keyring	debian-keyring
		lab	jq			jq
		lab	yq			yq
		lab	strace			strace
		lab	curl			curl
		lab	openssl			openssl
		lab	mount			util-linux
		lab	util-linux		util-linux
		package	build-essential		-
		package	debhelper		-
		package	dh-python		-
		package	python3			-
		package	git			-
		package	lintian			-
		install	mmdebstrap		-
		install	uidmap			-
		install	gcc-aarch64-linux-gnu	-
		install	qemu-user		-
		install	genext2fs		-
		install	buildah			-
		bench	radeontop		radeontop
		bench	tmux			tmux
		bench	trace-cmd		trace-cmd
		bench	bpftrace		bpftrace
		bench	valgrind		valgrind
	EOF
}

# packages_of debian|fedora GROUP...
packages_of()
{
	local column=2 group

	[[ $1 == debian ]] || column=3
	shift
	for group; do
		package_table | awk -v group="$group" -v column="$column" \
			'$1 == group && $column != "-" { print $column }'
	done | sort -u
}

distribution()
{
	# shellcheck disable=SC1091
	(. /etc/os-release && echo "$ID")
}

# Includes virtual packages, such as the pkg-config that pkgconf provides.
installed_packages()
{
	# shellcheck disable=SC2016
	dpkg-query -W -f '${db:Status-Status} ${Package}, ${Provides}\n' |
		sed -n 's/ ([^)]*)//g; s/^installed //p' | tr -s ', ' '\n' | sort -u
}

# Debian names, one a line. Ubuntu's bpftool has no package of that name: check_bpftool covers it.
missing_debs()
{
	comm -23 <(packages_of debian "$@") <(installed_packages) |
		if [[ $(distribution) == debian ]]; then cat; else sed '/^bpftool$/d'; fi
}

missing_rpms()
{
	local name

	for name in $(packages_of fedora "$@"); do
		rpm --quiet -q --whatprovides "$name" || echo "$name"
	done
}

as_root()
{
	if ((EUID == 0)); then
		"$@"
	else
		sudo "$@"
	fi
}

install_debs()
{
	local install=(env DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=600
		install -y --no-install-recommends "$@")

	if ((EUID != 0)) && ! command -v sudo >/dev/null; then
		say "packages are missing; as root, run: apt-get install $*"
		return 1
	fi
	say "installing $*"
	# The first try fails if apt's lists are missing or out of date; then update them.
	if apt-get install --simulate "$@" &>/dev/null && as_root "${install[@]}" >&2; then
		return 0
	fi
	# A third-party source that fails to update must not hold back Debian's packages.
	as_root apt-get update >&2 || true
	as_root "${install[@]}" >&2
}

# Ubuntu's bpftool is a wrapper that fails unless the running kernel's tools are installed.
check_bpftool()
{
	"${BPFTOOL:-bpftool}" version &>/dev/null && return 0
	say "bpftool does not run; set BPFTOOL to one that does, or on Ubuntu run:"
	echo "  sudo apt install linux-tools-common linux-tools-$(uname -r)" >&2
	return 1
}

need_packages()
{
	local group missing manager

	for group; do
		if [[ -z $(packages_of debian "$group") ]]; then
			say "no package group is named '$group'"
			return 1
		fi
	done

	if command -v apt-get >/dev/null && ! command -v dnf >/dev/null; then
		manager=apt
		mapfile -t missing < <(missing_debs "$@")
	elif command -v rpm >/dev/null; then
		manager=dnf
		mapfile -t missing < <(missing_rpms "$@")
	else
		say "assuming that the equivalents of these Debian packages are installed:" \
			"$(packages_of debian "$@" | xargs)"
		missing=()
	fi

	if ((${#missing[@]})); then
		if [[ $(distribution) != debian ]]; then
			say "packages are missing; run:"
			echo "  sudo $manager install ${missing[*]}" >&2
			return 1
		fi
		install_debs "${missing[@]}" || return
	fi
	[[ " $* " != *" build "* ]] || check_bpftool
}
