//! `pilotlight pve apply`.

mod converge;
mod requests;

use crate::desired::{Reference, Role};
use crate::diff::Action;
use crate::download::Download;
use crate::environment::Environment;
use crate::live::Live;
use crate::options::Apply;
use crate::survey::{self, Subject, Survey};
use crate::waiting::{Awaited, Waiter};
use crate::{Error, Outcome, console, limits, parallel, plan};
use converge::{Converged, Convergence};
use std::collections::{BTreeMap, HashSet};

pub fn run(
    options: &Apply,
    environment: &Environment,
    mut waiter: Option<&mut dyn Waiter>,
) -> Result<Outcome, Error> {
    let Some(survey) = survey::take(&options.manifests, environment)? else {
        return Ok(Outcome::Failed);
    };
    let mut awaited: BTreeMap<u32, Awaited> = BTreeMap::new();
    if let Some(waiter) = &mut waiter {
        for subject in survey.subjects.iter().filter(|subject| may_be_started(subject)) {
            awaited.insert(subject.vm.vmid, Awaited::of(subject, options).map_err(Error::Refused)?);
        }
        waiter.prepare(&Vec::from_iter(awaited.values())).map_err(Error::Refused)?;
    }

    let width = limits::WRITERS.min(options.manifests.access.concurrency.into());
    let mut broken = Broken::default();
    let mut results = Vec::new();
    let fetched =
        parallel::map(&survey.downloads, width, |download| fetch(download, &survey, options));
    for (download, result) in survey.downloads.iter().zip(fetched) {
        if result.is_none() {
            broken.manifests.insert(download.file.reference.clone());
            broken.downloads.push(download);
        }
        results.push(result);
    }
    let mut rounds: BTreeMap<usize, Vec<&Subject>> = BTreeMap::new();
    for subject in &survey.subjects {
        rounds.entry(subject.vm.round).or_default().push(subject);
    }
    for subjects in rounds.values() {
        let converged = parallel::map(subjects, width, |subject| {
            let result = broken.check(subject, &survey);
            let result = result.and_then(|()| Convergence::new(&survey, subject, options).run());
            result
                .map_err(|error| console::remark(format_args!("{}: error: {error}", subject.vm)))
                .ok()
        });
        for (Subject { vm, .. }, result) in subjects.iter().zip(converged) {
            if result.is_none() {
                broken.manifests.insert(vm.reference());
                awaited.remove(&vm.vmid);
            }
            results.push(result);
        }
    }

    let done: Vec<&Converged> = results.iter().flatten().collect();
    let changed = done.iter().filter(|done| done.has_changed).count();
    let (failed, anomalies) =
        (results.len() - done.len(), done.iter().map(|done| done.anomalies).sum());
    console::show(plan::summary(
        &[(changed, "changed"), (done.len() - changed, "unchanged")],
        failed,
        anomalies,
    ));
    let have_succeeded = match waiter {
        Some(waiter) => waiter.wait(&Vec::from_iter(awaited.values())).map_err(Error::Refused)?,
        None => true,
    };
    Ok(if failed > 0 || !have_succeeded || (options.manifests.strict && anomalies > 0) {
        Outcome::Failed
    } else {
        Outcome::Fine
    })
}

fn may_be_started(subject: &Subject) -> bool {
    // The actions for a VM that is still being made are not known yet.
    let is_being_made = subject.live.as_ref().is_some_and(Live::is_being_made);
    (is_being_made && subject.vm.role == Role::Started)
        || subject.diff.as_ref().is_ok_and(|diff| diff.actions.contains(&Action::Start))
}

fn fetch(download: &Download, survey: &Survey, options: &Apply) -> Option<Converged> {
    let result = download.refusal.clone().map_or(Ok(()), Err).and_then(|()| {
        console::show(format_args!("{download}: {}", download.action()));
        download.perform(&survey.client, options.timeout)
    });
    result.map_err(|error| console::remark(format_args!("{download}: error: {error}"))).ok()?;
    Some(Converged { has_changed: true, anomalies: 0 })
}

/// What has failed so far.
#[derive(Default)]
struct Broken<'a> {
    manifests: HashSet<Reference>,
    downloads: Vec<&'a Download>,
}

impl Broken<'_> {
    /// A VM that has nothing to do needs nothing.
    fn check(
        &self,
        Subject { vm, live, diff, .. }: &Subject,
        survey: &Survey,
    ) -> Result<(), String> {
        let actions = &diff.as_ref().map_err(String::clone)?.actions;
        if let Some(template) = vm.template_reference()
            && live.is_none()
            && self.manifests.contains(&template)
        {
            return Err(format!("its template `{}` is not ready", template.name));
        }
        if let Some(first) = vm.depends_on.iter().find(|first| self.manifests.contains(first))
            && !actions.is_empty()
        {
            return Err(format!("it depends on {first}, which has failed"));
        }
        for Download { file, node, .. } in &self.downloads {
            let is_its_copy = *node == vm.node || survey.storages.shared.contains(&file.storage);
            let mut values = actions.iter().flat_map(Action::changes).flat_map(|change| &change.to);
            if is_its_copy && values.any(|value| value.contains(&file.volume())) {
                return Err(format!("it needs {}, whose download has failed", file.volume()));
            }
        }
        Ok(())
    }
}
