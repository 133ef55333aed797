//! Writes both programs' man pages and shell completions into the directory that it is given.

#[path = "../../agent/src/bin/pilotlight-agent/arguments.rs"]
mod agent_arguments;

use clap::CommandFactory;
use clap_complete::Shell;
use std::io;

fn main() -> io::Result<()> {
    let directory =
        std::env::args_os().nth(1).ok_or_else(|| io::Error::other("name a directory"))?;
    std::fs::create_dir_all(&directory)?;
    for mut command in
        [pilotlight_cli::arguments::Arguments::command(), agent_arguments::Arguments::command()]
    {
        let name = command.get_name().to_owned();
        clap_mangen::generate_to(command.clone(), &directory)?;
        for shell in [Shell::Bash, Shell::Zsh, Shell::Fish] {
            clap_complete::generate_to(shell, &mut command, &name, &directory)?;
        }
    }
    Ok(())
}
