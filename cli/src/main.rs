//! `pilotlight`: arguments and printing.

mod fleet;
mod lsp;

use clap::Parser;
use indicatif::{ProgressBar, ProgressFinish};
use pilotlight_cli::arguments::{Arguments, Check, Command, Diff, Explain, Try};
use pilotlight_compiler::{self as compiler, Host, Request, Servers};
use pilotlight_guest::{ControlPlane, Payload};
use pilotlight_protocol::terminal::printable;
use pilotlight_proxmox::{Outcome, Waiter};
use pilotlight_source::diagnostic::{Diagnostics, Severity};
use pilotlight_system::stdout::print;
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::process::ExitCode;

/// The exit code for a difference under `--detailed-exit-code`. 1 means failure, and 2 misuse.
const DIFFERS: u8 = 3;

type Failure = Box<dyn std::error::Error>;

/// Where stderr is closed, the exit status still tells.
fn main() -> ExitCode {
    run(Arguments::parse().command).unwrap_or_else(|error| {
        let _ = writeln!(io::stderr(), "pilotlight: error: {}", printable(&error.to_string()));
        ExitCode::FAILURE
    })
}

fn run(command: Command) -> Result<ExitCode, Failure> {
    let succeeded = match command {
        Command::Init { directory } => {
            print_paths(reporting(|_, found| compiler::init(&directory, found)))?
        }
        Command::Import { file, output } => {
            print_paths(reporting(|host, found| compiler::import(&file, &output, host, found)))?
        }
        Command::Build(arguments) => build(&(*arguments).into()),
        Command::Transpile(arguments) => build(&(*arguments).into()),
        Command::Check(arguments) => check(*arguments)?,
        Command::Explain(arguments) => explain(*arguments)?,
        Command::Diff(arguments) => return diff(*arguments),
        Command::Try(arguments) => trial(*arguments)?,
        Command::Lsp { .. } => lsp::serve(host())?,
        Command::Serve(arguments) => {
            pilotlight_server::serve((*arguments).into()).map(|()| true)?
        }
        Command::Status(arguments) => fleet::status(*arguments)?,
        Command::Logs { node, step, server } => {
            fleet::logs(&node, step.as_deref(), &server).map(|()| true)?
        }
        Command::Forget { node, server } => fleet::forget(&node, &server).map(|()| true)?,
        Command::Reinstall { nodes, cancel, server } => {
            fleet::reinstall(&nodes, cancel, &server).map(|()| true)?
        }
        Command::Pve(command) => {
            let mut waiter = command.wait().map(fleet::StartedVms::new);
            let waiter = waiter.as_mut().map(|waiter| waiter as &mut dyn Waiter);
            match pilotlight_proxmox::run(&(*command).into(), &pve_environment(), waiter)? {
                Outcome::Drift => return Ok(ExitCode::from(DIFFERS)),
                outcome => outcome == Outcome::Fine,
            }
        }
    };
    Ok(if succeeded { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn build(request: &Request) -> bool {
    let build = |host: &Host, found: &mut Diagnostics| {
        // It shows only on a terminal, and only from its first update on.
        let bar = ProgressBar::no_length().with_finish(ProgressFinish::AndClear);
        let progress = |done: usize, all: usize| {
            bar.update(|state| {
                state.set_len(all as u64);
                state.set_pos(done as u64);
            });
        };
        compiler::build(request, host, &progress, found)
    };
    reporting(build).is_some()
}

/// Prints the paths that were written.
fn print_paths(paths: Option<Vec<PathBuf>>) -> Result<bool, Failure> {
    let Some(paths) = paths else { return Ok(false) };
    print(paths.iter().map(|path| printable(&path.to_string_lossy()) + "\n").collect::<String>())?;
    Ok(true)
}

fn with_all_servers(is_asked_for: bool, request: Request) -> Request {
    if is_asked_for { Request { servers: Servers::All, ..request } } else { request }
}

fn check(Check { options, all_servers, target, node }: Check) -> Result<bool, Failure> {
    let request = with_all_servers(all_servers, node.request(target));
    let (report, passed) = compiler::check(&options.into(), &request, &host());
    print(report)?;
    Ok(passed)
}

fn explain(
    Explain { input, path, snippets, target, json, node }: Explain,
) -> Result<bool, Failure> {
    let request =
        Request { input: input.map(Into::into).unwrap_or_default(), ..node.request(target) };
    let text = reporting(|host, found| match &snippets {
        Some(directory) => compiler::merged_snippets(directory, host, found),
        None => compiler::explain(&request, path.as_deref(), json, host, found),
    });
    Ok(text.map(print).transpose()?.is_some())
}

fn diff(
    Diff { old, new, target, all_servers, detailed_exit_code, node }: Diff,
) -> Result<ExitCode, Failure> {
    let request = with_all_servers(all_servers, node.request(target));
    let text = reporting(|host, found| compiler::diff(&[old, new], &request, host, found));
    let Some(text) = text else { return Ok(ExitCode::FAILURE) };
    print(&text)?;
    Ok(if detailed_exit_code && !text.is_empty() {
        ExitCode::from(DIFFERS)
    } else {
        ExitCode::SUCCESS
    })
}

fn trial(arguments: Try) -> Result<bool, pilotlight_guest::Error> {
    let (request, trial) = arguments.split();
    let Some(config) = reporting(|host, found| compiler::for_guest(&request, host, found)) else {
        return Ok(false);
    };
    let payload = if config.is_ignition {
        Payload::Ignition(config.bytes)
    } else {
        Payload::UserData(config.bytes)
    };
    let control_plane = config.control_plane.map(|wanted| ControlPlane {
        program: std::env::current_exe().unwrap_or_default().to_string_lossy().into_owned(),
        address: wanted.url.trim_start_matches("http://").to_owned(),
        seal_key: wanted.seal_key.to_owned(),
    });
    pilotlight_guest::Trial { secrets: config.secrets, control_plane, ..trial }
        .run(&payload, &config.agent)
}

fn host() -> Host {
    Host::new(std::env::vars_os(), std::env::current_exe().unwrap_or_default())
}

fn pve_environment() -> pilotlight_proxmox::Environment {
    pilotlight_proxmox::Environment {
        api_token: std::env::var(pilotlight_proxmox::API_TOKEN).ok(),
        host: host(),
        sops: pilotlight_sops::Environment::new(std::env::vars_os()),
    }
}

/// Prints what the compiler finds. After an error there is no result.
fn reporting<T>(work: impl FnOnce(&Host, &mut Diagnostics) -> Option<T>) -> Option<T> {
    let mut found = Diagnostics::default();
    let result = work(&host(), &mut found);
    let findings = found.into_vec();
    let errors = findings.iter().filter(|finding| finding.severity == Severity::Error).count();
    let mut stderr = BufWriter::new(io::stderr().lock());
    let _ = findings.iter().try_for_each(|finding| writeln!(stderr, "{finding}"));
    let _ = match errors {
        0 => return result,
        1 => writeln!(stderr, "pilotlight: stopped by 1 error"),
        _ => writeln!(stderr, "pilotlight: stopped by {errors} errors"),
    };
    None
}
