# shellcheck shell=bash
# Finds and installs the programs that the tests need. Package testenv looks in the same places.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/qsched

is_root() { [[ $EUID == 0 ]]; }

# program NAME prints the path of an installed program.
program() {
	local path
	for path in "$(type -P "$1")" /usr/sbin/"$1" /usr/lib/postgresql/*/bin/"$1" "$cache"/programs/*/bin/"$1"; do
		if [[ -x $path ]]; then
			echo "$path"
			return
		fi
	done
	return 1
}

installed() { program "$1" >/dev/null; }

# from_conda PACKAGE[=VERSION] installs a package in the user's cache, in an environment of its own.
from_conda() {
	installed micromamba || return
	echo "installing $1 from conda-forge" >&2
	micromamba create --quiet --yes --prefix "$cache/programs/${1%%=*}" --override-channels --channel conda-forge "$1" >&2
}

# from_debian PACKAGE... installs system packages, which only root may do.
from_debian() {
	is_root && installed apt-get || return
	echo "installing $* from Debian" >&2
	apt-get update -qq >&2 &&
		DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends -o DPkg::Lock::Timeout=120 "$@" >/dev/null
}
