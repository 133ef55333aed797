#cloud-config
# A valid use of each key whose shape `check` knows. The differential test damages it, value by value.
write_files:
  - {path: /a, content: YQ==, encoding: b64, owner: 'root:root', permissions: '0644', append: true, defer: true}
  - {path: /b, source: {uri: 'http://192.0.2.1/b', headers: {Accept: a}}}
runcmd: [a, [b, c]]
bootcmd: [a, [b, c]]
users:
  - default
  - {name: a, gecos: b, homedir: /c, shell: /bin/sh, uid: 1001, system: false, groups: [d], primary_group: e, sudo: [f=/g], doas: [g]}
  - {name: b, expiredate: '2030-01-31', inactive: '5', no_create_home: true, no_log_init: true, no_user_group: true, create_groups: true}
  - {name: c, lock_passwd: false, hashed_passwd: $6$a$b, plain_text_passwd: a, ssh_import_id: [a], ssh_redirect_user: false, selinux_user: a}
user: {name: a}
groups: {a: [b], g: d}
password: a
chpasswd: {expire: false, users: [{name: a, type: RANDOM}, {name: b, password: c, type: text}]}
ssh_pwauth: false
ssh_import_id: [a]
ssh_keys: {rsa_public: a}
ssh_deletekeys: true
ssh_genkeytypes: [rsa]
ssh_quiet_keygen: true
ssh_publish_hostkeys: {enabled: true, blacklist: [rsa]}
ssh: {emit_keys_to_console: false}
ssh_key_console_blacklist: [a]
disable_root: true
disable_root_opts: a
no_ssh_fingerprints: true
packages: [a, [b, '1'], {apt: [c], snap: [[d, e]]}]
package_update: true
apt:
  sources: {a: {source: b, keyid: ABCDEF12, append: true}}
  primary: [{arches: [default], uri: 'http://192.0.2.1/', search_dns: false}]
  preserve_sources_list: true
  disable_suites: [a]
  debconf_selections: {a: b}
  proxy: a
yum_repos: {a: {baseurl: 'http://192.0.2.1/', enabled: true, gpgcheck: 0}}
snap: {commands: [a, [b]], assertions: [a]}
hostname: a
fqdn: a.test
preserve_hostname: false
manage_etc_hosts: localhost
resolv_conf: {nameservers: [192.0.2.53], domain: a, options: {rotate: true}}
timezone: UTC
locale: C
keyboard: {layout: us, model: a}
ntp: {enabled: true, servers: [a.test], config: {confpath: /a, packages: [a]}}
ca_certs: {remove_defaults: false, trusted: ['-----BEGIN CERTIFICATE-----']}
disk_setup: {/dev/a: {table_type: gpt, layout: [50, [50, 82]], overwrite: false}}
fs_setup: [{device: /dev/a, filesystem: ext4, partition: auto, extra_opts: [a], label: a}]
device_aliases: {a: /dev/a}
mounts: [[a, /b, ext4]]
mount_default_fields: [null, null, auto, defaults, '0', '2']
swap: {filename: /a, size: auto, maxsize: 2G}
growpart: {mode: auto, devices: [/]}
resize_rootfs: noblock
power_state: {mode: reboot, delay: 5, timeout: 30, condition: true}
final_message: a
phone_home: {url: 'http://192.0.2.1/', post: [hostname], tries: 3}
output: {all: a, init: [a, b], final: {error: a}}
merge_how: [{name: dict, settings: [no_replace]}]
