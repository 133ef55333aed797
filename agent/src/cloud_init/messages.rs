//! cloud-init's errors, as sentences. It writes them as Python prints a tuple or an exception.

pub const MOST_MESSAGES: usize = 50;
/// What is stored of one message. Less of it is shown, so that no secret is cut in half before it is masked.
const STORED_CHARACTERS: usize = 4000;
const MODULE_START: &str = "cloud-init: the module ";
/// Version 1 of the agent stored a module's error as Python prints its tuple.
const VERSION_1_START: &str = "cloud-init: ('";

pub fn plain(text: &str) -> String {
    format!("cloud-init: {:.STORED_CHARACTERS$}", text.trim())
}

pub fn of_module(module: &str, what: &str) -> String {
    format!("{MODULE_START}{module} {what:.STORED_CHARACTERS$}")
}

pub fn module_failed(module: &str, reason: &str) -> String {
    let reason = tidy(reason);
    of_module(
        module,
        &if reason.is_empty() { "failed".to_owned() } else { format!("failed: {reason}") },
    )
}

/// An error of `status.json`, such as `('bootcmd', RuntimeError('it broke'))`.
pub fn from_status(error: &str) -> String {
    let Some((module, exception)) =
        error.strip_prefix("('").and_then(|rest| rest.split_once("', "))
    else {
        return plain(error);
    };
    let (kind, arguments) = exception.split_once('(').unwrap_or((exception, ""));
    let arguments = arguments.strip_suffix("))").unwrap_or(arguments);
    let text =
        ['\'', '"'].iter().find_map(|quote| arguments.strip_prefix(*quote)?.strip_suffix(*quote));
    let reason = text.unwrap_or(arguments).replace("\\n", "\n").replace("\\'", "'");
    module_failed(module, if reason.is_empty() { kind } else { &reason })
}

/// The module that an error is about, with `_` for `-`, as its name differs between versions.
pub fn module(error: &str) -> Option<String> {
    let rest = error.strip_prefix(MODULE_START).or_else(|| error.strip_prefix(VERSION_1_START))?;
    Some(rest.split([' ', '\'']).next()?.replace('-', "_"))
}

/// Whether two messages tell of the same thing. Errors of one module do. Others are compared by
/// their first lines, since the log has only that line, and `status.json` the whole message.
pub fn is_same(one: &str, other: &str) -> bool {
    match module(one) {
        Some(name) => Some(name) == module(other),
        None => one.lines().next().map(str::trim) == other.lines().next().map(str::trim),
    }
}

pub fn is_from_version_1(error: &str) -> bool {
    error.starts_with(VERSION_1_START)
}

/// Whether it says only that the script `runcmd` has failed. 20.4 does not name the script.
pub fn is_about_runcmd(error: &str) -> bool {
    module(error).as_deref() == Some("scripts_user")
        && (error.contains(" 1 failures (runcmd) ") || error.contains(" 1 failures in 1 "))
}

/// Whether a warning only repeats that a module has failed, or that `cloud-init clean` has run.
pub fn is_echo(warning: &str) -> bool {
    let text = warning.trim_start_matches("cloud-init: ");
    (text.starts_with("Running module ") && text.ends_with(" failed"))
        || text.starts_with("Failed to write boot finished file ")
        || text.starts_with("Failed to run module ")
        || text.starts_with("Failed to run bootcmd module")
        || text.contains(" failed with exceptions, re-raising")
}

/// Whether a warning says why a file was not written, which a check says too.
pub fn is_about_a_missing_file(warning: &str) -> bool {
    ["Failed to retrieve contents from source", "No content could be loaded"]
        .iter()
        .any(|words| warning.contains(words))
}

/// One line for an exception, which for a command has six.
fn tidy(reason: &str) -> String {
    let mut parts = Vec::new();
    for line in reason.lines().map(str::trim) {
        if let Some(command) = line.strip_prefix("Command: ") {
            let words =
                command.trim_start_matches("['").trim_end_matches("']").replace("', '", " ");
            parts.push(format!("`{words}`"));
        } else if let Some(code) = line.strip_prefix("Exit code: ").filter(|code| *code != "-") {
            parts.push(format!("exited with status {code}."));
        } else if !(line.ends_with(": -")
            || line.ends_with(':')
            || line.starts_with("Unexpected error while running"))
        {
            parts.push(line.to_owned());
        }
    }
    parts.join(" ").trim_end_matches('.').trim().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tuple_becomes_a_sentence() {
        for (error, sentence) in [
            (
                r#"('mounts', ProcessExecutionError("Unexpected error while running command.\nCommand: ['mount', '-a']\nExit code: 32\nReason: -\nStdout: \nStderr: no such disk"))"#,
                "the module mounts failed: `mount -a` exited with status 32. Stderr: no such disk",
            ),
            ("('write-files', OSError('it\\'s gone'))", "the module write-files failed: it's gone"),
            ("('a', KeyError())", "the module a failed: KeyError"),
            ("no datasource", "no datasource"),
        ] {
            assert_eq!(from_status(error), format!("cloud-init: {sentence}"));
        }
        assert_eq!(module(&from_status("('write-files', A('b'))")).unwrap(), "write_files");
    }
}
