# shellcheck shell=sh
# Carries out the list $1 of the cloud's vendor-data, or of the image's settings, with cloud-init's own
# code. With a second argument, `write_files` means the deferred files.
grep -qs "^$1:" /var/lib/cloud/instance/vendor*-cloud-config.txt /etc/cloud/cloud.cfg /etc/cloud/cloud.cfg.d/*.cfg || exit 0
once=
[ "$1" != write_files ] || once="cloud-init-per instance pilotlight-files$2"
python=$(sed -n '1s/^#!//p' "$(command -v cloud-init)")
$once sh -c "$python \"\$@\"" sh -c 'import os, sys
from cloudinit import util
key = sys.argv[1]
configs = [util.read_conf("/var/lib/cloud/instance/vendor%s-cloud-config.txt" % n) for n in ("2", "")]
items = util.mergemanydict(configs + [util.read_conf_with_confd("/etc/cloud/cloud.cfg")]).get(key) or []
if key != "write_files":
    util.write_file("/run/pilotlight/vendor-" + key, util.shellify(items), 0o600)
    os.execv("/bin/sh", ["sh", "/run/pilotlight/vendor-" + key])
from cloudinit.config.cc_write_files import write_files
items = [item for item in items if util.is_true(item.get("defer")) == (len(sys.argv) > 2)]
write_files(*[key, items, "root:root"][:write_files.__code__.co_argcount])' "$@"
