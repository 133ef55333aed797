//! The two targets that are shell scripts: the post-install for installimage, and the one for SSH.

use super::unpack;
use crate::lower::post_install::PostInstall;
use crate::model::File;
use crate::shell::without_comments;
use pilotlight_protocol::file::{Mode, NodePath};
use pilotlight_source::location::Location;

pub const SEED_PATH: &str = "/var/lib/cloud/seed/nocloud/user-data";

/// The post-install knows its own copy by the second line.
const POST_INSTALL_HEADER: &str = "#!/bin/bash\n# A post-install for installimage -x, written by pilotlight.\n# shellcheck disable=SC1003,SC2016\n";
const SSH_HEADER: &str = "#!/bin/bash\n# For `ssh host bash -s`, written by pilotlight.\n# shellcheck disable=SC1003,SC2016\n";

/// Whether a script is one of these two, and not somebody's user-data.
pub fn is_ours(script: &str) -> bool {
    script.lines().nth(1).is_some_and(|line| line.trim_end().ends_with(", written by pilotlight."))
}

/// It makes bare metal boot like a cloud VM.
pub fn post_install(user_data: String, lowered: &PostInstall, at: &Location) -> String {
    let seed = File::plain(NodePath::fixed(SEED_PATH), user_data, Mode::PRIVATE, at);
    let writes = unpack::commands(std::iter::once(&seed).chain(&lowered.files));
    post_install_around(&writes, &lowered.commands)
}

/// `writes` are the commands that write its files.
pub fn post_install_around(writes: &str, commands: &str) -> String {
    let (put, functions) =
        (unpack::FUNCTION, without_comments(include_str!("shell/post-install.sh")));
    format!("{POST_INSTALL_HEADER}{put}{functions}write_files() {{\n{writes}{commands}}}\nmain\n")
}

/// Nothing runs before the last line, so a transfer that breaks off changes nothing.
pub fn for_ssh(files: &[File], run: &str) -> String {
    let (put, functions) = (unpack::FUNCTION, without_comments(include_str!("shell/script.sh")));
    let writes = unpack::commands(files);
    format!(
        "{SSH_HEADER}{put}{functions}write_files() {{\n{writes}}}\nrun_plan() {{\n{run}}}\nmain </dev/null\n"
    )
}
