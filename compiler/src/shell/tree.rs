//! Helpers for reading the parser's tree and its tokens.

use brush_parser::Token;
use brush_parser::ast::{
    AndOr, AndOrList, Command, CommandPrefixOrSuffixItem as Item, Pipeline, SimpleCommand,
};

/// The `a`, `b` and `c` of `a && b || c`.
pub fn pipelines(list: &AndOrList) -> Vec<&Pipeline> {
    let others =
        list.additional.iter().map(|(AndOr::And(pipeline) | AndOr::Or(pipeline))| pipeline);
    [&list.first].into_iter().chain(others).collect()
}

/// The program and its arguments, without their quotes.
pub fn words(command: &SimpleCommand) -> Vec<String> {
    let mut words = Vec::from_iter(command.word_or_name.as_ref());
    for item in command.suffix.iter().flat_map(|suffix| &suffix.0) {
        if let Item::Word(word) | Item::AssignmentWord(_, word) = item {
            words.push(word);
        }
    }
    words.iter().map(|word| brush_parser::unquote_str(&word.value)).collect()
}

/// The first word of the pipeline's last command, if that is a simple one.
pub fn program(pipeline: &Pipeline) -> Option<&str> {
    let Command::Simple(simple) = pipeline.seq.last()? else { return None };
    Some(&simple.word_or_name.as_ref()?.value)
}

/// The tokens without the text of here-documents, which is not shell.
pub fn without_here_documents(tokens: &[Token]) -> Vec<&Token> {
    let (mut kept, mut rest) = (Vec::new(), tokens.iter());
    while let Some(token) = rest.next() {
        kept.push(token);
        if matches!(token, Token::Operator(text, _) if text == "<<" || text == "<<-") {
            // The tag, the text, and the tag again.
            rest.nth(2);
        }
    }
    kept
}

/// A word without what stands in single quotes or after a backslash, and perhaps in double quotes.
pub fn unquoted(word: &str, keeps_double_quoted: bool) -> String {
    let (mut kept, mut quote, mut characters) = (String::new(), None, word.chars());
    while let Some(c) = characters.next() {
        match (c, quote) {
            ('\\', None | Some('"')) => drop(characters.next()),
            ('\'' | '"', None) => quote = Some(c),
            (_, Some(open)) if c == open => quote = None,
            (_, None) => kept.push(c),
            (_, Some('"')) if keeps_double_quoted => kept.push(c),
            (_, Some(_)) => {}
        }
    }
    kept
}
