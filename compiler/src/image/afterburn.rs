//! What Afterburn 5.10 tells a Flatcar node about itself, on each platform. It tells nothing on
//! VMware and Azure Stack.

/// In the order of the table's columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Attribute {
    Hostname,
    InstanceId,
    PrivateIpv4,
    PublicIpv4,
    PrivateIpv6,
    PublicIpv6,
}

struct Cloud {
    /// As Flatcar spells it, which renames Afterburn's `AWS` and `GCP`.
    prefix: &'static str,
    /// The names of each attribute, the best one first.
    names: [&'static str; 6],
}

impl Cloud {
    fn names_of(&self, attribute: Attribute) -> impl Iterator<Item = &'static str> {
        self.names.get(attribute as usize).copied().unwrap_or_default().split_whitespace()
    }
}

const fn cloud(prefix: &'static str, names: [&'static str; 6]) -> Cloud {
    Cloud { prefix, names }
}

/// `CUSTOM` is for a metadata service of the user's own.
#[rustfmt::skip]
const CLOUDS: &[Cloud] = &[
    cloud("AKAMAI", ["", "INSTANCE_ID", "PRIVATE_IPV4_0", "PUBLIC_IPV4_0", "", "IPV6_SLAAC"]),
    cloud("ALIYUN", ["HOSTNAME", "INSTANCE_ID", "IPV4_PRIVATE", "IPV4_PUBLIC EIPV4", "", ""]),
    cloud("AZURE", ["", "", "IPV4_DYNAMIC", "IPV4_VIRTUAL", "", ""]),
    cloud("CLOUDSTACK", ["LOCAL_HOSTNAME", "INSTANCE_ID", "IPV4_LOCAL", "IPV4_PUBLIC", "", ""]),
    cloud("CUSTOM", ["HOSTNAME", "INSTANCE_ID", "PRIVATE_IPV4", "PUBLIC_IPV4", "PRIVATE_IPV6", "PUBLIC_IPV6"]),
    cloud("DIGITALOCEAN", ["HOSTNAME", "", "IPV4_PRIVATE_0", "IPV4_PUBLIC_0", "IPV6_PRIVATE_0", "IPV6_PUBLIC_0"]),
    cloud("EC2", ["HOSTNAME", "INSTANCE_ID", "IPV4_LOCAL", "IPV4_PUBLIC", "IPV6", "IPV6"]),
    cloud("EXOSCALE", ["LOCAL_HOSTNAME", "INSTANCE_ID", "LOCAL_IPV4", "PUBLIC_IPV4", "", ""]),
    cloud("GCE", ["HOSTNAME", "", "IP_LOCAL_0", "IP_EXTERNAL_0", "", ""]),
    cloud("HETZNER", ["HOSTNAME", "INSTANCE_ID", "PRIVATE_IPV4_0", "PUBLIC_IPV4", "", "PUBLIC_IPV6"]),
    cloud("IBMCLOUD", ["LOCAL_HOSTNAME", "INSTANCE_ID", "", "", "", ""]),
    cloud("IBMCLOUD_CLASSIC", ["LOCAL_HOSTNAME", "INSTANCE_ID", "", "", "", ""]),
    cloud("KUBEVIRT", ["HOSTNAME", "INSTANCE_ID", "IPV4", "IPV4", "IPV6", "IPV6"]),
    cloud("OPENSTACK", ["HOSTNAME", "INSTANCE_UUID INSTANCE_ID", "IPV4_LOCAL", "IPV4_PUBLIC", "", ""]),
    cloud("ORACLECLOUD", ["HOSTNAME", "INSTANCE_ID", "", "", "", ""]),
    cloud("PACKET", ["HOSTNAME", "", "IPV4_PRIVATE_0", "IPV4_PUBLIC_0", "IPV6_PRIVATE_0", "IPV6_PUBLIC_0"]),
    cloud("POWERVS", ["LOCAL_HOSTNAME", "INSTANCE_ID", "", "", "", ""]),
    cloud("PROXMOXVE", ["HOSTNAME", "INSTANCE_ID", "IPV4", "IPV4", "IPV6", "IPV6"]),
    cloud("SCALEWAY", ["HOSTNAME", "INSTANCE_ID", "IPV4_PRIVATE", "IPV4_PUBLIC", "", "IPV6_PUBLIC"]),
    cloud("UPCLOUD", ["HOSTNAME", "INSTANCE_ID", "", "", "", ""]),
    cloud("VULTR", ["HOSTNAME", "INSTANCE_ID", "", "", "", ""]),
];

/// Every platform's variables for this attribute, without the `COREOS_` that each starts with.
pub fn variables(attribute: Attribute) -> Vec<String> {
    let mut variables = Vec::new();
    for cloud in CLOUDS {
        for name in cloud.names_of(attribute) {
            variables.push(format!("{}_{name}", cloud.prefix));
        }
    }
    variables
}

pub fn gives(prefix: &str, attribute: Attribute) -> bool {
    CLOUDS.iter().any(|cloud| cloud.prefix == prefix && cloud.names_of(attribute).next().is_some())
}
