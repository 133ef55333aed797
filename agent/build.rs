//! Links the agent statically under a plain `cargo build` or `cargo install`, which ignores a
//! repository's rustflags. Linker scripts that bear the shared libraries' names send the linker to
//! the static archives.

use std::path::PathBuf;
use std::{env, fs, io};

const SCRIPTS: [(&str, &str); 3] = [
    ("libc.so", "GROUP(-l:libc.a -l:libgcc_eh.a -l:libgcc.a)"),
    ("libgcc_s.so", "GROUP(-l:libgcc_eh.a -l:libgcc.a)"),
    ("libm.so", "INPUT(-l:libm.a)"),
];

fn main() -> io::Result<()> {
    println!("cargo:rerun-if-changed=build.rs");
    let target = |name: &str| env::var(format!("CARGO_CFG_TARGET_{name}")).unwrap_or_default();
    if target("OS") != "linux" || target("ENV") != "gnu" || target("FEATURE").contains("crt-static")
    {
        return Ok(());
    }
    let directory = PathBuf::from(env::var_os("OUT_DIR").ok_or(io::ErrorKind::NotFound)?);
    for (name, script) in SCRIPTS {
        fs::write(directory.join(name), script)?;
    }
    println!("cargo:rustc-link-arg-bins=-L{}", directory.display());
    println!("cargo:rustc-link-arg-bins=-static-pie");
    Ok(())
}
