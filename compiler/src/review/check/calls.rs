//! The commands in shell text, roughly: comments, here-documents and quoted arguments hold none.

/// Words that may stand before a command's name.
const LEADERS: &[&str] = &[
    "!", "{", "do", "elif", "else", "env", "exec", "if", "nohup", "sudo", "then", "time", "until",
    "while",
];
const SHELLS: &[&str] = &["sh", "bash", "dash", ".", "source"];

pub struct Call<'a> {
    /// Counts from 0.
    pub line: usize,
    /// From the command's name on, without quotes.
    pub words: Vec<&'a str>,
    /// A shell is told to read it, so it needs no `#!` line or execute bit.
    pub is_interpreted: bool,
    pub is_in_background: bool,
    /// It is the condition of a `while` or `until`.
    pub is_loop: bool,
}

pub fn calls(text: &str) -> Vec<Call<'_>> {
    let (mut calls, mut here_document): (Vec<Call<'_>>, Option<&str>) = (Vec::new(), None);
    let mut group_starts: Vec<usize> = Vec::new();
    for (line, text) in logical_lines(text).filter(|(_, text)| !text.starts_with('#')) {
        if let Some(end) = here_document {
            here_document = Some(end).filter(|end| text != *end);
            continue;
        }
        let opened = text.split_once("<<").filter(|(_, rest)| !rest.starts_with('<'));
        here_document = opened.and_then(|(_, rest)| {
            rest.split(|c: char| !c.is_alphanumeric() && c != '_').find(|word| !word.is_empty())
        });
        if text.ends_with(['(', '{']) {
            group_starts.push(calls.len());
        }
        let first = text
            .starts_with([')', '}'])
            .then(|| group_starts.pop())
            .flatten()
            .unwrap_or(calls.len());
        calls.extend(parts(text).filter_map(|part| call(line, part)));
        let has_ampersand =
            text.split_whitespace().any(|word| word.ends_with('&') && !word.ends_with("&&"));
        calls.iter_mut().skip(first).for_each(|call| call.is_in_background |= has_ampersand);
    }
    calls
}

/// A line that ends in a backslash goes on in the next.
fn logical_lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let (mut previous, mut number) = (' ', 0);
    text.split(move |c: char| std::mem::replace(&mut previous, c) != '\\' && c == '\n').map(
        move |line| {
            let own = number;
            number += 1 + line.matches('\n').count();
            (own, line.trim())
        },
    )
}

fn words(part: &str) -> Vec<&str> {
    part.split_whitespace()
        .filter(|word| *word != "\\")
        .map(|word| word.trim_matches(['\'', '"', ')']))
        .collect()
}

fn is_shell(word: &str) -> bool {
    SHELLS.contains(&word.rsplit('/').next().unwrap_or_default())
}

/// How many of the words stand before the command's name.
fn leaders(words: &[&str]) -> usize {
    let after = std::iter::once(&"").chain(words);
    let leads = |(word, before): &(&&str, &&str)| {
        LEADERS.contains(word)
            || is_shell(word)
            || word.contains('=')
            || word.starts_with('-')
            || **before == "-u"
    };
    words.iter().zip(after).take_while(leads).count()
}

fn parts(line: &str) -> impl Iterator<Item = &str> {
    let (mut quote, mut before) = (None, String::new());
    line.split(move |c: char| {
        // What a shell on this node gets with -c is commands too.
        let opens_script = || {
            before.trim_end().ends_with(" -c") && leaders(&words(&before)) == words(&before).len()
        };
        match (quote, c) {
            (None, '\'' | '"') if !opens_script() => quote = Some(c),
            (Some(open), _) if open == c => quote = None,
            _ => {}
        }
        let ends = quote.is_none() && ";&|(`".contains(c);
        if ends {
            before.clear()
        } else {
            before.push(c)
        }
        ends
    })
}

fn call(line: usize, part: &str) -> Option<Call<'_>> {
    let words = words(part);
    let (leaders, words) = words.split_at(leaders(&words));
    let is_interpreted =
        leaders.iter().rev().take_while(|word| **word != "-c").any(|word| is_shell(word));
    let is_loop = leaders.iter().any(|word| matches!(*word, "while" | "until"));
    (!words.is_empty()).then(|| Call {
        line,
        words: words.to_vec(),
        is_interpreted,
        is_in_background: false,
        is_loop,
    })
}
