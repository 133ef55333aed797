//! `execute: true`: runs a script on the build machine, for its output.

use super::stat::Stat;
use crate::input::Host;
use crate::limits::{self, BoundedBuffer};
use crate::model::environment::Environment;
use crate::model::interpreter;
use pilotlight_protocol::plan::RETRY_PAUSE_SECONDS;
use pilotlight_source::diagnostic::{Code, Diagnostic};
use pilotlight_source::files::{self, SourceFile};
use pilotlight_system::digest::sha256;
use pilotlight_system::log::Log;
use pilotlight_system::process::{self, Ending};
use pilotlight_system::redact::Secrets;
use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::time::Duration;

/// How the stand-in for a script's output starts. It is a comment in most formats.
pub const NOT_RUN: &str = "# the output of the local script ";

/// It changes when the script does, or one of these values.
pub fn placeholder(script: &SourceFile, values: &[&str]) -> Vec<u8> {
    let digest = sha256(&[script.bytes.as_slice(), values.join("\0").as_bytes()].concat());
    format!("{NOT_RUN}{digest:.12}\n").into_bytes()
}

pub struct Printed {
    pub stdout: Vec<u8>,
    /// The end of it, with secrets masked.
    pub stderr: String,
}

pub fn run(
    script: &SourceFile,
    stat: &Stat,
    host: &Host,
    environment: &Environment,
    secrets: &Secrets,
) -> Result<Printed, Diagnostic> {
    let timeout = stat.timeout.unwrap_or(limits::LOCAL_TIMEOUT);
    let mut retries = stat.retries.unwrap_or(0);
    loop {
        let (ending, printed) = attempt(script, timeout, host, environment, secrets).map_err(
            |error| match error.kind() {
                io::ErrorKind::FileTooLarge => files::file_too_large(&script.at),
                _ => {
                    let fix =
                        "check that the interpreter on its first line, or bash, is installed here";
                    Diagnostic::error(
                        Code::LocalScript,
                        &script.at,
                        format!("cannot run this script: {error}"),
                        fix,
                    )
                }
            },
        )?;
        let fix = match ending {
            Ending::Exited(0) => return Ok(printed),
            Ending::TimedOut(_) => {
                "a local script gets no input or terminal; if it is only slow, raise `timeout` in its .stat"
            }
            _ => "repair the script; if it is meant for the node, use `execute: remote`",
        };
        if retries == 0 {
            let stderr = Some(printed.stderr.trim_end())
                .filter(|text| !text.is_empty())
                .unwrap_or("(nothing on stderr)");
            return Err(Diagnostic::error(
                Code::LocalScript,
                &script.at,
                format!("this script {ending}\n{stderr}"),
                fix,
            ));
        }
        retries -= 1;
        std::thread::sleep(Duration::from_secs(RETRY_PAUSE_SECONDS));
    }
}

/// Runs a copy, since the script may be built in, or have lost its CRLF.
fn attempt(
    script: &SourceFile,
    timeout: Duration,
    host: &Host,
    environment: &Environment,
    secrets: &Secrets,
) -> io::Result<(Ending, Printed)> {
    let private = fs::Permissions::from_mode(0o700);
    let mut copy =
        tempfile::Builder::new().prefix("pilotlight-").permissions(private).tempfile()?;
    copy.write_all(&script.bytes)?;
    let copy = copy.into_temp_path();
    let path = copy.to_string_lossy();

    let invocation = interpreter::for_generator(&script.bytes, &path);
    let mut command = Command::new(invocation.program);
    command
        .args(invocation.arguments)
        .env_clear()
        .envs(host.script_variables())
        .envs(environment.prefixed());
    let (mut stdout, mut no_echo) = (BoundedBuffer::default(), io::sink());
    let mut log = Log::new(secrets, &mut no_echo);
    let ending = process::run(command, timeout, Some(&mut stdout), &mut log)?;
    Ok((
        ending,
        Printed {
            stdout: stdout.0,
            stderr: log.into_tail().replace(path.as_ref(), &script.at.file),
        },
    ))
}
