//! The manual's command lines, held against the real ones. The boot tests run those that can run.

#[path = "../../agent/src/bin/pilotlight-agent/arguments.rs"]
mod agent_arguments;

use clap::{CommandFactory, Parser};
use pilotlight_cli::arguments::Arguments;
use std::path::{Path, PathBuf};

#[cfg(test)]
fn pages() -> Vec<(PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let listed = ["docs", "docs/walks"]
        .into_iter()
        .flat_map(|directory| root.join(directory).read_dir().unwrap());
    let paths = listed
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|end| end == "md"));
    paths
        .chain([root.join("README.md")])
        .map(|path| (path.clone(), std::fs::read_to_string(path).unwrap()))
        .collect()
}

#[test]
fn each_command_that_needs_another_machine_parses() {
    let mut count = 0;
    for (page, text) in pages() {
        let lines = text.lines().filter_map(|line| line.strip_prefix("$ "));
        for command in lines
            .flat_map(|line| line.split(" | "))
            .filter(|command| command.starts_with("pilotlight "))
        {
            let words =
                command.split_whitespace().take_while(|word| !matches!(*word, "#" | "&" | ">"));
            let parsed =
                Arguments::try_parse_from(words.map(|word| word.trim_matches(['"', '\''])));
            assert!(parsed.is_ok(), "{}: {command}", page.display());
            count += 1;
        }
    }
    assert!(count > 5);
}

#[test]
fn the_reference_names_every_command() {
    let reference = include_str!("../../docs/commands.md");
    let commands = [Arguments::command(), agent_arguments::Arguments::command()];
    for name in
        commands.iter().flat_map(clap::Command::get_subcommands).map(clap::Command::get_name)
    {
        assert!(reference.contains(&format!("`{name}")), "{name}");
    }
}

#[test]
fn each_link_leads_somewhere() {
    for (page, text) in pages() {
        for link in text.split("](").skip(1).filter_map(|rest| rest.split(')').next()) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            assert!(target.exists(), "{}: {link}", page.display());
            let headings = std::fs::read_to_string(target)
                .unwrap_or_default()
                .to_lowercase()
                .replace('`', "")
                .replace(' ', "-");
            assert!(
                anchor.is_empty() || headings.contains(&format!("#-{anchor}\n")),
                "{}: {link}",
                page.display()
            );
        }
    }
}

#[test]
fn each_commands_help_begins_with_its_description() {
    let (listed, mut built) = (Arguments::command(), Arguments::command());
    built.build();
    for command in listed.get_subcommands() {
        let about = built.find_subcommand(command.get_name()).unwrap().get_about();
        assert_eq!(about.map(ToString::to_string), command.get_about().map(ToString::to_string));
    }
}

#[test]
fn each_commands_help_has_an_example_that_parses() {
    for mut program in [Arguments::command(), agent_arguments::Arguments::command()] {
        program.build();
        let commands = || program.get_subcommands().filter(|command| command.get_name() != "help");
        let inner = commands().flat_map(clap::Command::get_subcommands);
        for command in commands().chain(inner.filter(|command| command.get_name() != "help")) {
            let help = command.get_after_help().unwrap().to_string();
            for example in help.lines().skip(1) {
                assert!(example.split_whitespace().any(|word| word == command.get_name()));
                let parsed = program.clone().try_get_matches_from(example.split_whitespace());
                assert!(parsed.is_ok(), "{example}");
            }
        }
    }
}
