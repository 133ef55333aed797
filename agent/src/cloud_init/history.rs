//! What cloud-init's log says of each boot of this instance. cloud-init itself forgets at a reboot: it
//! starts its status anew, and takes a module that it has begun for one that has run.

use super::messages::{self, MOST_MESSAGES};
use std::collections::BTreeSet;
use std::fs::File;
use std::io::{BufRead, BufReader};

const LOG_PATH: &str = "/var/log/cloud-init.log";
const LEVELS: [&str; 4] = ["[WARNING]: ", "[ERROR]: ", "[CRITICAL]: ", "[DEPRECATED]: "];
/// These only print or prepare, and run just when a script's reboot arrives.
pub const HARMLESS_TO_CUT: &[&str] = &[
    "final_message",
    "install_hotplug",
    "keys_to_console",
    "power_state_change",
    "ssh_authkey_fingerprints",
];

pub struct Situation<'a> {
    pub instance_id: &'a str,
    /// The agent runs `runcmd` as a step, and so keeps its own account of it.
    pub has_plan: bool,
    /// The log's last boot is this one.
    pub runs_now: bool,
    /// The first line of a boot which, like all before it, is to be forgotten.
    pub forgotten_until: &'a str,
}

#[derive(Debug, Default, PartialEq)]
pub struct Messages {
    pub errors: Vec<String>,
    pub warnings: Vec<String>,
}

#[derive(Default)]
pub struct History {
    pub earlier: Messages,
    pub current: Messages,
    /// Warnings that say why a module failed, and so are part of its error.
    pub explained: Vec<String>,
    /// Modules that cloud-init takes as done, although the log does not show them run.
    pub unaccounted: BTreeSet<String>,
    pub last_boot_line: String,
    boots: usize,
    plans_reboot: bool,
    starts_afresh: bool,
}

pub fn read(situation: &Situation<'_>) -> History {
    match File::open(LOG_PATH) {
        Ok(log) => parse(BufReader::new(log), situation),
        Err(_) => History::default(),
    }
}

pub fn has_earlier_boot(instance_id: &str) -> bool {
    boots(instance_id) > 1
}

/// In how many boots cloud-init has run on this instance, as far as its log goes back.
pub fn boots(instance_id: &str) -> usize {
    read(&Situation { instance_id, has_plan: true, runs_now: true, forgotten_until: "" }).boots
}

/// Whether `power_state` has prepared a reboot in this boot.
pub fn plans_reboot(instance_id: &str) -> bool {
    until_now(instance_id).plans_reboot
}

/// Whether cloud-init does everything anew in this boot, as it does after `cloud-init clean`.
pub fn starts_afresh(instance_id: &str) -> bool {
    until_now(instance_id).starts_afresh
}

fn until_now(instance_id: &str) -> History {
    let runs_now = super::runs_in_this_boot();
    read(&Situation { instance_id, has_plan: true, runs_now, forgotten_until: "" })
}

pub fn parse(log: impl BufRead, situation: &Situation<'_>) -> History {
    let mut reader = Reader {
        situation,
        history: History::default(),
        boot: Boot::default(),
        seen: BTreeSet::new(),
    };
    for line in log.split(b'\n').map_while(Result::ok) {
        reader.line(&String::from_utf8_lossy(&line));
    }
    reader.end_boot(situation.runs_now);
    reader.history
}

#[derive(Default)]
struct Boot {
    first_line: String,
    has_network_stage: bool,
    instance: String,
    /// cloud-init found no trace of an earlier boot, so it does everything again.
    starts_afresh: bool,
    /// What follows comes of a shutdown, or of a module that somebody runs by hand.
    is_over: bool,
    was_shut_down: bool,
    plans_reboot: bool,
    messages: Messages,
    explained: Vec<String>,
    open: Option<Module>,
    completed: Vec<String>,
    taken_as_done: Vec<String>,
    failure: Option<Failure>,
}

#[derive(Default)]
struct Module {
    name: String,
    warnings: Vec<String>,
    script: String,
    /// The module for packages reboots before it raises its errors.
    asks_for_reboot: bool,
}

/// A module that has failed, and whose traceback is being read.
struct Failure {
    module: Module,
    exception: String,
}

struct Reader<'a> {
    situation: &'a Situation<'a>,
    history: History,
    boot: Boot,
    seen: BTreeSet<String>,
}

impl Reader<'_> {
    fn line(&mut self, line: &str) {
        let is_record = line.starts_with(|c: char| c.is_ascii_digit()) && line.contains("]: ");
        if !is_record {
            return self.boot.traceback_line(line);
        }
        let Some((_, text)) = line.split_once("]: ") else { return };
        if text.starts_with("Cloud-init v. ") {
            let is_network_stage = text.contains(" running 'init' ");
            if text.contains(" running 'init-local' ")
                || (is_network_stage && self.boot.has_network_stage)
            {
                self.end_boot(false);
                self.boot.first_line = line.to_owned();
            }
            self.boot.has_network_stage |= is_network_stage;
            self.boot.is_over |= text.contains(" running 'single' ");
        }
        if !self.boot.is_over {
            self.boot.record(text, LEVELS.iter().any(|level| line.contains(level)));
        }
    }

    fn end_boot(&mut self, is_current: bool) {
        let mut boot = std::mem::take(&mut self.boot);
        boot.close_failure();
        let is_other = !boot.instance.is_empty()
            && boot.instance != self.situation.instance_id.replace('/', "_");
        let is_forgotten =
            !boot.first_line.is_empty() && boot.first_line == self.situation.forgotten_until;
        if is_other || is_forgotten || boot.starts_afresh {
            (self.history, self.seen) = (History::default(), BTreeSet::new());
        }
        self.history.last_boot_line.clone_from(&boot.first_line);
        if is_other || is_forgotten {
            return;
        }
        self.history.plans_reboot = is_current && boot.plans_reboot;
        self.history.starts_afresh = is_current && boot.starts_afresh;
        self.history.boots += usize::from(!boot.first_line.is_empty());
        // A module that was cut short and has run again has caught up.
        let earlier = &mut self.history.earlier;
        for list in [&mut earlier.errors, &mut earlier.warnings] {
            list.retain(|text| {
                !(text.contains(CUT_SHORT)
                    && messages::module(text).is_some_and(|name| boot.completed.contains(&name)))
            });
        }
        self.seen.extend(boot.completed.drain(..));
        self.seen.extend(boot.messages.errors.iter().filter_map(|error| messages::module(error)));
        self.history
            .unaccounted
            .extend(boot.taken_as_done.drain(..).filter(|name| !self.seen.contains(name)));
        if let Some(module) = boot.open.take() {
            self.seen.insert(module.name.replace('-', "_"));
            if is_current {
                boot.messages.warnings.extend(module.warnings);
            } else {
                boot.cut_short(module, self.situation.has_plan);
            }
        }
        let messages =
            if is_current { &mut self.history.current } else { &mut self.history.earlier };
        add_new(&mut messages.errors, boot.messages.errors);
        add_new(&mut messages.warnings, boot.messages.warnings);
        add_new(&mut self.history.explained, boot.explained);
    }
}

const CUT_SHORT: &str = "was cut short";

impl Boot {
    fn record(&mut self, text: &str, is_warning: bool) {
        if let Some(name) = failed_module(text) {
            // The line comes twice, the second time with the traceback.
            if self.failure.is_none() {
                let module = Module { name: name.to_owned(), ..Module::default() };
                self.failure = Some(Failure { module, exception: String::new() });
            }
            return;
        }
        self.close_failure();
        // 25.1 overwrites the start of this message with its stack.
        if text.contains("received SIGTERM")
            || ["Received signal ", "  Filename: "].iter().any(|start| text.starts_with(start))
        {
            (self.is_over, self.was_shut_down) = (true, true);
        } else if let Some((name, _)) = module_event(text, "start: ") {
            self.open = Some(Module { name: name.to_owned(), ..Module::default() });
        } else if let Some((_, result)) = module_event(text, "finish: ") {
            self.finish_module(result);
        } else if text.contains("Rebooting after upgrade or install") {
            self.is_over = true;
            if let Some(module) = &mut self.open {
                module.asks_for_reboot = true;
            }
        } else if text.contains(" ends, will execute: shutdown -r ") {
            self.plans_reboot = true;
        } else if text.starts_with("Invalid cloud-config provided") {
            // 22.4 says this of the image's own settings. Later versions mean the user-data, and
            // put it in `status.json` at each boot.
        } else if is_warning && !messages::is_echo(text) {
            let warnings = self
                .open
                .as_mut()
                .map_or(&mut self.messages.warnings, |module| &mut module.warnings);
            add_new(warnings, vec![messages::plain(text)]);
        } else if text == "previous iid found to be NO_PREVIOUS_INSTANCE_ID" {
            self.starts_afresh = true;
        } else if let (Some(script), Some(module)) =
            (text.strip_prefix("Running command ['/var/lib/cloud/"), &mut self.open)
        {
            script
                .split('\'')
                .next()
                .and_then(|path| path.rsplit('/').next())
                .unwrap_or_default()
                .clone_into(&mut module.script);
        } else if let Some((_, rest)) = text.split_once("/var/lib/cloud/instances/")
            && let Some((instance, _)) = rest.split_once('/')
        {
            instance.clone_into(&mut self.instance);
        }
    }

    fn finish_module(&mut self, result: &str) {
        let Some(module) = self.open.take() else { return };
        if result.starts_with("FAIL") {
            self.failure = Some(Failure { module, exception: String::new() });
            return;
        }
        // That module may have run on the machine that this one is a clone of.
        let is_per_machine = module.name.replace('-', "_") == "scripts_per_once";
        let list = if result.contains("previously ran") && !is_per_machine {
            &mut self.taken_as_done
        } else {
            &mut self.completed
        };
        list.push(module.name.replace('-', "_"));
        add_new(&mut self.messages.warnings, module.warnings);
    }

    /// The exception is what follows the last of the traceback's indented lines.
    fn traceback_line(&mut self, line: &str) {
        let Some(failure) = &mut self.failure else { return };
        if line.starts_with("  File ") {
            failure.exception.clear();
        } else if !line.starts_with([' ', '\t'])
            && !line.starts_with("Traceback")
            && failure.exception.len() < 4000
        {
            let is_first = failure.exception.is_empty();
            failure.exception +=
                line.split_once(": ").filter(|_| is_first).map_or(line, |(_, message)| message);
            failure.exception.push('\n');
        }
    }

    fn close_failure(&mut self) {
        if let Some(Failure { module, exception }) = self.failure.take() {
            self.messages.errors.push(messages::module_failed(&module.name, &exception));
            self.explained.extend(module.warnings);
        }
    }

    fn cut_short(&mut self, module: Module, has_plan: bool) {
        let name = module.name.replace('-', "_");
        let runs_scripts = name.starts_with("scripts_");
        let is_ours = has_plan && (name == "runcmd" || module.script == "runcmd");
        // With no script of its own begun, `scripts_user` has not got as far as `runcmd`.
        let had_no_work =
            runs_scripts && module.script.is_empty() && (has_plan || name != "scripts_user");
        if module.asks_for_reboot {
            let is_failure = |warning: &String| warning.to_ascii_lowercase().contains("fail");
            let (failures, others): (Vec<String>, _) =
                module.warnings.into_iter().partition(is_failure);
            if let Some(last) = failures.last() {
                self.messages.errors.push(messages::module_failed(
                    &module.name,
                    last.trim_start_matches("cloud-init: "),
                ));
            }
            return self.messages.warnings.extend(others);
        }
        self.messages.warnings.extend(module.warnings);
        if is_ours || had_no_work || HARMLESS_TO_CUT.contains(&name.as_str()) {
            return;
        }
        if runs_scripts && self.was_shut_down {
            // A script that ends by asking for a reboot looks just the same.
            let what = format!(
                "{CUT_SHORT} by a shutdown, so its script {} may not have ended",
                module.script
            );
            self.messages.warnings.push(messages::of_module(&module.name, &what));
        } else {
            let what =
                format!("{CUT_SHORT} by a reboot, a power cut or a kill, and is not run again");
            self.messages.errors.push(messages::of_module(&module.name, &what));
        }
    }
}

fn failed_module(text: &str) -> Option<&str> {
    text.strip_prefix("Running module ").filter(|_| text.ends_with(" failed"))?.split(' ').next()
}

/// The module and the rest of `start: init-network/config-ssh: running…`.
fn module_event<'a>(text: &'a str, event: &str) -> Option<(&'a str, &'a str)> {
    let (path, rest) = text.strip_prefix(event)?.split_once(": ")?;
    Some((path.split_once("/config-")?.1, rest))
}

fn add_new(list: &mut Vec<String>, more: Vec<String>) {
    for text in more {
        if list.len() < MOST_MESSAGES && !list.contains(&text) {
            list.push(text);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BOOT: &str = "Cloud-init v. 25.1 running 'init-local' at noon";
    const START: &str = "start: init-network/config-ssh: running";
    const DONE: &str = "finish: init-network/config-ssh: SUCCESS: config-ssh ran successfully";
    const SKIPPED: &str = "finish: init-network/config-ssh: SUCCESS: config-ssh previously ran";

    fn history(lines: &[&str]) -> History {
        let log: String =
            lines.iter().map(|line| format!("2026 - a.py[DEBUG]: {line}\n")).collect();
        parse(
            log.as_bytes(),
            &Situation { instance_id: "ours", has_plan: true, runs_now: true, forgotten_until: "" },
        )
    }

    #[test]
    fn a_module_that_was_cut_short_counts_unless_it_ran_again_or_was_another_instances() {
        let other = "Writing to /var/lib/cloud/instances/other/sem/config_ssh";
        for (lines, errors) in [
            (&[BOOT, START, BOOT, START, SKIPPED][..], 1),
            (&[BOOT, START, "Received signal 15", DONE, BOOT, START, SKIPPED], 1),
            (&[BOOT, START, BOOT, START, DONE], 0),
            (&[BOOT, START, other, BOOT], 0),
            (&[BOOT, START], 0),
        ] {
            assert_eq!(history(lines).earlier.errors.len(), errors, "{lines:?}");
        }
    }

    #[test]
    fn a_module_that_the_log_has_lost_is_noticed() {
        assert!(history(&[BOOT, START, SKIPPED]).unaccounted.contains("ssh"));
        assert!(history(&[BOOT, START, DONE, BOOT, START, SKIPPED]).unaccounted.is_empty());
    }
}
