# shellcheck shell=bash
# A recipe whose image is one file: Debian 13's package of cloud-init, for the tests that install it.
mkdir "$ROOT"
# mmdebstrap only lends its apt here, which is set up for Debian 13 whatever this machine runs.
# shellcheck disable=SC2016 # mmdebstrap's shell expands this
mmdebstrap --variant=extract --include=base-files \
  --extract-hook='cd "$ROOT" && APT_CONFIG=$MMDEBSTRAP_APT_CONFIG apt-get -qq download cloud-init' \
  trixie "$ROOT/apt" ${MIRROR:+"deb $MIRROR trixie main"}
rm -rf --one-file-system "${ROOT:?}/apt"
mv "$ROOT"/cloud-init_*.deb "$ROOT/cloud-init.deb"
