//! Overlays the layers' `write_files/`, and gives each file what its `.stat` asks for.

use super::envsubst::Variables;
use super::local_script;
use super::stat::{self, Stat};
use crate::input::Context;
use crate::input::choices::Choices;
use crate::model::files::{Execution, File, parse_path};
use crate::model::interpreter;
use pilotlight_protocol::file::Mode;
use pilotlight_source::diagnostic::{Code, Diagnostics};
use pilotlight_source::files::{Listing, SourceFile, is_stray};
use pilotlight_source::text::{UTF8_BOM, is_utf16};
use std::collections::{BTreeMap, HashMap};

/// Where a generator waits on the node. Programs that read `*.yaml` or `*.conf` pass it by.
const STAGED_SUFFIX: &str = ".lok8s-gen";

pub struct LayerFiles {
    pub label: String,
    pub tree: Listing,
    /// Those that the layer declares in another way, such as in its `cloud-config.yaml`.
    pub declared: Vec<File>,
}

/// What the layers offer for one path of `write_files/`. A layer is known by its rank, and the
/// first wins: for the file, and apart from that for its `.stat`.
#[derive(Default)]
struct Offers {
    file: Option<(usize, SourceFile)>,
    stat: Option<(usize, SourceFile)>,
    /// The ranks of the files that lost.
    shadowed: Vec<usize>,
}

pub fn resolve(layers: Vec<LayerFiles>, choices: &Choices, context: &mut Context<'_>) -> Vec<File> {
    let mut offers: BTreeMap<String, Offers> = BTreeMap::new();
    let mut winners: HashMap<String, usize> = HashMap::new();
    let (mut labels, mut declared) = (Vec::new(), Vec::new());
    for (rank, layer) in layers.into_iter().enumerate() {
        let mut wins = |path: &str| *winners.entry(path.to_owned()).or_insert(rank) == rank;
        for (name, file) in layer.tree {
            let target = name
                .strip_suffix(".stat")
                .filter(|target| !target.is_empty() && !target.ends_with('/'));
            let path = format!("/{}", target.unwrap_or(&name));
            let is_winner = target.is_none() && wins(&path);
            if target.is_none() {
                warn_if_stray(&name, &file, context.found);
            }
            if target.is_none() && !is_winner && layer.label.is_empty() {
                context.found.note(
                    Code::Ignored,
                    &file.at,
                    format!("a module supplies {path}, and modules come before the root"),
                );
            }
            if target.is_none() && !is_winner {
                context.history.shadowed.entry(path.clone()).or_default().push(file.at.clone());
            }
            let offers = offers.entry(path).or_default();
            match target {
                Some(_) => offers.stat = offers.stat.take().or(Some((rank, file))),
                None if is_winner => offers.file = Some((rank, file)),
                None => offers.shadowed.push(rank),
            }
        }
        for file in layer.declared {
            if file.append || wins(file.path.as_str()) {
                declared.push(file);
            } else {
                context.history.shadowed.entry(file.path.to_string()).or_default().push(file.at);
            }
        }
        labels.push(layer.label);
    }

    let variables = Variables::new(context.host, &choices.environment);
    let mut files = Vec::with_capacity(offers.len());
    for (path, Offers { file, stat: stat_file, shadowed }) in offers {
        let Some((rank, mut source)) = file else {
            if let Some((_, unused)) =
                stat_file.as_ref().filter(|(rank, _)| shadowed.contains(rank))
            {
                let message = format!(
                    "an earlier layer's cloud-config.yaml writes {path}, with its own mode and owner"
                );
                context.found.warning(
                    Code::Ignored,
                    &unused.at,
                    message,
                    "give that entry what this .stat says",
                );
            } else if let Some((_, orphan)) = stat_file {
                let message = format!("no layer's write_files/ supplies {path} for this .stat");
                context.found.error(
                    Code::OrphanStat,
                    &orphan.at,
                    message,
                    "add the file, or remove the .stat",
                );
            }
            continue;
        };
        let mut stat = stat_file
            .as_ref()
            .map(|(_, file)| stat::parse(file, context.found))
            .unwrap_or_default();
        if let Some((_, inherited)) = stat_file.filter(|(rank, _)| shadowed.contains(rank)) {
            inherit(&mut stat, &inherited, &source, context.found);
        }
        if context.disk.is_exhausted() {
            break;
        }
        if make_content(&path, &mut source, &stat, choices, &variables, context).is_some() {
            let label = labels.get(rank).map_or("", String::as_str);
            files.extend(make_file(&path, source, stat, label, choices, context.found));
        }
    }
    // What is appended must follow what it is appended to, whichever layer that came from.
    declared.sort_by_key(|file| file.append);
    files.extend(declared);
    files
}

fn warn_if_stray(path: &str, file: &SourceFile, found: &mut Diagnostics) {
    let name = path.rsplit('/').next().unwrap_or(path).to_ascii_lowercase();
    if is_stray(&name) || name.ends_with(".stat") || name.contains(".stat.") {
        let message = "this looks like a stray file or a misnamed .stat, and is shipped as a file";
        found.warning(Code::BadPath, &file.at, message, "remove or rename it");
    }
}

/// A `.stat` that was written for the file that `source` shadows must not make plain content run.
fn inherit(stat: &mut Stat, stat_file: &SourceFile, source: &SourceFile, found: &mut Diagnostics) {
    let is_script =
        interpreter::shebang(source.bytes.strip_prefix(UTF8_BOM).unwrap_or(&source.bytes))
            .is_some();
    if (stat.execute_locally || stat.execute_remotely) && !is_script {
        (stat.execute_locally, stat.execute_remotely) = (false, false);
        let message = format!(
            "this file has no `#!` line, so it is shipped as it is, without the `execute` of {}",
            stat_file.at
        );
        found.warning(Code::InheritedStat, &source.at, message, "give it a .stat of its own");
    } else {
        found.note(
            Code::InheritedStat,
            &source.at,
            format!("this file has no .stat, so {} applies", stat_file.at),
        );
    }
}

/// Runs the build machine's stages: the local script, then envsubst.
fn make_content(
    path: &str,
    source: &mut SourceFile,
    stat: &Stat,
    choices: &Choices,
    variables: &Variables,
    context: &mut Context<'_>,
) -> Option<()> {
    if stat.execute_locally && context.request.skips_local_scripts {
        context.found.note(
            Code::Unchecked,
            &source.at,
            "this local script is not run without --run-scripts, so its output is not looked at",
        );
        source.bytes = local_script::placeholder(source);
    } else if stat.execute_locally {
        clean_script(source, context.found);
        let printed = context.found.take(local_script::run(
            source,
            stat,
            context.host,
            &choices.environment,
            &variables.secrets(),
        ))?;
        if !printed.stderr.trim().is_empty() {
            let message =
                format!("this script succeeded, and said:\n{}", printed.stderr.trim_end());
            context.found.note(Code::LocalScript, &source.at, message);
        }
        source.bytes = printed.stdout;
    }
    if stat.execute_remotely || stat.runcmd == Some(true) {
        clean_script(source, context.found);
    }
    if let Some(selection) = &stat.envsubst {
        if context.request.keeps_history {
            let known = variables.substitute_known(&source.bytes, selection);
            context.history.templates.insert(path.to_owned(), known);
        }
        source.bytes = variables.substitute(&source.bytes, selection, &source.at, context.found);
    }
    if stat.execute_locally || stat.envsubst.is_some() {
        context.found.take(context.disk.charge(source.bytes.len(), &source.at))?;
    }
    Some(())
}

fn make_file(
    path: &str,
    source: SourceFile,
    stat: Stat,
    label: &str,
    choices: &Choices,
    found: &mut Diagnostics,
) -> Option<File> {
    let at = &source.at;
    let mode = stat.mode.unwrap_or(Mode::DIRECTORY_DEFAULT);
    let run = stat.runcmd == Some(true);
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
    let staged = stat.execute_remotely.then(|| parse_path(&format!("{path}{STAGED_SUFFIX}"), at));
    let generator = found.take(staged.transpose())?;
    let owner = stat.owner.unwrap_or_else(|| choices.owner.value.clone());
    Some(File {
        // The account may come from the config or from a package, so the file waits for both.
        defer: !owner.is_root(),
        owner,
        execution: Execution {
            generator,
            run,
            timeout: stat.timeout,
            retries: stat.retries.unwrap_or(0),
            ..Execution::default()
        },
        source: format!("{label}write_files{path}"),
        ..File::plain(node_path, source.bytes, mode, at)
    })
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
