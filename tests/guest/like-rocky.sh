# shellcheck shell=bash
# Part of a recipe: has cloud-init, and whatever looks for a package manager, take Debian for Rocky.
cat >"$ROOT/etc/cloud/cloud.cfg.d/99_rocky.cfg" <<'END'
system_info: {distro: rocky, network: {renderers: [network-manager]}}
preserve_hostname: true
cloud_config_modules: [runcmd]
ssh: {emit_keys_to_console: false}
END
mkdir -p "$ROOT/etc/dnf/vars" "$ROOT/etc/yum.repos.d"
echo 9 >"$ROOT/etc/dnf/vars/releasever"
rm "$ROOT"/usr/bin/{apt,apt-get,dpkg,dpkg-query}
