//! Builds the tree from parser events: anchors, merge keys, duplicates and limits.

use super::syntax::{self, MAX_DEPTH};
use super::{Mapping, Value, Yaml, YamlError, scalar};
use crate::location::{Location, Position};
use granit_parser::{Event, Parser, ScalarStyle, StrInput, Tag};
use std::collections::HashMap;

/// What anchors and aliases may copy in one document, counting a value as its text plus
/// `NODE_WEIGHT`.
const COPY_BUDGET: usize = 32 * 1024 * 1024;
const NODE_WEIGHT: usize = 128;
const MAX_VALUES: usize = 2_000_000;

#[derive(Clone, Debug)]
pub struct Document {
    pub root: Yaml,
    pub duplicates: Vec<DuplicateKey>,
}

/// A key that was given twice. As in PyYAML, the later value is the one in the tree.
#[derive(Clone, Debug)]
pub struct DuplicateKey {
    pub key: Yaml,
    pub discarded: Location,
    /// Both values are the same, so nothing is lost.
    pub is_repeat: bool,
}

/// Reads one document; an empty one is null.
pub fn read(text: &str, file: &Location) -> Result<Document, YamlError> {
    only_one(read_all(text, file)?, file)
}

/// The same for a config directory's `cloud-config.yaml`, which may have the tag `!replace`.
pub fn read_layer(text: &str, file: &Location) -> Result<Document, YamlError> {
    only_one(read_documents(Reader { takes_replace: true, ..Reader::new(text, file) })?, file)
}

/// Hands over each item of the top-level list under `key` as soon as it is read, and leaves it out of the
/// tree, which takes some twenty times the memory of its text.
pub fn read_with_list<'a>(
    text: &'a str,
    file: &'a Location,
    key: &'a str,
    take: &'a mut dyn FnMut(Yaml),
) -> Result<Document, YamlError> {
    let long_list = Some(LongList { key, take, is_next: false });
    only_one(read_documents(Reader { long_list, ..Reader::new(text, file) })?, file)
}

fn only_one(documents: Vec<Document>, file: &Location) -> Result<Document, YamlError> {
    let mut documents = documents.into_iter();
    let empty =
        || Document { root: Yaml::new(Value::Null, &file.at(1, 1)), duplicates: Vec::new() };
    match (documents.next(), documents.next()) {
        (first, None) => Ok(first.unwrap_or_else(empty)),
        (_, Some(Document { root, .. })) => {
            let fix = "remove the `---` before it, or split the file";
            Err(YamlError::syntax(&root.at, "a second YAML document starts here", fix))
        }
    }
}

/// Reads every document but the empty ones, which hold nothing to lose.
pub fn read_all(text: &str, file: &Location) -> Result<Vec<Document>, YamlError> {
    read_documents(Reader::new(text, file))
}

/// The same as sops reads it: `<<` is a key like any other, and `1e+21` is a number.
pub fn read_like_sops(text: &str, file: &Location) -> Result<Vec<Document>, YamlError> {
    read_documents(Reader { is_like_sops: true, ..Reader::new(text, file) })
}

fn read_documents(mut reader: Reader<'_>) -> Result<Vec<Document>, YamlError> {
    syntax::check_characters(reader.text, reader.file)?;
    let mut documents = Vec::new();
    loop {
        match reader.next()? {
            (Event::StreamEnd { .. }, _) => return Ok(documents),
            (event, at) if event.is_node() => {
                let root = reader.node(event, at, 1)?;
                if !root.is_null() {
                    documents.push(Document {
                        root,
                        duplicates: std::mem::take(&mut reader.duplicates),
                    });
                }
            }
            _ => {}
        }
    }
}

/// For YAML that another program will read, which may know any tag and take any key.
pub fn check_syntax(text: &str, file: &Location) -> Result<(), YamlError> {
    let mut parser = parser(text);
    while let Some(event) = parser.next_event() {
        event.map_err(|error| syntax::explain(&error, text, file))?;
    }
    Ok(())
}

fn parser(text: &str) -> Parser<'_, StrInput<'_>> {
    let options = granit_parser::options! {
        block_scalar_eof_without_line_feed: true,
        block_scalar_indent_at_least_one: true,
    };
    Parser::new_from_str_with_options(text, options)
}

struct Reader<'a> {
    parser: Parser<'a, StrInput<'a>>,
    text: &'a str,
    file: &'a Location,
    takes_replace: bool,
    is_like_sops: bool,
    anchors: HashMap<usize, Yaml>,
    duplicates: Vec<DuplicateKey>,
    values: usize,
    copied: usize,
    /// The end of the last scalar, alias or bracket. A block list or map ends with its last value,
    /// and not where the parser notices that, which may be many comments later.
    written_up_to: Option<Position>,
    long_list: Option<LongList<'a>>,
}

struct LongList<'a> {
    key: &'a str,
    take: &'a mut dyn FnMut(Yaml),
    /// The value that is about to be read is that list.
    is_next: bool,
}

impl<'a> Reader<'a> {
    fn new(text: &'a str, file: &'a Location) -> Self {
        Self {
            parser: parser(text),
            text,
            file,
            takes_replace: false,
            is_like_sops: false,
            anchors: HashMap::new(),
            duplicates: Vec::new(),
            values: 0,
            copied: 0,
            written_up_to: None,
            long_list: None,
        }
    }

    fn next(&mut self) -> Result<(Event<'a>, Location), YamlError> {
        match self.parser.next_event() {
            Some(Ok((event, span))) => {
                let mut at = self.file.at(span.start.line(), span.start.col() + 1);
                at.end = Some(Position { line: span.end.line(), column: span.end.col() + 1 });
                if is_written(&event, &at) {
                    self.written_up_to = at.end;
                }
                Ok((event, at))
            }
            Some(Err(error)) => Err(syntax::explain(&error, self.text, self.file)),
            None => Err(YamlError::syntax(self.file, "the YAML ends early", "complete the file")),
        }
    }

    fn node(&mut self, event: Event<'a>, at: Location, depth: usize) -> Result<Yaml, YamlError> {
        if depth > MAX_DEPTH {
            return Err(syntax::too_deep(&at));
        }
        self.values += 1;
        if self.values > MAX_VALUES {
            let message = format!("the YAML has more than {MAX_VALUES} values");
            return Err(YamlError::limit(&at, message, "move bulk data out of the config"));
        }
        let anchor = event.anchor_id();
        let replaces =
            self.takes_replace && event.tag().is_some_and(|tag| tag.original() == "!replace");
        let mut node = match event {
            Event::Alias { anchor_id, .. } => return self.expand(anchor_id, &at, depth),
            Event::Scalar { value, style: ScalarStyle::Plain { .. }, tag: None, .. }
                if self.is_like_sops
                    && value.contains(['e', 'E'])
                    && let Ok(number) = value.parse() =>
            {
                Yaml {
                    spelling: Some(value.as_ref().into()),
                    ..Yaml::new(Value::Float(number), &at)
                }
            }
            Event::Scalar { value, style, tag, .. } => {
                read_scalar(&value, style, tag.as_deref().filter(|_| !replaces), at)?
            }
            Event::SequenceStart { tag, .. } => {
                check_collection_tag(tag.as_deref().filter(|_| !replaces), "seq", &at)?;
                let items = self.list(depth)?;
                Yaml::new(items, &Location { end: self.written_up_to, ..at })
            }
            Event::MappingStart { tag, .. } => {
                check_collection_tag(tag.as_deref().filter(|_| !replaces), "map", &at)?;
                let map = self.map(depth)?;
                Yaml::new(map, &Location { end: self.written_up_to, ..at })
            }
            _ => return Err(YamlError::syntax(&at, "a value is missing here", "add one")),
        };
        node.replaces = replaces;
        if let Some(id) = anchor {
            charge(&mut self.copied, &node, &node.at, depth)?;
            self.anchors.insert(id, node.clone());
        }
        Ok(node)
    }

    fn expand(&mut self, anchor: usize, at: &Location, depth: usize) -> Result<Yaml, YamlError> {
        let node = self.anchors.get(&anchor).ok_or_else(|| {
            YamlError::syntax(
                at,
                "this alias is inside its own anchor",
                "move it out of the anchor",
            )
        })?;
        charge(&mut self.copied, node, at, depth)?;
        Ok(node.clone())
    }

    fn list(&mut self, depth: usize) -> Result<Vec<Yaml>, YamlError> {
        let mut items = Vec::new();
        loop {
            match self.next()? {
                (Event::SequenceEnd { .. }, _) => return Ok(items),
                (event, at) => items.push(self.node(event, at, depth + 1)?),
            }
            if let Some(list) = self.long_list.as_mut().filter(|list| list.is_next && depth == 2)
                && let Some(item) = items.pop()
            {
                (list.take)(item);
            }
        }
    }

    fn map(&mut self, depth: usize) -> Result<Mapping, YamlError> {
        let (mut own, mut merged) = (Mapping::default(), Mapping::default());
        loop {
            let key = match self.next()? {
                (Event::MappingEnd { .. }, _) => break,
                (Event::Scalar { value, .. }, at) if self.is_like_sops && value == "<<" => {
                    Some(Yaml::new("<<", &at))
                }
                (event, _) if is_bare(&event, "<<") => None,
                (event, at) if is_bare(&event, "=") => Some(Yaml::new("=", &at)),
                (event, at) => Some(self.node(event, at, depth + 1)?),
            };
            let (event, at) = self.next()?;
            if let Some(list) = self.long_list.as_mut().filter(|_| depth == 1) {
                list.is_next = key.as_ref().and_then(Yaml::as_str) == Some(list.key);
            }
            let value = self.node(event, at, depth + 1)?;
            match key {
                Some(key) => self.add(&mut own, key, value)?,
                None => merge_into(&mut merged, value)?,
            }
        }
        if merged.is_empty() {
            return Ok(own);
        }
        for (key, value) in own.into_entries() {
            merged.insert(key, value);
        }
        Ok(merged)
    }

    fn add(&mut self, map: &mut Mapping, key: Yaml, mut value: Yaml) -> Result<(), YamlError> {
        value.replaces |= key.replaces;
        if matches!(key.value, Value::List(_) | Value::Map(_)) {
            let message = format!("{} is used as a key here", key.kind());
            return Err(YamlError::syntax(
                &key.at,
                message,
                "quote a value that starts with `{` or `[`",
            ));
        }
        if let Some(earlier) = map.value_of(&key) {
            self.duplicates.push(DuplicateKey {
                key: key.clone(),
                discarded: earlier.at.clone(),
                is_repeat: *earlier == value,
            });
        }
        map.insert(key, value);
        Ok(())
    }
}

/// Whether the event stands for characters of a value, and not only for a change of indentation.
fn is_written(event: &Event<'_>, at: &Location) -> bool {
    let is_closing = matches!(event, Event::SequenceEnd { .. } | Event::MappingEnd { .. });
    event.is_node() || (is_closing && at.end != at.position)
}

fn is_bare(event: &Event<'_>, text: &str) -> bool {
    event.tag().is_none()
        && matches!(event.scalar(), Some((found, ScalarStyle::Plain { .. })) if found == text)
}

/// In a list of maps to merge the first wins; among several `<<` keys, the last.
fn merge_into(merged: &mut Mapping, source: Yaml) -> Result<(), YamlError> {
    let sources = match source.value {
        Value::List(items) => items,
        _ => vec![source],
    };
    for source in sources.into_iter().rev() {
        let Value::Map(map) = source.value else {
            let fix = "give it an alias of a map, or a list of those";
            return Err(YamlError::syntax(&source.at, "`<<` can merge only maps", fix));
        };
        for (key, value) in map.into_entries() {
            merged.insert(key, value);
        }
    }
    Ok(())
}

/// Counts a copy of `node` before it is made, so that an alias bomb costs no memory.
fn charge(copied: &mut usize, node: &Yaml, at: &Location, depth: usize) -> Result<(), YamlError> {
    *copied += NODE_WEIGHT + node.spelling().map_or(0, str::len);
    if *copied > COPY_BUDGET {
        let message = format!("YAML aliases expand to more than {} MiB", COPY_BUDGET >> 20);
        return Err(YamlError::limit(at, message, "use fewer aliases, and do not nest them"));
    }
    if depth > MAX_DEPTH {
        return Err(syntax::too_deep(at));
    }
    let mut charge_child = |child: &Yaml| charge(copied, child, at, depth + 1);
    match &node.value {
        Value::List(items) => items.iter().try_for_each(charge_child),
        Value::Map(map) => {
            map.iter().flat_map(|(key, value)| [key, value]).try_for_each(&mut charge_child)
        }
        _ => Ok(()),
    }
}

fn standard_name(tag: &Tag) -> String {
    let name = tag.suffix_in_namespace("tag:yaml.org,2002:");
    name.map(|name| name.into_owned()).unwrap_or_default()
}

fn is_non_specific(tag: &Tag) -> bool {
    tag.original() == "!"
}

fn check_collection_tag(tag: Option<&Tag>, expected: &str, at: &Location) -> Result<(), YamlError> {
    match tag {
        Some(tag) if !is_non_specific(tag) && standard_name(tag) != expected => {
            Err(YamlError::syntax(at, "this tag is not supported", "remove the tag"))
        }
        _ => Ok(()),
    }
}

fn read_scalar(
    text: &str,
    style: ScalarStyle,
    tag: Option<&Tag>,
    at: Location,
) -> Result<Yaml, YamlError> {
    let value = match tag {
        Some(tag) if !is_non_specific(tag) => scalar::convert(&standard_name(tag), text).map(Some),
        None if !matches!(style, ScalarStyle::Plain { .. }) => Ok(None),
        _ => scalar::resolve(text),
    };
    match value {
        Ok(None | Some(Value::Text(_))) => {
            Ok(Yaml { value: text.into(), at, spelling: None, replaces: false })
        }
        Ok(Some(Value::Null)) => {
            Ok(Yaml { value: Value::Null, at, spelling: None, replaces: false })
        }
        Ok(Some(value)) => Ok(Yaml { value, at, spelling: Some(text.into()), replaces: false }),
        Err(problem) => Err(YamlError::syntax(&at, format!("this value {problem}"), "quote it")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_value_has_a_start_and_an_end() {
        let text = "a: 'é x' # no\nb: [1, {c: d}]\ne:\n- f\n- gh\n\n# no\ni: j\n";
        let root = read(text, &Location::new("f")).unwrap().root;
        let span = |key: &str| {
            let at = &root.get(key).unwrap().at;
            let (start, end) = (at.position.unwrap(), at.end.unwrap());
            format!("{}:{}-{}:{}", start.line, start.column, end.line, end.column)
        };
        assert_eq!(["a", "b", "e", "i"].map(span), ["1:4-1:9", "2:4-2:15", "4:3-5:5", "8:4-8:5"]);
    }
}
