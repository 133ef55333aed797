# shellcheck shell=bash
# The start of every image's recipe. Usage: build-image ROOT
set -euo pipefail
umask 022

export ROOT=$1
# With no mirror, mmdebstrap takes Debian's own.
# shellcheck disable=SC2016 # apt expands the placeholder
MIRROR=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p) || true
MIRROR=${PILOTLIGHT_GUEST_MIRROR:-$MIRROR}
