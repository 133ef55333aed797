//! The YAML reader and writer against PyYAML. `PROPTEST_CASES` makes the runs longer.

use base64::Engine;
use pilotlight_source::location::Location;
use pilotlight_source::yaml::{self, Charset, Mapping, Value, Yaml, YamlError, YamlErrorKind};
use pilotlight_tests::pyyaml;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::json;

fn read(text: &str) -> Result<Yaml, YamlError> {
    yaml::read(text, &Location::new("test")).map(|document| document.root)
}

/// The same shape that `tests/pyyaml.py` prints.
fn typed(yaml: &Yaml) -> serde_json::Value {
    match &yaml.value {
        Value::Null => json!(null),
        Value::Bool(truth) => json!(truth),
        Value::Text(text) => json!(text),
        Value::Int(number) => json!({"int": number.to_string()}),
        Value::Float(number) if number.is_nan() => json!({"float": "nan"}),
        Value::Float(number) => json!({"float": format!("{:016x}", number.to_bits())}),
        Value::Binary(bytes) => json!({"binary": base64::prelude::BASE64_STANDARD.encode(bytes)}),
        Value::Timestamp(text) => json!({"year": text[..4].parse::<u32>().unwrap()}),
        Value::List(items) => items.iter().map(typed).collect(),
        Value::Map(map) => {
            json!({"map": map.iter().map(|(k, v)| [typed(k), typed(v)]).collect::<Vec<_>>()})
        }
    }
}

fn samples<S: Strategy>(strategy: S, scale: u32) -> Vec<S::Value> {
    let mut runner = TestRunner::deterministic();
    let count = ProptestConfig::default().cases * scale;
    (0..count).map(|_| strategy.new_tree(&mut runner).unwrap().current()).collect()
}

fn joined(pieces: &'static [&'static str], most: usize) -> impl Strategy<Value = String> + Clone {
    prop::collection::vec(select(pieces), 0..=most).prop_map(|pieces| pieces.concat())
}

fn assert_none(differences: Vec<String>) {
    let shown = &differences[..differences.len().min(15)];
    assert!(differences.is_empty(), "{} differences:\n{}", differences.len(), shown.join("\n"));
}

/// Both readers must accept the same documents, with the same values.
fn assert_agreement(documents: &[String]) {
    let compare = |(document, theirs): (&String, serde_json::Value)| {
        let ours = read(document).map_or(json!(null), |yaml| json!([typed(&yaml)]));
        (ours != theirs).then(|| format!("{document:?}: ours {ours}, PyYAML's {theirs}"))
    };
    assert_none(documents.iter().zip(pyyaml::ask("load", documents)).filter_map(compare).collect());
}

#[rustfmt::skip]
const SCALAR_PIECES: &[&str] = &[
    "0", "1", "7", "9", "22", "60", "644", "_", ".", ":", "-", "+", "e", "E+", "e-3", "0x", "0b", "0o",
    "F", "inf", ".NaN", "off", "No", "y", "TRUE", "tRue", "~", "null", "=", "<<", "2024-02-29",
    "2023-02-29", "2001-1-1", "T10:00:00", " 23:59:59.5", "Z", "+02",
];

#[rustfmt::skip]
const TEXT_PIECES: &[&str] = &[
    "a", "word", " ", "  ", "\n", "\n\n", "\t", "\r", "\r\n", "'", "\"", "\\", "#", " #", ":", ": ", "- ",
    "-", "? ", "?", "[", "]", "{", "}", ",", "&", "*", "!", "|", ">", "%", "@", "`", "---", "...", "é",
    "😀", "\0", "\x1b", "\x7f", "\u{85}", "\u{a0}", "\u{2028}", "\u{2029}", "\u{feff}", "\u{ffff}", "$(x)",
];

fn tree() -> impl Strategy<Value = Yaml> {
    let yaml = |value: Value| Yaml::new(value, &Location::new("test"));
    let text = prop_oneof![
        4 => joined(TEXT_PIECES, 7),
        2 => joined(SCALAR_PIECES, 3),
        1 => joined(&["a", " ", "\n", "\t", "#"], 9),
        1 => joined(TEXT_PIECES, 3).prop_map(|text| format!("{text}long text").repeat(130)),
    ];
    let text = text.prop_map(Value::Text);
    let key = prop_oneof![9 => text.clone(), 1 => any::<i8>().prop_map(|n| Value::Int(n.into()))];
    let leaf = prop_oneof![
        12 => text,
        1 => select(vec![Value::Null, Value::Bool(true), Value::Timestamp("2024-02-29".into())]),
        1 => any::<i128>().prop_map(|n| Value::Int(n / 2)),
        1 => prop_oneof![any::<f64>(), select(&[1e20, 1e-7, f64::INFINITY, f64::NAN][..])].prop_map(Value::Float),
        1 => prop::collection::vec(any::<u8>(), 0..80).prop_map(Value::Binary),
    ];
    let nested = leaf.prop_map(yaml).prop_recursive(3, 12, 4, move |inner| {
        let map =
            prop::collection::vec((key.clone(), inner.clone()), 0..4).prop_map(move |entries| {
                let mut map = Mapping::default();
                for (key, value) in entries {
                    map.insert(yaml(key), value);
                }
                Value::Map(map)
            });
        prop_oneof![map, prop::collection::vec(inner, 0..4).prop_map(Value::List)].prop_map(yaml)
    });
    nested.prop_map(|root| Yaml::map([("root", root.value)], &Location::new("test")))
}

#[test]
fn plain_scalars_get_pyyamls_types() {
    let scalars = samples(joined(SCALAR_PIECES, 4), 40);
    let is_block_entry = |scalar: &String| scalar == "-" || scalar.starts_with("- ");
    let scalars = scalars.iter().filter(|scalar| !is_block_entry(scalar));
    assert_agreement(&scalars.map(|scalar| format!("key: {scalar}\n")).collect::<Vec<_>>());
}

#[test]
fn anchors_merges_and_duplicates_resolve_as_in_pyyaml() {
    #[rustfmt::skip]
    const ENTRIES: &[&str] = &[
        "  <<: *a\n", "  <<: *b\n", "  <<: [*a, *b]\n", "  <<: [*b, *a]\n", "  <<: {x: 9}\n", "  <<: 1\n",
        "  x: 0644\n", "  y: off\n", "  z: *a\n", "  1: int\n", "  true: bool\n", "  '1': text\n",
        "  1.0: float\n", "  '<<': quoted\n", "  =: equals\n", "  ~: none\n", "  w: !!str 1\n",
        "  v: !!binary aGk=\n", "  s: !!binary aGk= ...\n", "  u: !!int '7'\n", "  t: !unknown x\n",
    ];
    let start = "a: &a {x: 1, y: 2}\nb: &b {<<: *a, y: 3, z: 4}\nc:\n";
    assert_agreement(&samples(
        joined(ENTRIES, 5).prop_map(|entries| format!("{start}{entries}")),
        6,
    ));
}

#[test]
fn what_pyyaml_writes_in_any_style_reads_the_same() {
    let written: Vec<_> =
        samples(tree(), 1).iter().map(|tree| yaml::write(tree, Charset::Utf8).unwrap()).collect();
    let styles = pyyaml::ask("restyle", &written);
    let styles: Vec<Vec<String>> = serde_json::from_value(styles.into()).unwrap();
    assert_agreement(&styles.concat());
}

/// The two grammars differ at the edges, so either may refuse; but never may both accept and differ.
#[test]
fn token_soup_never_reads_differently_from_pyyaml() {
    #[rustfmt::skip]
    const TOKENS: &[&str] = &[
        "a: ", "b:", "\n", "\n  ", "\n ", "\n    ", "- ", "-", "x", "1", " ", "\t", "|", ">", "|+\n  ", ">-\n  ",
        "|2\n   ", "'", "\"", "[", "]", "{", "}", ", ", " #c", "#", "&n ", "*n", "? ", ":", "\\", "! ", "---\n",
    ];
    let documents = samples(joined(TOKENS, 9).prop_map(|soup| format!("k:{soup}")), 80);
    let mut compared = 0;
    let compare = |(document, theirs): (&String, serde_json::Value)| {
        let ours = json!([typed(&read(document).ok().filter(|_| !theirs.is_null())?)]);
        compared += 1;
        (ours != theirs).then(|| format!("{document:?}: ours {ours}, PyYAML's {theirs}"))
    };
    assert_none(
        documents.iter().zip(pyyaml::ask("load", &documents)).filter_map(compare).collect(),
    );
    assert!(compared > documents.len() / 5, "only {compared} documents were valid");
}

#[test]
fn what_we_write_reads_back_unchanged_in_pyyaml() {
    let trees = samples(tree(), 6);
    let in_both = |tree| [Charset::Utf8, Charset::Ascii].map(|charset| (tree, charset));
    let write = |(tree, charset)| match yaml::write(tree, charset) {
        Err(error)
            if charset == Charset::Ascii && error.to_string().contains("key that is not ASCII") =>
        {
            None
        }
        written => Some((tree, written.unwrap()))
            .inspect(|(_, text)| assert!(charset == Charset::Utf8 || text.is_ascii())),
    };
    let (trees, written): (Vec<&Yaml>, Vec<String>) =
        trees.iter().flat_map(in_both).filter_map(write).unzip();
    let compare = |((tree, text), theirs): ((&Yaml, &String), serde_json::Value)| {
        let expected = json!([typed(tree)]);
        let ours = read(text).map_or(json!(null), |yaml| json!([typed(&yaml)]));
        let report =
            format!("{:.300} was written as {:.300}", expected.to_string(), format!("{text:?}"));
        (theirs != expected || ours != expected).then_some(report)
    };
    let answers = pyyaml::ask("load", &written);
    assert_none(trees.into_iter().zip(&written).zip(answers).filter_map(compare).collect());
}

#[test]
fn values_know_their_line_and_column() {
    let root = read("é: 1\nlist:\n  - é: [a, b]\n").unwrap();
    let inner = root.get("list").unwrap().as_list().unwrap()[0].get("é").unwrap();
    assert_eq!(inner.as_list().unwrap()[1].at.to_string(), "test:3:12");
}

#[test]
fn stricter_syntax_comes_with_its_fix() {
    let error = read("runcmd:\n- [tar, -xf, -]\n").unwrap_err();
    assert_eq!(error.at.to_string(), "test:2:14");
    assert!(error.fix.contains("quote the dash"), "{}", error.fix);
}

#[test]
fn bombs_and_deep_nesting_hit_a_limit() {
    let level = |n: usize| format!("a{}: &a{0} [{}]\n", n + 1, format!("*a{n}, ").repeat(9));
    let bomb = format!("a0: &a0 x\n{}", (0..30).map(level).collect::<String>());
    let chain = |n: usize| format!("a{}: &a{0} [*a{n}]\n", n + 1);
    let chain = format!("a0: &a0 x\n{}", (0..100).map(chain).collect::<String>());
    for document in [bomb, chain, "[".repeat(50_000), "- ".repeat(50_000)] {
        assert_eq!(read(&document).unwrap_err().kind, YamlErrorKind::Limit);
    }
}
