//! `pilotlight pve apply`.

mod converge;
mod requests;

use crate::desired::Role;
use crate::environment::Environment;
use crate::options::Apply;
use crate::survey::{self, Subject};
use crate::{Error, Outcome, console, limits, parallel, plan};
use converge::{Converged, Convergence};
use std::collections::HashSet;

pub fn run(options: &Apply, environment: &Environment) -> Result<Outcome, Error> {
    let Some(survey) = survey::take(&options.manifests, environment)? else {
        return Ok(Outcome::Failed);
    };
    let width = limits::WRITERS.min(options.manifests.access.concurrency.into());
    let work = |subject: &Subject, broken: &HashSet<&str>| {
        let vm = &subject.vm;
        let result = match vm
            .template
            .as_deref()
            .filter(|name| subject.live.is_none() && broken.contains(name))
        {
            Some(name) => Err(format!("its template `{name}` is not ready")),
            None => Convergence::new(&survey, subject, options).run(),
        };
        result.map_err(|error| console::remark(format_args!("{vm}: error: {error}"))).ok()
    };
    let (templates, vms): (Vec<&Subject>, Vec<&Subject>) =
        survey.subjects.iter().partition(|subject| subject.vm.role == Role::Template);
    let mut results = parallel::map(&templates, width, |subject| work(subject, &HashSet::new()));
    let failures = templates.iter().zip(&results).filter(|(_, result)| result.is_none());
    let broken: HashSet<&str> = failures.map(|(subject, _)| subject.vm.name.as_str()).collect();
    results.extend(parallel::map(&vms, width, |subject| work(subject, &broken)));

    let done: Vec<&Converged> = results.iter().flatten().collect();
    let changed = done.iter().filter(|done| done.has_changed).count();
    let (failed, anomalies) =
        (results.len() - done.len(), done.iter().map(|done| done.anomalies).sum());
    console::show(plan::summary(
        &[(changed, "changed"), (done.len() - changed, "unchanged")],
        failed,
        anomalies,
    ));
    Ok(if failed > 0 || (options.manifests.strict && anomalies > 0) {
        Outcome::Failed
    } else {
        Outcome::Fine
    })
}
