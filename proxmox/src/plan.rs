//! `pilotlight pve plan`.

use crate::diff::{Consequence, Diff};
use crate::download::Download;
use crate::environment::Environment;
use crate::options::{Manifests, Plan};
use crate::survey::{self, Subject};
use crate::{Error, Outcome};
use pilotlight_protocol::terminal::printable;
use pilotlight_system::stdout;
use serde_json::{Value, json};

pub fn run(options: &Plan, environment: &Environment) -> Result<Outcome, Error> {
    let Plan { manifests, json, detailed_exit_code } = options;
    let Some(survey) = survey::take(manifests, environment)? else { return Ok(Outcome::Failed) };
    let subjects = &survey.subjects;
    let diffs: Vec<&Diff> =
        subjects.iter().filter_map(|subject| subject.diff.as_ref().ok()).collect();
    let changing = diffs.iter().filter(|diff| !diff.actions.is_empty()).count();
    let anomalies: usize = diffs.iter().map(|diff| diff.anomalies.len()).sum();
    let (unchanged, failed) = (diffs.len() - changing, subjects.len() - diffs.len());
    let downloads = &survey.downloads;
    let refused = downloads.iter().filter(|download| download.refusal.is_some()).count();
    let (changing, failed) = (changing + downloads.len() - refused, failed + refused);
    let text = if *json {
        let downloads: Vec<Value> = downloads.iter().map(Download::as_json).collect();
        let vms: Vec<Value> = subjects.iter().map(|subject| as_json(subject, manifests)).collect();
        let summary = json!({"to_change": changing, "unchanged": unchanged, "failed": failed, "anomalies": anomalies});
        format!(
            "{:#}",
            json!({"version": 1, "downloads": downloads, "vms": vms, "summary": summary})
        )
    } else {
        let vms: String =
            subjects.iter().filter_map(|subject| as_text(subject, manifests)).collect();
        let downloads: String = downloads.iter().map(download_as_text).collect();
        format!(
            "{downloads}{vms}{}",
            summary(&[(changing, "to change"), (unchanged, "unchanged")], failed, anomalies)
        )
    };
    stdout::print(printable(&text) + "\n")?;
    Ok(if failed > 0 || (manifests.strict && anomalies > 0) {
        Outcome::Failed
    } else if changing > 0 && *detailed_exit_code {
        Outcome::Drift
    } else {
        Outcome::Fine
    })
}

pub fn summary(always: &[(usize, &str)], failed: usize, anomalies: usize) -> String {
    let rare =
        [(failed, "failed"), (anomalies, if anomalies == 1 { "anomaly" } else { "anomalies" })];
    let counts = always.iter().copied().chain(rare.into_iter().filter(|(count, _)| *count > 0));
    counts.map(|(count, what)| format!("{count} {what}")).collect::<Vec<_>>().join(", ")
}

/// What there is to say beside the actions.
pub fn remarks(diff: &Diff) -> impl Iterator<Item = String> {
    let consequences = diff.consequences.iter().map(|consequence| {
        format!(
            "{}: {consequence}",
            if consequence.is_warning() { "warning" } else { "consequence" }
        )
    });
    consequences.chain(diff.anomalies.iter().map(|text| format!("anomaly: {text}")))
}

fn download_as_text(download: &Download) -> String {
    let refusal = download.refusal.as_ref().map(|refusal| format!("error: {refusal}"));
    let kind = download.file.reference.kind.name();
    format!("{kind} {download}\n  {}\n\n", refusal.unwrap_or_else(|| download.action()))
}

fn as_text(Subject { vm, live, diff, .. }: &Subject, options: &Manifests) -> Option<String> {
    let mut lines: Vec<String> = match diff {
        Ok(diff) => diff.actions.iter().map(ToString::to_string).chain(remarks(diff)).collect(),
        Err(refusal) => vec![format!("error: {refusal}")],
    };
    if survey::is_foreign(vm, live.as_ref(), options) {
        lines.push(format!("apply will refuse: {}", survey::foreign(vm)));
    }
    (!lines.is_empty())
        .then(|| format!("{} {vm}\n  {}\n\n", vm.role.kind().name(), lines.join("\n  ")))
}

fn as_json(Subject { vm, live, diff, .. }: &Subject, options: &Manifests) -> Value {
    let empty = Diff::default();
    let Diff { actions, consequences, anomalies, .. } = diff.as_ref().unwrap_or(&empty);
    let consequence = |consequence: &Consequence| json!({"code": consequence.code(), "message": consequence.to_string()});
    json!({
        "kind": vm.role.kind().name(),
        "name": vm.name,
        "node": vm.node,
        "vmid": vm.vmid,
        "error": diff.as_ref().err(),
        "needs_take_over": survey::is_foreign(vm, live.as_ref(), options),
        "actions": actions,
        "consequences": consequences.iter().map(consequence).collect::<Vec<_>>(),
        "anomalies": anomalies,
    })
}
