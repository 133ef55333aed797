//! Gives a file of `write_files/` what its `.stat` asks for.

use super::envsubst::{self, Variables};
use super::local_script;
use super::stat::Stat;
use crate::input::choices::Choices;
use crate::input::variables::sending::Words;
use crate::input::{Context, Host};
use crate::model::environment::{Environment, Names, PREFIX};
use crate::model::files::{Execution, File, parse_path};
use crate::model::own::Edition;
use pilotlight_protocol::file::Mode;
use pilotlight_source::diagnostic::{Code, Diagnostics};
use pilotlight_source::files::SourceFile;
use pilotlight_source::location::Located;
use pilotlight_source::text::{UTF8_BOM, is_utf16};
use std::cell::OnceCell;
use std::collections::BTreeSet;

/// Where a generator waits on the node. Programs that read `*.yaml` or `*.conf` pass it by.
const STAGED_SUFFIX: &str = ".lok8s-gen";

pub struct Maker<'a, 'c> {
    choices: &'a Choices,
    environment: &'a Environment,
    /// Made when the first file needs them.
    variables: OnceCell<Variables>,
    pub context: &'a mut Context<'c>,
}

impl<'a, 'c> Maker<'a, 'c> {
    pub fn new(
        choices: &'a Choices,
        environment: &'a Environment,
        context: &'a mut Context<'c>,
    ) -> Self {
        Self { choices, environment, variables: OnceCell::new(), context }
    }

    /// `label` is that of the file's layer.
    pub fn file(
        &mut self,
        path: &str,
        mut source: SourceFile,
        stat: Stat,
        label: &str,
    ) -> Option<File> {
        let mut secrets = self.fill(path, &mut source, &stat)?;
        let at = &source.at;
        for name in &secrets {
            self.context.history.secrets_in_files.push(Located::new(*name, at));
        }
        // The node gives a generator its secrets, and they may well be in what it prints.
        if stat.execute_remotely {
            secrets.extend(self.named_by(&source).into_iter().filter(|name| self.is_secret(name)));
        }
        let run = stat.runcmd == Some(true);
        let mode =
            stat.mode.unwrap_or(usual_mode(self.context.history.edition, run, !secrets.is_empty()));
        let found = &mut *self.context.found;
        if run && !mode.is_executable() {
            let message = format!("{path} has `runcmd: true`, but mode {mode} lets nobody run it");
            found.error(
                Code::NotExecutable,
                stat.mode_at.as_ref().unwrap_or(at),
                message,
                "use `permissions: 0755` or 0700",
            );
        }
        let node_path = found.take(parse_path(path, at))?;
        let staged =
            stat.execute_remotely.then(|| parse_path(&format!("{path}{STAGED_SUFFIX}"), at));
        let generator = found.take(staged.transpose())?;
        let owner = stat.owner.unwrap_or_else(|| self.choices.owner.value.clone());
        Some(File {
            // The account may come from the config or from a package, so the file waits for both.
            defer: stat.defer.unwrap_or(!owner.is_root()),
            owner,
            execution: Execution {
                generator,
                run,
                timeout: stat.timeout,
                retries: stat.retries.unwrap_or(0),
                ..Execution::default()
            },
            source: [label, "write_files", path].concat(),
            ..File::plain(node_path, source.bytes, mode, at)
        })
    }

    /// Runs the build machine's stages: the local script, then envsubst. Returns the secret variables
    /// that went into the content.
    fn fill(
        &mut self,
        path: &str,
        source: &mut SourceFile,
        stat: &Stat,
    ) -> Option<BTreeSet<&'a str>> {
        let mut used = BTreeSet::new();
        if stat.execute_locally {
            used = self.named_by(source);
            source.bytes = self.output_of(source, stat, &used)?;
            self.add_unnamed_secrets(source, &mut used);
        }
        if stat.execute_remotely || stat.runcmd == Some(true) {
            clean_script(source, self.context.found);
        }
        if let Some(selection) = &stat.envsubst {
            for name in envsubst::references(&source.bytes, selection) {
                used.extend(
                    name.strip_prefix(PREFIX)
                        .and_then(|name| Some(self.environment.entry(name)?.0)),
                );
            }
            let context = &mut *self.context;
            let variables = self
                .variables
                .get_or_init(|| variables_for(self.choices, self.environment, context));
            if context.request.keeps_history {
                let known = variables.substitute_known(&source.bytes, selection);
                context.history.templates.insert(path.to_owned(), known);
            }
            source.bytes =
                variables.substitute(&source.bytes, selection, &source.at, context.found);
        }
        if stat.execute_locally || stat.envsubst.is_some() {
            self.context.found.take(self.context.disk.charge(source.bytes.len(), &source.at))?;
        }
        used.retain(|name| self.is_secret(name));
        Some(used)
    }

    /// A local script has every variable, and may pass them on to a program that we do not see.
    fn add_unnamed_secrets(&mut self, output: &SourceFile, used: &mut BTreeSet<&'a str>) {
        let text = String::from_utf8_lossy(&output.bytes);
        for (name, variable) in
            self.environment.iter().filter(|(_, variable)| variable.secret.is_some())
        {
            if text.contains(variable.value.trim()) {
                used.insert(name);
            } else if self.context.request.skips_local_scripts {
                // So that `diff` tells of a change that may reach this file.
                self.context.history.secrets_in_files.push(Located::new(name, &output.at));
            }
        }
    }

    fn is_secret(&self, name: &str) -> bool {
        self.environment.get(name).is_some_and(|variable| variable.secret.is_some())
    }

    fn named_by(&self, script: &SourceFile) -> BTreeSet<&'a str> {
        let words = Words::of(&String::from_utf8_lossy(&script.bytes));
        let names = self.environment.iter().map(|(name, _)| name);
        names.filter(|name| words.names_of(name) != Names::NONE).collect()
    }

    fn output_of(
        &mut self,
        script: &mut SourceFile,
        stat: &Stat,
        named: &BTreeSet<&str>,
    ) -> Option<Vec<u8>> {
        let context = &mut *self.context;
        if context.request.skips_local_scripts {
            let message = "this local script is not run without --run-scripts, so its output is not looked at";
            context.found.note(Code::Unchecked, &script.at, message);
            context.history.has_skipped_scripts = true;
            // Edition 2 does not send these to the node, so `diff` would not see them change otherwise.
            let variables = named.iter().filter_map(|name| self.environment.get(name));
            let plain = variables.filter(|variable| {
                variable.secret.is_none() && context.history.edition == Edition::Second
            });
            let values: Vec<&str> = plain.map(|variable| variable.value.as_str()).collect();
            return Some(local_script::placeholder(script, &values));
        }
        clean_script(script, context.found);
        let variables =
            self.variables.get_or_init(|| variables_for(self.choices, self.environment, context));
        let mut masks = variables.secrets();
        for value in self.environment.secret_values() {
            masks.add(value);
        }
        let printed = context.found.take(local_script::run(
            script,
            stat,
            &host_for(self.choices, context),
            self.environment,
            &masks,
        ))?;
        if !printed.stderr.trim().is_empty() {
            let message =
                format!("this script succeeded, and said:\n{}", printed.stderr.trim_end());
            context.found.note(Code::LocalScript, &script.at, message);
        }
        Some(printed.stdout)
    }
}

fn usual_mode(edition: Edition, runs: bool, holds_a_secret: bool) -> Mode {
    match (holds_a_secret, edition, runs) {
        (true, _, true) => Mode::PRIVATE_EXECUTABLE,
        (true, _, false) => Mode::PRIVATE,
        (false, Edition::First, _) => Mode::DIRECTORY_DEFAULT,
        (false, Edition::Second, true) => Mode::PUBLIC_EXECUTABLE,
        (false, Edition::Second, false) => Mode::PUBLIC,
    }
}

/// No interpreter takes a byte-order mark or CRLF. Programs, and scripts with a binary tail, keep
/// their bytes.
fn clean_script(script: &mut SourceFile, found: &mut Diagnostics) {
    let cleaned = if is_utf16(&script.bytes) {
        found.take(script.text()).map(String::into_bytes)
    } else {
        let bytes = script.bytes.strip_prefix(UTF8_BOM).unwrap_or(&script.bytes);
        let lines = bytes.split_inclusive(|byte| *byte == b'\n');
        let unix_lines = lines
            .flat_map(|line| line.strip_suffix(b"\r\n").map_or([line, b""], |line| [line, b"\n"]));
        (!bytes.contains(&0)).then(|| unix_lines.flatten().copied().collect())
    };
    if let Some(cleaned) = cleaned.filter(|cleaned| *cleaned != script.bytes) {
        script.bytes = cleaned;
        let message = "this script has CRLF line endings or a byte-order mark, which were removed";
        found.warning(
            Code::ScriptLineEndings,
            &script.at.at(1, 1),
            message,
            "save it as UTF-8 with LF endings",
        );
    }
}

fn variables_for(choices: &Choices, environment: &Environment, context: &Context<'_>) -> Variables {
    Variables::new(&host_for(choices, context), environment, context.history.edition)
}

fn host_for(choices: &Choices, context: &Context<'_>) -> Host {
    context.host.with_settled(choices.as_variables(context.host))
}
