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
