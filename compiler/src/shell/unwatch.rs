//! Keeps the calls that `watch` has inserted out of sight: out of `diff`, and out of `set -x`.

use super::inner::Quoting;
use super::watch::download_for_another_user;
use regex_lite::Regex;

/// The author's text again.
pub fn without_watching(text: &str) -> String {
    let calls = concat!(
        r"(?m)^pl_(?:begin|end|entry) .*\n?",
        r"|pl_(?:next|call)[\w .-]* && :; |; pl_(?:line|block|return) [\w :.-]+ && :| && pl_(?:next test|next)\b",
        r"|/bin/sh \S+ download \d+:\d+ |echo false >\S+\.last; | && echo >\S+\.last",
    );
    let mut text = replace(r"\{ (pl_[\w :.&-]+); \} 2>/dev/null", text, "$1");
    for quoting in Quoting::ALL {
        text = text.replace(&quoting.escape(&download_for_another_user()), "");
    }
    replace(calls, &text, "")
}

/// A trace would show our calls, in the author's own logs and in what `$(… 2>&1)` captures.
pub fn hidden_from_trace(text: &str) -> String {
    let calls = r"pl_(?:begin|end|next|call|line|block|return)[\w :.-]* && :|pl_next(?: test)?\b";
    replace(calls, text, "{ $0; } 2>/dev/null")
}

fn replace(pattern: &str, text: &str, with: &str) -> String {
    Regex::new(pattern)
        .map_or_else(|_| text.to_owned(), |pattern| pattern.replace_all(text, with).into())
}
