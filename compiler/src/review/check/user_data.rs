//! A file of user-data, in whichever wrapping and with however many parts.

use super::route::Route;
use super::{Checker, header, nodes, other_readers, shell};
use crate::emit;
use crate::input::user_data::{self, Part, Role};
use crate::input::{self, Kind};
use crate::request::{Input, Provider, Request, Target};
use pilotlight_source::diagnostic::{Code, Diagnostics};
use pilotlight_source::files::SourceFile;
use std::path::Path;

pub fn check(
    file: SourceFile,
    base: &Path,
    route: Route,
    checker: &mut Checker<'_>,
    found: &mut Diagnostics,
) {
    let request = checker.request.clone();
    if request.target == Target::CloudConfig && other_readers::check(&file, found) {
        return;
    }
    let is_built = request.target != Target::CloudConfig
        || file.text().is_ok_and(|text| input::is_spec(&text));
    let route = if is_built { Route::Built } else { route };
    if let Some(provider) = request.provider.filter(|_| route == Route::AsItIs) {
        found.take(emit::check_raw_size(file.bytes.len(), provider, &file.at));
    }
    let Some(unwrapped) = found.take(user_data::unwrap(&file)) else { return };
    if unwrapped.was_base64 && route != Route::Built {
        check_base64(&file, request.provider, found);
    }
    let file = unwrapped.file;
    checker.sources.keep(&file);
    if route == Route::AsItIs {
        check_resemblance_to_mail(&file, found);
    }
    let input = if user_data::has_parts(&file) {
        // What is wrong with the message as a whole is found when it is loaded.
        let parts = user_data::split(&file, &mut Diagnostics::default()).unwrap_or_default();
        if route != Route::Built {
            header::check_encoding(&file, found);
        }
        for part in &parts {
            check_part(part, &file, route, checker, found);
        }
        Some(Input::Read(file, base.to_owned()))
    } else {
        header::check(file, base, route, found)
    };
    if let Some(input) = input {
        nodes::check(&Request { input, ..request }, route, checker, found);
    }
}

/// Hetzner's datasource decodes one line of it, with no line break after it.
fn check_base64(file: &SourceFile, provider: Option<Provider>, found: &mut Diagnostics) {
    if provider != Some(Provider::Hetzner) || file.bytes.iter().any(u8::is_ascii_whitespace) {
        let message = "this is user-data in base64, which cloud-init itself does not decode";
        let fix = "give it to a field that asks for base64, or decode it first; on Hetzner, make it one line, and pass --provider";
        found.warning(Code::Encoded, &file.at, message, fix);
    }
}

/// The parts of a real message are checked one by one.
fn check_resemblance_to_mail(file: &SourceFile, found: &mut Diagnostics) {
    if !emit::is_garbled_as_mail(&file.bytes) {
        return;
    }
    let Ok(text) = file.text() else { return };
    let Some((before, _)) = text.split_once(|c: char| !c.is_ascii()) else { return };
    if input::kind(&text) != Kind::Mime {
        let message = "this file has `MIME-Version:` near its start, so cloud-init reads it as mail, and garbles a character that is not ASCII";
        let fix = "keep to ASCII, or keep `MIME-Version:` out of the first 4,096 bytes";
        found.warning(Code::NotText, &file.at.after(before), message, fix);
    }
}

fn check_part(
    part: &Part,
    whole: &SourceFile,
    route: Route,
    checker: &mut Checker<'_>,
    found: &mut Diagnostics,
) {
    let (at, mut inner) = (&part.file.at, Diagnostics::default());
    if at.position.is_none() {
        checker.sources.keep(&part.file);
    }
    let Ok(text) = part.file.text() else { return };
    match part.role {
        Role::Known(Kind::CloudConfig) => header::check_part(&text, at, route, &mut inner),
        Role::Known(Kind::Boothook) => {
            shell::check_boothook(&user_data::boothook_text(&text), at, found)
        }
        _ => {}
    }
    let is_plain_mail = at.position.is_some()
        && input::kind(&String::from_utf8_lossy(whole.bytes.get(..64).unwrap_or_default()))
            == Kind::Mime;
    if let Some((before, _)) =
        text.split_once(|c: char| !c.is_ascii()).filter(|_| is_plain_mail && route != Route::Built)
    {
        let message = "in a MIME message, cloud-init may garble a character that is not ASCII, or drop its part";
        inner.warning(
            Code::NotText,
            &at.after(before),
            message,
            "give the part in base64, or keep to ASCII",
        );
    }
    found.extend_within(at, inner);
}
