//! How our formats write an address with its prefix length, such as `192.0.2.1/24`.
//!
//! A field of type `IpNet` takes `#[serde(with = "prefix")]`, and a `Vec` of them `prefix::list`.

use ipnet::{IpNet, Ipv4Net, Ipv6Net};
use serde::{Deserialize, Deserializer, Serializer};
use std::net::IpAddr;

/// A bare address stands for that one host.
///
/// `IpNet`'s own parser refuses that, and also a length such as `/024`.
pub fn parse(text: &str) -> Option<IpNet> {
    match text.split_once('/') {
        Some((address, length)) => IpNet::new(address.parse().ok()?, length.parse().ok()?).ok(),
        None => Some(IpNet::from(text.parse::<IpAddr>().ok()?)),
    }
}

/// The destination of a default route in the family of `address`.
pub fn everything_like(address: IpAddr) -> IpNet {
    match address {
        IpAddr::V4(_) => IpNet::V4(Ipv4Net::default()),
        IpAddr::V6(_) => IpNet::V6(Ipv6Net::default()),
    }
}

pub fn serialize<S: Serializer>(prefix: &IpNet, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(prefix)
}

pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<IpNet, D::Error> {
    let text = String::deserialize(deserializer)?;
    parse(&text).ok_or_else(|| serde::de::Error::custom("not an address with a prefix length"))
}

pub mod list {
    use ipnet::IpNet;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    #[derive(Serialize, Deserialize)]
    #[serde(transparent)]
    struct Item(#[serde(with = "super")] IpNet);

    pub fn serialize<S: Serializer>(prefixes: &[IpNet], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(prefixes.iter().map(|prefix| Item(*prefix)))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<IpNet>, D::Error> {
        let items = Vec::<Item>::deserialize(deserializer)?;
        Ok(items.into_iter().map(|item| item.0).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::facts::Link;
    use serde_json::json;

    #[test]
    fn reads_addresses_with_and_without_a_length() {
        for (text, expected) in [
            ("192.0.2.1/24", "192.0.2.1/24"),
            ("192.0.2.1/024", "192.0.2.1/24"),
            ("192.0.2.1", "192.0.2.1/32"),
            ("2001:DB8:0::1/64", "2001:db8::1/64"),
            ("::1", "::1/128"),
        ] {
            assert_eq!(parse(text).unwrap().to_string(), expected);
        }
        for text in ["", "/8", "192.0.2.1/", "192.0.2.1/33", "::/129", "010.0.0.1/8", "::/1/1"] {
            assert_eq!(parse(text), None, "{text}");
        }
    }

    #[test]
    fn a_default_route_covers_its_family() {
        assert_eq!(everything_like("192.0.2.1".parse().unwrap()).to_string(), "0.0.0.0/0");
        assert_eq!(everything_like("2001:db8::1".parse().unwrap()).to_string(), "::/0");
    }

    #[test]
    fn json_has_them_as_strings() {
        let link: Link =
            serde_json::from_value(json!({"addresses": ["192.0.2.1/24", "::1"]})).unwrap();
        assert_eq!(json!(link)["addresses"], json!(["192.0.2.1/24", "::1/128"]));
        let error = serde_json::from_value::<Link>(json!({"addresses": ["host"]})).unwrap_err();
        assert_eq!(error.to_string(), "not an address with a prefix length");
    }
}
