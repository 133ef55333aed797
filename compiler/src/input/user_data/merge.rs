//! cloud-init's merge of user-data parts, which notes each value that it loses.
//!
//! A part is merged under its own `merge_how`; no earlier part's counts. The type of the *earlier*
//! value chooses the merger, and a type with no merger keeps the earlier value.

use pilotlight_source::diagnostic::{Code, Diagnostics};
use pilotlight_source::fields::one_or_many;
use pilotlight_source::location::Location;
use pilotlight_source::yaml::{Mapping, Value, Yaml};

const APPEND: &str = "merge_how: dict(recurse_array,no_replace)+list(append)";

/// Each merger's name and options.
struct Policy(Vec<(String, Vec<String>)>);

struct Loss {
    path: String,
    lost: Yaml,
    winner: Location,
}

struct Merge<'a> {
    policy: &'a Policy,
    losses: Vec<Loss>,
}

/// Snippets and the parts of a message are merged alike, and have their own codes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Piece {
    Snippet,
    Part,
}

/// `header` is the part's `Merge-Type`, whose mergers come after those of its `merge_how`.
pub fn add(
    merged: &mut Mapping,
    mut part: Mapping,
    header: Option<&str>,
    piece: Piece,
    at: &Location,
    found: &mut Diagnostics,
) {
    let (noun, skipped, overrides) = match piece {
        Piece::Snippet => ("snippet", Code::SnippetSkipped, Code::SnippetOverrides),
        Piece::Part => ("part", Code::PartSkipped, Code::PartOverrides),
    };
    let mut stated = Vec::from_iter(
        ["merge_how", "merge_type"]
            .into_iter()
            .find_map(|key| part.remove(key).filter(|how| !how.is_null())),
    );
    stated.extend(header.map(|header| Yaml::new(header, at)));
    let place = stated.first().map_or(at, |how| &how.at);
    let dropped = |found: &mut Diagnostics, why: &str| {
        let message = format!("cloud-init drops this whole {noun}, since {why}");
        found.error(skipped, place, message, format!("use `{APPEND}`"));
    };
    let Some(policy) = Policy::read(&stated) else {
        return dropped(found, "it cannot read this `merge_how`");
    };
    if policy.options("dict").is_none() {
        return dropped(found, "its `merge_how` has no `dict(…)`");
    }
    let mut merge = Merge { policy: &policy, losses: Vec::new() };
    let Some(result) = merge.maps(merged.clone(), part, "") else {
        return dropped(found, "it would append another type to a string or list");
    };
    *merged = result;

    for Loss { path, lost, winner } in merge.losses {
        let is_collection = matches!(lost.value, Value::List(_) | Value::Map(_));
        let message = format!("this `{path}` is discarded for the one at {winner}");
        let fix = if is_collection {
            format!("to keep both, give the later {noun} `{APPEND}`")
        } else {
            "keep one of the two".to_owned()
        };
        // Somebody who states a policy, or changes one setting, may well mean it.
        found.finding(is_collection && stated.is_empty(), overrides, &lost.at, message, fix);
    }
}

impl Policy {
    /// `None` where cloud-init fails.
    fn read(stated: &[Yaml]) -> Option<Self> {
        let mut mergers = Vec::new();
        for how in stated {
            match &how.value {
                Value::Text(text) => {
                    for part in text.split('+').map(str::trim).filter(|part| !part.is_empty()) {
                        mergers.push(Self::from_text(part)?);
                    }
                }
                Value::List(entries) => {
                    for entry in entries {
                        mergers.push(Self::from_entry(entry)?);
                    }
                }
                _ => return None,
            }
        }
        if mergers.is_empty() {
            return Self::read(&[Yaml::new("dict(replace)+list()+str()", &Location::new(""))]);
        }
        mergers
            .iter()
            .all(|(name, _)| matches!(name.as_str(), "dict" | "list" | "str"))
            .then_some(Self(mergers))
    }

    fn from_text(part: &str) -> Option<(String, Vec<String>)> {
        let part = part.to_lowercase().replace('-', "_");
        let (name, options) = part.strip_suffix(')')?.split_once('(')?;
        Some((name.to_owned(), options.split(',').map(|option| option.trim().to_owned()).collect()))
    }

    fn from_entry(entry: &Yaml) -> Option<(String, Vec<String>)> {
        let (name, options) = match entry.as_list() {
            Some(words) => words.split_first()?,
            None => (entry.get("name")?, one_or_many(entry.get("settings")?)),
        };
        Some((
            name.as_str()?.trim().to_owned(),
            options.iter().filter_map(Yaml::as_str).map(str::to_owned).collect(),
        ))
    }

    fn options(&self, merger: &str) -> Option<&[String]> {
        self.0.iter().find(|(name, _)| name == merger).map(|(_, options)| options.as_slice())
    }

    fn has(&self, merger: &str, option: &str) -> bool {
        self.options(merger).is_some_and(|options| options.iter().any(|own| own == option))
    }

    fn recurses(&self, merger: &str, later: &Value) -> bool {
        match later {
            Value::List(_) => self.has(merger, "recurse_array") || self.has(merger, "recurse_list"),
            Value::Text(_) => self.has(merger, "recurse_str"),
            Value::Map(_) => merger == "dict" || self.has(merger, "recurse_dict"),
            _ => false,
        }
    }
}

/// Each of these gives `None` where Python would raise an error.
impl Merge<'_> {
    fn prefer(&mut self, winner: Yaml, lost: Yaml, path: &str) -> Yaml {
        if !covers(&winner.value, &lost.value) {
            self.losses.push(Loss {
                path: path.trim_start_matches('.').to_owned(),
                lost,
                winner: winner.at.clone(),
            });
        }
        winner
    }

    fn values(&mut self, earlier: Yaml, later: Yaml, path: &str) -> Option<Yaml> {
        let (policy, at) = (self.policy, earlier.at.clone());
        let joins_text = policy.has("str", "append");
        Some(match (earlier, later) {
            (Yaml { value: Value::Map(earlier), .. }, Yaml { value: Value::Map(later), .. }) => {
                Yaml::new(self.maps(earlier, later, path)?, &at)
            }
            (Yaml { value: Value::List(items), .. }, later) if policy.options("list").is_some() => {
                self.lists(items, &at, later, path)?
            }
            (Yaml { value: Value::Text(text), .. }, later) if joins_text => match later.value {
                Value::Text(added) => Yaml::new(text + &added, &at),
                _ => return None,
            },
            (earlier @ Yaml { value: Value::Text(_), .. }, later)
                if policy.options("str").is_some() =>
            {
                self.prefer(later, earlier, path)
            }
            (earlier, later) => self.prefer(earlier, later, path),
        })
    }

    fn maps(&mut self, mut earlier: Mapping, later: Mapping, path: &str) -> Option<Mapping> {
        for (key, value) in later.into_entries() {
            let path = format!("{path}.{}", key.spelling().unwrap_or_default());
            let result = match earlier
                .value_of(&key)
                .map(|old| std::mem::replace(old, Yaml::new(Value::Null, &key.at)))
            {
                None => value,
                Some(old) if value.is_null() && self.policy.has("dict", "allow_delete") => {
                    self.prefer(value, old, &path);
                    earlier.retain(|other, _| *other != key);
                    continue;
                }
                Some(old) if self.policy.has("dict", "replace") => self.prefer(value, old, &path),
                Some(old) if self.policy.recurses("dict", &value.value) => {
                    self.values(old, value, &path)?
                }
                Some(old) => self.prefer(old, value, &path),
            };
            earlier.insert(key, result);
        }
        Some(earlier)
    }

    fn lists(&mut self, items: Vec<Yaml>, at: &Location, later: Yaml, path: &str) -> Option<Yaml> {
        let method = ["append", "prepend", "replace", "no_replace"]
            .into_iter()
            .find(|method| self.policy.has("list", method));
        // Python walks a string by its characters, and a map by its keys.
        let added: Vec<Yaml> = match (&later.value, method) {
            (Value::List(added), _) => added.clone(),
            (_, None | Some("replace")) => {
                return Some(self.prefer(later, Yaml::new(items, at), path));
            }
            (Value::Map(map), Some("no_replace")) if !map.is_empty() && !items.is_empty() => {
                return None;
            }
            (Value::Map(map), _) => map.iter().map(|(key, _)| key.clone()).collect(),
            _ => later.as_str()?.chars().map(|c| Yaml::new(c.to_string(), &later.at)).collect(),
        };
        let merged = match method {
            Some("append") => items.into_iter().chain(added).collect(),
            Some("prepend") => added.into_iter().chain(items).collect(),
            Some("no_replace") => return Some(self.prefer(Yaml::new(items, at), later, path)),
            _ => self.by_index(items, added, at, path)?,
        };
        Some(Yaml::new(merged, at))
    }

    /// The list keeps its earlier length.
    fn by_index(
        &mut self,
        items: Vec<Yaml>,
        added: Vec<Yaml>,
        at: &Location,
        path: &str,
    ) -> Option<Vec<Yaml>> {
        let (mut added, path) = (added.into_iter(), format!("{path} entry"));
        let merge = |old: Yaml| match added.next() {
            Some(new) if self.policy.recurses("list", &new.value) => self.values(old, new, &path),
            Some(new) => Some(self.prefer(new, old, &path)),
            None => Some(old),
        };
        let merged: Option<Vec<Yaml>> = items.into_iter().map(merge).collect();
        self.losses.extend(added.map(|lost| Loss { path: path.clone(), lost, winner: at.clone() }));
        merged
    }
}

/// Whether the winner says all that the loser said.
fn covers(winner: &Value, lost: &Value) -> bool {
    match (winner, lost) {
        (_, Value::Null) => true,
        (Value::List(kept), Value::List(items)) => {
            let mut kept = kept.iter();
            items.iter().all(|item| kept.any(|own| own == item))
        }
        (Value::Map(kept), Value::Map(fields)) => fields.iter().all(|(key, field)| {
            kept.entry(key.spelling().unwrap_or_default())
                .is_some_and(|(_, own)| covers(&own.value, &field.value))
        }),
        _ => winner == lost,
    }
}
