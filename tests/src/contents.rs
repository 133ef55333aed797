//! Files that their programs take, and files that they refuse. `check` is held against these, and so is
//! each real program in a guest.

pub struct Format {
    pub path: &'static str,
    pub valid: &'static [&'static str],
    /// In each of these, the last line is the wrong one.
    pub invalid: &'static [&'static str],
    /// Today's program complains, and another version may not. So we only warn.
    pub unknown: &'static [&'static str],
}

#[rustfmt::skip]
pub const SSHD: Format = Format {
    path: "/etc/ssh/sshd_config.d/10-own.conf",
    valid: &[
        "Ciphers -arcfour,*cbc",
        "MACs hmac-sha2-512-etm@openssh.com,umac-128@openssh.com",
        "AuthorizedKeysCommand /bin/true\nAuthorizedKeysCommandUser nobody",
        "PermitRootLogin prohibit-password",
        "passwordauthentication=NO",
        "  MaxAuthTries	3 # why",
        "LoginGraceTime 1m30s",
        "Port 22\nPort 2222",
        "Protocol 2\nUsePrivilegeSeparation sandbox",
        "AllowUsers ann bob@192.0.2.*",
        "Ciphers aes256-ctr,aes128-ctr",
        "Banner \"/etc/my banner\"",
        "MaxStartups 10:30:60",
        "ChallengeResponseAuthentication no",
        "Match User ann\n  ForceCommand internal-sftp -d /\n  X11Forwarding no",
        "LogLevel VERBOSE\nSyslogFacility AUTHPRIV",
    ],
    invalid: &[
        "Ciphers aes256-cbc,blowfish-cbc",
        "MACs hmac-ripemd160",
        "Match Usr ann",
        "Match User",
        "PermitRootLogin never",
        "PasswordAuthentication false",
        "PasswordAuthentification no",
        "PasswordAuthentication",
        "PasswordAuthentication: no",
        "Port 70000",
        "Port 22 2222",
        "MaxAuthTries three",
        "ClientAliveInterval soon",
        "Ciphers aes256-ctr, aes128-ctr",
        "StrictHostKeyChecking no",
        "Match User ann\nPort 2222",
        "AllowTcpForwarding sometimes",
    ],
    unknown: &[
        "KexAlgorithms bogus",
        "AuthorizedKeysCommand /bin/true",
        "QuantumHandshake yes",
    ],
};

#[rustfmt::skip]
pub const SUDOERS: Format = Format {
    path: "/etc/sudoers.d/own",
    valid: &[
        "ann ALL=(ALL) NOPASSWD:ALL",
        "%ops ALL = (root:adm) NOPASSWD : SETENV: /usr/bin/id, /bin/ls -l *, !/bin/su",
        "ann, bob, #1001 web1, web2=ALL # why",
        "Defaults:ann, bob !requiretty",
        "Defaults env_keep += \"A B\", timestamp_timeout=5",
        "Defaults secure_path=/bin:/usr/bin",
        "Cmnd_Alias LOGS = /usr/bin/journalctl, \\\n  /bin/dmesg\nann ALL=LOGS",
        "ann ALL=/bin/chown ann\\:ann /srv",
        "ann ALL=CWD=/srv sudoedit /etc/hosts",
        "ann web1=/bin/ls : web2=/bin/id",
        "\"%domain admins\" ALL=(ALL) ALL",
        "%domain\\ admins ALL=(ALL) ALL",
        "ann ALL=/bin/cat ^/var/log/[a-z:,]+$",
        "ann ALL=/bin/ls \"\"",
        "ann ALL=(ALL) NOPASSWD: /bin/dd if=/dev/zero",
    ],
    invalid: &[
        "ann ALL=(ALL) NOPASSWD ALL",
        "ann ALL=(ALL) NOPASSWORD: ALL",
        "ann ann ALL=(ALL) ALL",
        "ALL=(ALL) ALL",
        "ann ALL=(ALL ALL",
        "ann ALL=(ALL)",
        "ann ALL=(ALL) systemctl restart app",
        "ann ALL=/bin/chown ann:ann /srv",
        "ann ALL (ALL) ALL",
        "Cmnd_Alias logs = /bin/dmesg",
        "Defaults env_keep += A B",
        "Defaults passprompt=\"open",
        "ann ALL=/bin/ls,",
        "ann ALL=(ALL) nopasswd: ALL",
    ],
    unknown: &[
        "Defaults !requiretyy",
    ],
};

#[rustfmt::skip]
pub const UNIT: Format = Format {
    path: "/etc/systemd/system/own.service",
    valid: &[
        "[Service]\nExecStart=/bin/true\nType=notify\nRestart=on-failure\nPrivateTmp=Yes",
        "; why\n[Unit]\nAfter=network.target\n[Service]\nType=oneshot\nExecStart=/bin/true\nExecStart=-true \\\n# why\n  --flag\n[Install]\nWantedBy=multi-user.target",
        "[Service]\nExecStart=/bin/true\nX-Mine=1\n[X-Tool]\nAnything=1",
        "[Service]\nExecStart=/bin/true\nExecStart=\nExecStart=/bin/sh -c 'a | b >c'",
        "[Service]\nType=oneshot\nRemainAfterExit=yes\nExecStop=/bin/true",
        "[Service]\nExecStart=/bin/true\nStartLimitInterval=0",
    ],
    invalid: &[
        "[Service]\nExecStart=/bin/true\nWorkingDirectory=opt/a",
        "[Service]\nExecStart=./run.sh ${OPTIONS}",
        "[Service]\nExecStart=/bin/true\nRestart=allways",
        "[Service]\nExecStart=/bin/true\nRestart=always # why",
        "[Service]\nExecStart=/bin/true\nRestart=yes",
        "[Service]\nExecStart=/bin/true\nExecStart=/bin/true",
        "[Service]\nExecStart=/bin/true\nType=oneshot\nRestart=always",
        "[Service]\nExecStart=/bin/true\nExecStartPre=./setup.sh",
        "[Service]\nExecStart=/bin/true\n[Install",
        "[Service]\nExecStart=/bin/true\n[install]",
        "[Service]\nExecStart=/bin/true\nRemainAfterExit=ys",
    ],
    unknown: &[
        "[Service]\nExecStart=/bin/true\nWantedBy=multi-user.target",
        "[Service]\nExecStart=/bin/true\nRestartSecs=5",
        "[Service]\nExecStart=/bin/true\nProtectFuture=yes",
        "[Service]\nExecStart=/bin/true\nStartLimitIntervalSec=0",
        "[Service]\nExecStart=/bin/true\n  --forgotten-backslash",
        "[Service]\nExecStart=/bin/true\n[Timer]\nOnBootSec=1",
    ],
};

#[rustfmt::skip]
pub const NETPLAN: Format = Format {
    path: "/etc/netplan/60-own.yaml",
    valid: &[
        "network: {version: 2, ethernets: {eth0: {dhcp4: yes, optional: true, mtu: 9000}}}",
        "network: {version: 2, ethernets: {eth0: {match: {macaddress: 52:54:00:12:34:01}, set-name: lan}}}",
        "network: {version: 2, ethernets: {eth0: {addresses: [192.0.2.1/24, '2001:db8::1/64', {192.0.2.2/24: {label: 'eth0:a'}}]}}}",
        "network: {version: 2, ethernets: {eth0: {routes: [{to: default, via: 192.0.2.1, metric: 5}], routing-policy: [{from: 192.0.2.0/24, table: 7}]}}}",
        "network: {version: 2, ethernets: {eth0: {nameservers: {addresses: [192.0.2.53], search: [a.test]}, receive-checksum-offload: false}}}",
        "network: {ethernets: {eth0: {}}, vlans: {v7: {id: 7, link: eth0}}}",
    ],
    invalid: &[
        "network: {version: 2, ethernets: {eth0: {addresses: [192.0.2.1]}}}",
        "network: {version: 2, ethernets: {eth0: {addresses: 192.0.2.1/24}}}",
        "network: {version: 2, ethernets: {eth0: {addresses: [192.0.2.300/24]}}}",
        "network: {version: 2, ethernets: {eth0: {adresses: [192.0.2.1/24]}}}",
        "network: {version: 2, ethernets: {eth0: {dhcp4: maybe}}}",
        "network: {version: 2, ethernets: {eth0: {gateway4: 192.0.2.1/24}}}",
        "network: {version: 2, ethernets: {eth0: {nameservers: [192.0.2.53]}}}",
        "network: {version: 2, ethernets: {eth0: {nameservers: {addresses: [dns.test]}}}}",
        "network: {version: 2, ethernets: {eth0: {routes: [{to: default, via: router}]}}}",
        "network: {version: 2, ethernets: {eth0: {via: 192.0.2.1}}}",
        "network: {version: 2, ethernets: {eth0: {macaddress: '52:54:00:12:34'}}}",
        "network: {version: 2, ethernets: {eth0: {routes: [{via: 192.0.2.1}]}}}",
        "network: {version: 1}",
        "ethernets: {eth0: {dhcp4: true}}",
        "network: {ethernets: {eth0: {}}, vlans: {v7: {id: 5000, link: eth0}}}",
    ],
    unknown: &[
        "network: {version: 2, ethernets: {eth0: {warp-speed: 9}}}",
        "network: {ethernets: {eth0: {}}, vlans: {v7: {id: 7, link: eht0}}}",
        "network: {vlans: {v7: {id: 7}}}",
        "network: {ethernets: {eth0: {set-name: lan}}}",
    ],
};

#[rustfmt::skip]
pub const SHELL: Format = Format {
    path: "/opt/own.sh",
    valid: &[
        "#!/bin/sh\nfor a in b c; do case $a in b|source) echo \"${a:-x}\" ;; esac; done",
        "#!/bin/sh\ncat <<'END'\nit's [[ text ]] <(here)\nEND",
        "#!/bin/sh\nf() { a=$((1 << 2)); ( (b) ); }; awk '{a,b}' 'c=(d)'",
        "#!/bin/sh\nfind . -exec rm {} \\; >/dev/null 2>&1",
    ],
    invalid: &[
        "#!/bin/sh\necho 'never closed",
        "#!/bin/sh\nif true; then echo",
        "#!/bin/sh\necho a; fi",
        "#!/bin/sh\nif true; then fi",
        "#!/bin/sh\nwhile true; do; done",
        "#!/bin/sh\necho $(date",
        "#!/bin/sh\necho a |",
        "#!/bin/sh\nfor a in b; echo; done",
        "#!/bin/sh\na=(b c)",
        "#!/bin/sh\ncat <<<text",
        "#!/bin/sh\ndiff <(a) b",
        "#!/bin/sh\nfunction f { a; }",
        "#!/bin/sh\nfor ((i = 0; i < 2; i++)); do a; done",
        "#!/bin/sh\na |& b",
    ],
    unknown: &[],
};

#[rustfmt::skip]
pub const NETWORK_CONFIG: Format = Format {
    path: "network-config",
    valid: &[
        "{version: 1, config: [{type: physical, name: eth0, mac_address: '52:54:00:12:34:01', subnets: [{type: dhcp}]}]}",
        "{version: 1, config: [{type: physical, name: eth0, subnets: [{type: static, address: 192.0.2.1, netmask: 255.255.255.0, gateway: 192.0.2.9, routes: [{network: 10.0.0.0/8, gateway: 192.0.2.8}]}]}]}",
        "{version: 1, config: [{type: physical, name: eth0}, {type: vlan, name: v7, vlan_link: eth0, vlan_id: 7}]}",
        "network: {version: 1, config: [{type: nameserver, address: [192.0.2.53], search: [a.test]}]}",
        "{version: 2, ethernets: {eth0: {dhcp4: true, match: {macaddress: '52:54:00:12:34:01'}}}}",
    ],
    invalid: &[
        "{version: 1, config: [{type: physical, name: eth0, mac_address: 52:54:00:12:34:01}]}",
        "{version: 1, config: [{type: physical}]}",
        "{version: 1, config: [{type: ethernet, name: eth0}]}",
        "{version: 1, config: [{type: physical, name: eth0, subnet: []}]}",
        "{version: 1, config: [{type: physical, name: eth0, subnets: [{type: statik}]}]}",
        "{version: 1, config: [{type: vlan, name: v7, vlan_id: 7}]}",
        "{version: 1, config: [{type: physical, name: eth0, mtu: large}]}",
        "{version: 1, config: [{type: physical, name: a-name-that-is-too-long}]}",
        "{version: 1}",
        "{version: 2, ethernets: {eth0: {addresses: [192.0.2.1]}}}",
        "{version: 2, ethernets: {eth0: {match: {macaddress: 52:54:00:12:34:01}}}}",
    ],
    unknown: &[
        "{version: 1, config: [{type: physical, name: eth0, warp: 9}]}",
    ],
};
