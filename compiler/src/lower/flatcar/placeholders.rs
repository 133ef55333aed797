//! Values that only the booted node knows. They travel as tokens, which the first step replaces in
//! every file that holds one.

use super::Lowering;
use super::config::UNIT_DIRECTORY;
use crate::lower::work::Phase;
use crate::model::template::{self, TOKEN_START, refuse_token};
use crate::shell::{self, without_comments};

struct Fillable<'a> {
    path: String,
    text: &'a str,
}

pub fn add_fill_step(lowering: &mut Lowering<'_>) {
    if lowering.has_placeholders {
        for file in lowering.authors_files {
            refuse_token(file.path.as_str(), &file.at, lowering.found);
        }
        for unit in &lowering.config.units {
            refuse_token(&unit.name, &unit.at, lowering.found);
        }
    }
    let lines = fill_commands(&with_tokens(lowering));
    if lines.is_empty() {
        return;
    }
    let functions = without_comments(include_str!("shell/fill.sh"));
    let body = format!("# shellcheck disable=SC2317\n{functions}{lines}");
    let step = lowering.work.script(Phase::Fill, "placeholders", &body, lowering.at);
    // Files in /run come back at each boot, and nothing may run with a token in it.
    step.every_boot = true;
    step.required = true;
}

/// Our own files and units may have a token in any case; the author's only in a template.
fn with_tokens<'a>(lowering: &'a Lowering<'_>) -> Vec<Fillable<'a>> {
    let files = if lowering.has_placeholders {
        vec![&lowering.config.files, &lowering.work.files, &lowering.runtime]
    } else {
        vec![&lowering.work.files]
    };
    let mut texts = Vec::new();
    for file in files.into_iter().flatten() {
        if let Ok(text) = std::str::from_utf8(&file.content) {
            texts.push(Fillable { path: file.path.to_string(), text });
        }
    }
    for file in lowering.config.units.iter().flat_map(|unit| unit.files(UNIT_DIRECTORY)) {
        texts.push(Fillable { path: file.path, text: file.contents });
    }
    texts.retain(|file| file.text.contains(TOKEN_START));
    texts
}

fn fill_commands(files: &[Fillable<'_>]) -> String {
    let mut lines = String::new();
    for placeholder in template::JINJA.iter().chain(&template::COREOS) {
        let token = placeholder.token();
        let paths: Vec<&str> = files
            .iter()
            .filter(|file| file.text.contains(&token))
            .map(|file| file.path.as_str())
            .collect();
        if !paths.is_empty() {
            lines += &format!("fill {token} {} {}\n", placeholder.fact, shell::join(paths));
        }
    }
    if files.iter().any(|file| file.path.contains("/systemd/system/")) {
        lines += "systemctl daemon-reload\n";
    }
    if files.iter().any(|file| file.path.contains("/systemd/network/")) {
        lines += "networkctl reload\n";
    }
    lines
}
