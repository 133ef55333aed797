//! The control plane, over real HTTP on loopback.

/// Runs each of these functions on SQLite and on PostgreSQL, with the value for `--database`.
macro_rules! on_both_databases {
    ($($test:ident),*) => {
        mod sqlite {
            $(#[test] fn $test() { super::$test("a store.db") })*
        }
        mod postgres {
            $(#[test] fn $test() { super::$test(&pilotlight_tests::server::Postgres::start().url) })*
        }
    };
}

mod database_faults;
mod datasource;
mod exports;
mod frozen;
mod gate;
mod gate_model;
mod install_once;
mod kubernetes;
mod listing;
mod monitoring;
mod netboot;
mod page;
mod page_in_use;
mod records;
mod serving;
mod status;
mod tickets;
mod webhook;

use pilotlight_tests::programs::output_of;
use pilotlight_tests::project::Project;
use pilotlight_tests::server::Server;
use std::process::Command;

/// A server that takes the tests for its proxy. So it counts as exposed, trusts nobody for being
/// local, and believes `X-Forwarded-For`.
fn behind_a_proxy(project: &Project, arguments: &[&str]) -> Server {
    Server::start(project, &[&["--trusted-proxy", "127.0.0.1"], arguments].concat())
}

/// Runs SQL on a database file of the project, which is made if it is missing.
fn execute_in_sqlite(project: &Project, file: &str, sql: &str) {
    let script = "import sqlite3, sys; sqlite3.connect(sys.argv[1]).executescript(sys.argv[2])";
    output_of(
        Command::new("python3").args(["-c", script, file, sql]).current_dir(project.path(".")),
    );
}
