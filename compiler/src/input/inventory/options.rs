//! The options of `build` that a machine, a group or a whole inventory may have.

use crate::input::Context;
use crate::input::choices::Stated;
use crate::input::directives::{module_names, one_of, split_modules};
use crate::input::nodes::Member;
use crate::input::variables::{self, Declared};
use crate::model::history::MachineHistory;
use crate::model::{Platform, keys};
use crate::request::{AgentSource, Provider, Request, Target, WebUrl};
use indexmap::IndexMap;
use pilotlight_source::boots::{self, Boots};
use pilotlight_source::diagnostic::{Code, Diagnostic, Diagnostics, suggest};
use pilotlight_source::fields::{self, Fields};
use pilotlight_source::inventory::BUILD_FIELDS;
use pilotlight_source::location::{Located, Location};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::str::FromStr;

pub struct Options {
    /// Such as `group prod`.
    label: Located<String>,
    /// Each single value as it was written.
    written: BTreeMap<&'static str, Located<String>>,
    paths: BTreeMap<&'static str, Located<PathBuf>>,
    modules: Vec<Located<String>>,
    variables: Vec<Declared>,
    skip: Vec<String>,
    target: Option<Target>,
    provider: Option<Provider>,
    agent: Option<AgentSource>,
    report_url: Option<WebUrl>,
    fail_fast: Option<bool>,
    first_boot_run_files: Option<bool>,
    seal: Option<bool>,
}

const PATHS: [&str; 7] =
    ["config", "library", "secrets", "agent_binary", "report_ca", "ssh_pub_path", "instance_data"];

impl Options {
    /// `base` is the directory that relative paths start from.
    pub fn parse(map: &Fields<'_>, label: String, base: &Path, context: &mut Context<'_>) -> Self {
        let found = &mut *context.found;
        let (mut written, mut paths) = (BTreeMap::new(), BTreeMap::new());
        for name in
            BUILD_FIELDS.iter().copied().filter(|name| !["modules", "vars", "skip"].contains(name))
        {
            let Some(value) = map.get(name) else { continue };
            let Some(text) = fields::line(value, name, found).map(str::trim) else { continue };
            if text.is_empty() {
                found.error(
                    Code::BadValue,
                    &value.at,
                    format!("`{name}` is empty"),
                    "give it a value, or remove it",
                );
            } else if PATHS.contains(&name) {
                let path = context.host.resolve(text, base);
                paths.insert(name, Located::new(path, &value.at));
            }
            written.insert(name, Located::new(text, &value.at));
        }
        if let Some(profile) = map.get("profile")
            && boots::profile(profile, found).is_some()
            && written.contains_key("config")
        {
            let message =
                "a machine boots from its `config` or from a `profile`, and this has both";
            found.error(Code::BadValue, &profile.at, message, "remove one of the two");
        }
        let skipped = map.get("skip").map(fields::one_or_many).unwrap_or_default();
        for key in skipped {
            let top = key
                .spelling()
                .unwrap_or_default()
                .split('.')
                .next()
                .unwrap_or_default()
                .replace('-', "_");
            if top != "nameservers"
                && keys::KEYS.iter().all(|known| known.name.replace('-', "_") != top)
            {
                let fix = suggest(&top, &Vec::from_iter(keys::current_names()));
                found.warning(
                    Code::UnknownKey,
                    &key.at,
                    "cloud-config has no such key to skip",
                    fix,
                );
            }
        }
        Self {
            label: Located::new(label, map.at),
            modules: map
                .get("modules")
                .map(|list| module_names(list, "modules", found))
                .unwrap_or_default(),
            variables: map
                .get("vars")
                .map(|vars| variables::declared(vars, found))
                .unwrap_or_default(),
            skip: skipped
                .iter()
                .filter_map(|key| Some(fields::line(key, "skip", found)?.to_owned()))
                .collect(),
            target: map
                .get("target")
                .and_then(|word| one_of(word, "target", &Target::ALL, Target::name, found)),
            provider: map
                .get("provider")
                .and_then(|word| one_of(word, "provider", &Provider::ALL, Provider::name, found)),
            agent: as_flag(written.get("agent"), found),
            report_url: as_flag(written.get("report_url"), found),
            fail_fast: map
                .get("fail_fast")
                .and_then(|flag| fields::boolean(flag, "fail-fast", found)),
            first_boot_run_files: map
                .get("first_boot_run_files")
                .and_then(|flag| fields::boolean(flag, "first-boot-run-files", found)),
            seal: map.get("seal").and_then(|flag| fields::boolean(flag, "seal", found)),
            written,
            paths,
        }
    }

    pub fn has_config(&self) -> bool {
        self.paths.contains_key("config")
    }

    pub fn check_references(
        &self,
        groups: &IndexMap<&str, Self>,
        boots: &Boots,
        found: &mut Diagnostics,
    ) {
        if let Some(boot) =
            self.written.get("boot").filter(|boot| !boots.contains_key(boot.value.as_str()))
        {
            let fix = suggest(&boot.value, &Vec::from_iter(boots.keys().map(String::as_str)));
            found.error(Code::BadValue, &boot.at, format!("`boots` has no `{}`", boot.value), fix);
        }
        if let Some(group) =
            self.written.get("group").filter(|group| groups.contains_key(group.value.as_str()))
        {
            let message =
                "`group` is the group that owns the files, and does not make the machine a member";
            found.error(
                Code::BadValue,
                &group.at,
                message,
                "did you mean `groups`? If not, rename the inventory's group",
            );
        }
    }
}

/// Reads the value as the flag of the same name would.
fn as_flag<T: FromStr<Err = &'static str>>(
    text: Option<&Located<String>>,
    found: &mut Diagnostics,
) -> Option<T> {
    let Located { value, at } = text?;
    found.take(value.parse().map_err(|fix| {
        Diagnostic::error(Code::BadValue, at, "this option does not take that value", fix)
    }))
}

/// Of a `config` and a `profile`, the stronger counts.
pub fn names_a_profile(chain: &[&Options]) -> bool {
    let mut until_a_config = chain.iter().take_while(|options| !options.has_config());
    until_a_config.any(|options| options.written.contains_key("profile"))
}

/// `chain` is strongest first, and the flags are stronger still. Modules and `skip` add up.
pub fn member(
    name: Located<String>,
    chain: &[&Options],
    mut identity: BTreeMap<&'static str, String>,
    boots: &Boots,
    flags: &Request,
    found: &mut Diagnostics,
) -> Option<Member> {
    let path = |name: &str| chain.iter().find_map(|options| options.paths.get(name)).cloned();
    let Some(config) = path("config") else {
        let fix = "give the inventory, a group or the machine `config: DIRECTORY`";
        found.error(Code::MissingKey, &name.at, "this machine has no config to be built from", fix);
        return None;
    };
    let mut options = BTreeMap::new();
    let mut variables = vec![Declared::unlisted("NAME", &name.value, &name.at)];
    for own in chain.iter().rev() {
        options.extend(own.written.clone());
        variables.extend(own.variables.clone());
    }
    options.remove("profile");
    if let Some(Some(boot)) = options.get("boot").and_then(|boot| boots.get(&boot.value)) {
        identity.insert("boot", boot.to_string());
    }
    let request = request(chain, flags);
    identity.insert("target", request.target.name().to_owned());
    if request.seal {
        identity.insert("seal", true.to_string());
    }
    if let Some(provider) = request.provider {
        identity.insert("provider", provider.name().to_owned());
    }

    let flag = Located::new(flags.modules.clone().unwrap_or_default(), &Location::new("--modules"));
    let mut modules = split_modules(&flag);
    modules.extend(chain.iter().flat_map(|options| options.modules.clone()));
    let entries = chain.iter().map(|options| options.label.clone()).collect();
    let stated = Stated {
        path: Some(config),
        library: path("library"),
        modules: Some(modules),
        user: options.get("user").cloned(),
        group: options.get("group").cloned(),
        ssh_pub_path: path("ssh_pub_path"),
        variables,
        server: Some(name.clone()),
        machine: Some(MachineHistory { entries, options, identity }),
    };
    Some(Member { server: Some(name.value), stated, request })
}

fn request(chain: &[&Options], flags: &Request) -> Request {
    let path = |flag: &Option<PathBuf>, name: &str| {
        flag.clone().or_else(|| {
            Some(chain.iter().find_map(|options| options.paths.get(name))?.value.clone())
        })
    };
    let target = chain.iter().find_map(|options| options.target).filter(|_| !flags.is_target_given);
    let mut request = Request {
        target: target.unwrap_or(flags.target),
        modules: None,
        secrets: path(&flags.secrets, "secrets"),
        instance_data: path(&flags.instance_data, "instance_data"),
        fail_fast: flags.fail_fast
            || chain.iter().find_map(|options| options.fail_fast) == Some(true),
        first_boot_run_files: flags.first_boot_run_files
            || chain.iter().find_map(|options| options.first_boot_run_files) == Some(true),
        seal: flags.seal || chain.iter().find_map(|options| options.seal) == Some(true),
        ..flags.clone()
    };
    request.skip.extend(chain.iter().flat_map(|options| options.skip.clone()));
    if flags.is_trial {
        let is_flatcar = request.target.platform() == Platform::Flatcar;
        request.target = if is_flatcar { Target::Ignition } else { Target::CloudConfig };
        return request;
    }
    request.provider = flags.provider.or(chain.iter().find_map(|options| options.provider));
    request.agent = flags.agent.clone().or(chain.iter().find_map(|options| options.agent.clone()));
    // What is set for a whole fleet does not apply to a machine whose agent has no use for it.
    if !matches!(request.agent, Some(AgentSource::None | AgentSource::Baked)) {
        request.agent_binary = path(&flags.agent_binary, "agent_binary");
    }
    if request.agent != Some(AgentSource::None) {
        request.report_url = flags
            .report_url
            .clone()
            .or(chain.iter().find_map(|options| options.report_url.clone()));
        request.report_ca = path(&flags.report_ca, "report_ca");
    }
    request
}
