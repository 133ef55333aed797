//! `pilotlight`: arguments and printing.

mod arguments;

use arguments::{Arguments, Command};
use clap::Parser;
use pilotlight_compiler::{Diagnostic, Host, Severity};
use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

fn main() -> ExitCode {
    let request = match Arguments::parse().command {
        Command::Build(arguments) => (*arguments).into(),
        Command::Transpile(arguments) => arguments.into(),
    };
    let diagnostics = pilotlight_compiler::build(&request, &Host::current());
    let errors = diagnostics.iter().filter(|found| found.severity == Severity::Error).count();
    // With stderr closed, the exit status still tells.
    let _ = print(&diagnostics, errors);
    if errors == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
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
