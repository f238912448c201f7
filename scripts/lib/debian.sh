# SPDX-License-Identifier: MIT
# shellcheck shell=bash
#
# Unpacks Debian packages without installing them. Each release has an apt state of its own in the
# cache, so this needs no root and the host's apt is not changed.
# Sourced by cache.sh.

# host_mirror PATTERN: the address that the host's apt uses for a suite matching PATTERN.
host_mirror()
{
	# shellcheck disable=SC2016
	apt-get indextargets --no-release-info --format '$(RELEASE) $(REPO_URI)' 2>/dev/null |
		awk -v suite="^($1)\$" '$1 ~ suite && !found++ { print $2 }'
}

debian_sources()
{
	local key='[arch=amd64 signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]'
	local releases='bookworm|trixie|forky|sid|oldstable|stable|testing|unstable'
	local mirror=${DRMSCOPE_MIRROR:-$(host_mirror "$releases")}
	local security=${DRMSCOPE_SECURITY_MIRROR:-$(host_mirror "($releases)-security")}

	[[ $mirror ]] || die "apt knows no Debian mirror; set DRMSCOPE_MIRROR to the address of one"
	echo "deb $key $mirror $1 main"
	if [[ $1 == trixie ]]; then
		echo "deb $key $mirror $1-backports main"
	elif [[ $security ]]; then
		echo "deb $key $security $1-security main"
	fi
}

# debian_apt RELEASE apt-get|apt-cache ARG...
debian_apt()
{
	local state=${cache:?}/apt/$1 tool=$2

	shift 2
	"$tool" -o Dir::State::Lists="$state/lists" -o Dir::State::Status=/dev/null \
		-o Dir::Cache="$state" -o Dir::Etc::SourceList="$state/sources.list" \
		-o Dir::Etc::SourceParts=/dev/null -o Dir::Etc::Preferences=/dev/null \
		-o Dir::Etc::PreferencesParts=/dev/null -o APT::Architecture=amd64 \
		-o APT::Sandbox::User="$(id -un)" -o Acquire::Languages=none -o Acquire::Retries=3 \
		"$@"
}

# debian_update RELEASE: mirrors drop superseded packages, so lists are trusted for an hour only.
debian_update()
{
	local state=$cache/apt/$1

	command -v apt-get >/dev/null || die "apt-get is needed to download Debian's packages"
	mkdir -p "$state/lists/partial"
	{
		flock 8
		if [[ -z $(find "$state" -maxdepth 1 -name updated -mmin -60) ]]; then
			debian_sources "$1" >"$state/sources.list"
			debian_apt "$1" apt-get update --error-on=any
			touch "$state/updated"
		fi
	} 8>"$state/update.lock"
}

# debian_in SUITE apt-get|apt-cache ARG...: SUITE is a release, or its backports, which apt ignores
# unless -t names them.
debian_in()
{
	if [[ $1 == *-backports ]]; then
		debian_apt "${1%-backports}" "$2" -t "$1" "${@:3}"
	else
		debian_apt "$@"
	fi
}

# debian_depends SUITE PACKAGE...: the names of the direct dependencies.
debian_depends()
{
	debian_in "$1" apt-cache depends --important "${@:2}" |
		awk '$1 ~ /Depends:$/ && $2 !~ /^</ { print $2 }'
}

# debian_download SUITE PACKAGE...: into the current directory.
debian_download()
{
	debian_in "$1" apt-get download "${@:2}"
}

# debian_unpack SUITE PACKAGE...: into the current directory.
debian_unpack()
{
	local deb

	debian_download "$@"
	for deb in *.deb; do
		dpkg-deb -x "$deb" .
		rm "$deb"
	done
}
