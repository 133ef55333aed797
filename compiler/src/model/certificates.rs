//! `ca_certs`, and its old name `ca-certs`.

use super::problems::Problems;
use super::shape::Shape::{self, Flag, Map, Old};
use super::shape::{FieldShapes, SOME_TEXTS, filled};
use pilotlight_source::diagnostic::Code;
use pilotlight_source::fields::{self, Fields};
use pilotlight_source::location::Located;

const FIELDS: FieldShapes = &[
    ("trusted", SOME_TEXTS),
    ("remove_defaults", Flag),
    ("remove-defaults", Old(&Flag, "`remove_defaults`")),
];
pub const SHAPE: Shape = filled(&Map(FIELDS, &[]));

#[derive(Default)]
pub struct Certificates {
    /// In PEM.
    pub trusted: Vec<Located<String>>,
    /// The dotted key that takes the image's own certificates away, as it was spelt.
    pub removes_defaults: Option<Located<String>>,
}

pub fn is_pem_certificate(text: &str) -> bool {
    text.contains("-----BEGIN CERTIFICATE-----") && !text.contains("PRIVATE KEY")
}

pub fn parse(top: &Fields<'_>, problems: &mut Problems) -> Certificates {
    let mut certificates = Certificates::default();
    for key in ["ca_certs", "ca-certs"] {
        let Some(map) = top.get(key).and_then(|value| problems.fields(value, key)) else {
            continue;
        };
        for field in ["remove_defaults", "remove-defaults"] {
            if let Some(flag) = problems.flag(&map, field).filter(|flag| flag.value) {
                certificates.removes_defaults =
                    Some(Located::new(format!("{key}.{field}"), &flag.at));
            }
        }
        for item in map.get("trusted").map(fields::one_or_many).unwrap_or_default() {
            let text = item.as_str().unwrap_or_default();
            if is_pem_certificate(text) {
                certificates.trusted.push(Located::new(text, &item.at));
            } else {
                let fix = "paste the certificate alone, as a `|` block";
                problems.lost_in(text).error(
                    Code::BadValue,
                    &item.at,
                    "this is no PEM certificate",
                    fix,
                );
            }
        }
        problems.finish(&map, FIELDS);
    }
    certificates
}
