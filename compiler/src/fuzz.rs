//! The ways in for `tests/fuzz`. None of them touches the disk or runs a script.

use crate::input::{self, Host};
use crate::model::own::Edition;
use crate::request::{Input, Request, Target};
use crate::{pipeline, review};
use pilotlight_source::diagnostic::Diagnostics;
use pilotlight_source::files::SourceFile;
use pilotlight_source::location::Location;

fn file(bytes: &[u8]) -> SourceFile {
    SourceFile { at: Location::new("fuzz"), bytes: bytes.to_vec() }
}

pub fn stat(bytes: &[u8]) {
    input::directory::stat::parse(&file(bytes), Edition::Second, &mut Diagnostics::default());
}

pub fn envsubst(bytes: &[u8]) {
    use input::directory::envsubst::{Selection, Variables};
    let (at, mut environment) =
        (Location::new("fuzz"), crate::model::environment::Environment::default());
    let _ = environment.set("A", crate::model::environment::Variable::new("$CLOUD_ENV_A", &at));
    let filled = Variables::new(&Host::default(), &environment, Edition::First).substitute(
        bytes,
        &Selection::All,
        &at,
        &mut Diagnostics::default(),
    );
    assert!(bytes.contains(&b'$') || filled == bytes, "text without a reference has changed");
}

/// A cloud-config through the lints, and through each kind of target.
pub fn check(bytes: &[u8]) {
    let (file, host) = (file(bytes), Host::default());
    if file.text().is_ok_and(|text| input::is_spec(&text)) {
        return;
    }
    review::check_alone(file.clone(), &host);
    for target in [Target::Ignition, Target::Script] {
        let request = Request {
            input: Input::Read(file.clone(), Default::default()),
            target,
            ..Request::default()
        };
        pipeline::compile(&request, &host, &mut Diagnostics::default());
    }
}

/// A file's content, as each of the formats that `check` looks into.
pub fn file_content(bytes: &[u8]) {
    crate::syntax::check_as_each(&String::from_utf8_lossy(bytes));
}

/// The same input as a Terraform template, and as each file of a seed.
pub fn by_name(bytes: &[u8]) {
    for name in ["fuzz.tftpl", "network-config", "meta-data"] {
        let file = SourceFile { at: Location::new(name), bytes: bytes.to_vec() };
        if !file.text().is_ok_and(|text| text.contains("cloudInit") || input::is_spec(&text)) {
            review::check_alone(file, &Host::default());
        }
    }
}

/// Shell text as a script, and with each of its lines as an entry of `runcmd`.
pub fn shell(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    crate::shell::parse(&text);
    crate::shell::syntax(&text);
    crate::shell::habits(&text, true);
    crate::shell::Entries::parse(&text.lines().collect::<Vec<_>>());
}
