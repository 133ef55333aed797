//! The contents of an input, from what it was lowered to. No text of ours is parsed back for this.

use crate::emit::{self, Artefact};
use crate::lower::cloud_init::UserData;
use crate::lower::plan_shell::SCRIPT_PATH;
use crate::lower::{Body, Lowered};
use crate::model::File;
use crate::model::document::Settings;
use crate::pipeline::Compiled;
use crate::review::contents::Contents;
use crate::review::unpack::Unpacker;
use pilotlight_protocol::plan::PLAN_PATH;
use pilotlight_source::diagnostic::Diagnostics;
use pilotlight_source::location::Location;

pub fn contents(compiled: Compiled, found: &mut Diagnostics) -> Contents {
    let Compiled { node, settings, lowered: Lowered { body, steps }, artefact, .. } = compiled;
    let mut contents = Contents::default();
    match &body {
        Body::CloudInit(user_data) => {
            add_user_data(user_data, &settings, &node.at, &mut contents, found)
        }
        Body::PostInstall(user_data, post_install) => {
            add_user_data(user_data, &settings, &node.at, &mut contents, found);
            add_unpacked(&post_install.files, &mut contents);
            contents
                .add_script_itself(&emit::script::post_install_around("", &post_install.commands));
        }
        Body::Script(script) => {
            add_unpacked(&script.files, &mut contents);
            contents.add_script_itself(&emit::script::for_ssh(&[], &script.run));
        }
        Body::Flatcar(config) => {
            Unpacker::new(&mut contents, found).ignition(&emit::ignition::butane(config, &node.at));
        }
    }
    if let Artefact::Directory(seed) = artefact {
        for (name, bytes) in seed.iter().filter(|(name, _)| *name != "user-data") {
            contents.add("seed", name, bytes);
        }
    }
    if contents.remove("file", PLAN_PATH).is_some() {
        contents.plan = Some(steps.plan);
    }
    if contents.remove("file", SCRIPT_PATH).is_some() {
        contents.plan_script = steps.as_shell;
    }
    contents
}

fn add_user_data(
    user_data: &UserData,
    settings: &Settings,
    at: &Location,
    contents: &mut Contents,
    found: &mut Diagnostics,
) {
    match user_data {
        UserData::Config(config) => {
            contents.add_cloud_config(
                &emit::cloud_config::keys(config, settings, at),
                &config.files,
                found,
            );
        }
        UserData::Verbatim(text) => contents.add("text", "user-data", text.as_bytes()),
    }
}

fn add_unpacked(files: &[File], contents: &mut Contents) {
    for file in files {
        contents.add_unpacked_file(file.path.as_str(), &file.mode.to_string(), &file.content);
    }
}
