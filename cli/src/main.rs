//! `pilotlight`: arguments and printing.

mod arguments;

use arguments::{Arguments, Command, Server, Status};
use clap::Parser;
use pilotlight_compiler::{Diagnostic, Host, Request, Severity};
use pilotlight_proxmox::Outcome;
use pilotlight_server::{Client, Error, Gate, View};
use pilotlight_shared::text::printable;
use std::io::{self, BufWriter, Write};
use std::process::ExitCode;
use std::time::Duration;

/// 1 means failure, and 2 misuse.
const DRIFT: u8 = 3;

/// Where a stream is closed, the exit status still tells, so errors in printing are let go.
fn main() -> ExitCode {
    run(Arguments::parse().command).unwrap_or_else(|error| {
        let _ = writeln!(io::stderr(), "pilotlight: error: {}", printable(&error.to_string()));
        ExitCode::FAILURE
    })
}

fn run(command: Command) -> Result<ExitCode, Box<dyn std::error::Error>> {
    let succeeded = match command {
        Command::Build(arguments) => build(&(*arguments).into()),
        Command::Transpile(arguments) => build(&(*arguments).into()),
        Command::Serve(options) => pilotlight_server::serve(*options).map(|()| true)?,
        Command::Status(arguments) => status(arguments)?,
        Command::Forget { node, server } => client(&server)?.forget(&node).map(|()| true)?,
        Command::Pve(command) => match pilotlight_proxmox::run(&command)? {
            Outcome::Drift => return Ok(ExitCode::from(DRIFT)),
            outcome => outcome == Outcome::Fine,
        },
    };
    Ok(if succeeded { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn build(request: &Request) -> bool {
    let diagnostics = pilotlight_compiler::build(request, &Host::current());
    let errors = diagnostics.iter().filter(|found| found.severity == Severity::Error).count();
    let _ = print(&diagnostics, errors);
    errors == 0
}

fn client(server: &Server) -> Result<Client, Error> {
    Client::new(&server.url, server.ca_file.as_deref())
}

fn status(Status { node, server, json, wait, expect, timeout }: Status) -> Result<bool, Error> {
    let client = client(&server)?;
    let (text, passed) = if wait || !expect.is_empty() {
        client.pass(
            &Gate { expected: expect, timeout: if wait { timeout } else { Duration::ZERO } },
            json,
        )?
    } else {
        (client.show(&View { node, json })?, true)
    };
    let _ = io::stdout().write_all(text.as_bytes());
    Ok(passed)
}

fn print(diagnostics: &[Diagnostic], errors: usize) -> io::Result<()> {
    let mut stderr = BufWriter::new(io::stderr().lock());
    for diagnostic in diagnostics {
        writeln!(stderr, "{diagnostic}")?;
    }
    match errors {
        0 => {}
        1 => writeln!(stderr, "pilotlight: stopped by 1 error")?,
        _ => writeln!(stderr, "pilotlight: stopped by {errors} errors")?,
    }
    stderr.flush()
}
