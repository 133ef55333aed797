//! Tells where a shell command ends. Authors spread loops, pipelines and here-documents over
//! several `runcmd` entries, and nothing may be put between those. When in doubt, it says "open".

use std::collections::VecDeque;

#[derive(Default)]
pub struct OpenSyntax {
    quote: Option<char>,
    /// `if`, `do`, `{` and the like that have not been closed.
    blocks: usize,
    parentheses: usize,
    /// For each `$(` inside double quotes, the count of parentheses at which the quote resumes.
    resumes_quote: Vec<usize>,
    /// The words that end the here-documents that have begun.
    terminators: VecDeque<String>,
    /// The last line ended in an operator or a backslash.
    continues: bool,
}

impl OpenSyntax {
    pub fn is_closed(&self) -> bool {
        self.quote.is_none()
            && self.blocks == 0
            && self.parentheses == 0
            && self.terminators.is_empty()
            && !self.continues
    }

    /// Reads one entry. True if it ends a command, so that there is a status to look at.
    pub fn read(&mut self, entry: &str) -> bool {
        let mut has_code = false;
        for line in entry.lines() {
            if let Some(terminator) = self.terminators.front() {
                if line.trim_start_matches('\t') == terminator {
                    self.terminators.pop_front();
                }
            } else if self.quote.is_none()
                && (line.trim().is_empty() || line.trim_start().starts_with('#'))
            {
                continue;
            } else {
                self.read_line(line);
            }
            has_code = true;
        }
        has_code && self.is_closed()
    }

    fn read_line(&mut self, line: &str) {
        // The line with every quoted or escaped character blanked out.
        let mut code = String::new();
        let mut is_arithmetic = false;
        let mut characters = line.char_indices();
        while let Some((index, c)) = characters.next() {
            match (self.quote, c) {
                (Some(quote), _) if quote == c => self.quote = None,
                (None | Some('"' | '`'), '\\') => {
                    code.push(if characters.next().is_some() { '_' } else { '\\' })
                }
                (Some('"'), '$')
                    if line.get(index..).is_some_and(|rest| rest.starts_with("$(")) =>
                {
                    self.quote = None;
                    self.resumes_quote.push(self.parentheses);
                }
                (Some(_), _) => {}
                (None, '(') => {
                    self.parentheses += 1;
                    is_arithmetic |= code.ends_with('(');
                    code.push(c);
                }
                (None, ')') => {
                    self.parentheses = self.parentheses.saturating_sub(1);
                    is_arithmetic &= !code.ends_with(')');
                    code.push(c);
                    if self.resumes_quote.pop_if(|depth| *depth == self.parentheses).is_some() {
                        self.quote = Some('"');
                        code.push('_');
                    }
                }
                (None, '\'' | '"' | '`') => {
                    self.quote = Some(c);
                    code.push('_');
                }
                (None, '#') if code.ends_with(char::is_whitespace) => break,
                (None, '<') if !code.ends_with('<') && !is_arithmetic => {
                    self.terminators.extend(line.get(index..).and_then(terminator));
                    code.push(c);
                }
                (None, _) => code.push(c),
            }
        }
        let code = code.trim_end();
        self.continues = ["\\", "|", "&&", "()"].iter().any(|end| code.ends_with(end));
        for command in code.split([';', '&', '|', '(', ')']) {
            self.read_keywords(command);
        }
    }

    fn read_keywords(&mut self, command: &str) {
        let mut words = command.split_whitespace();
        while let Some(word) = words.next() {
            match word {
                "if" | "while" | "until" | "for" | "case" | "select" | "{" => self.blocks += 1,
                "fi" | "done" | "esac" | "}" => self.blocks = self.blocks.saturating_sub(1),
                "function" => drop(words.next()),
                "then" | "else" | "elif" | "do" | "!" | "time" => {}
                _ => return,
            }
        }
    }
}

/// The word that ends the here-document, if `text` starts one.
fn terminator(text: &str) -> Option<String> {
    let rest = text.strip_prefix("<<").filter(|rest| !rest.starts_with('<'))?;
    let word = rest
        .trim_start_matches('-')
        .trim_start()
        .split(|c: char| c.is_whitespace() || ";&|<>)".contains(c))
        .next()?;
    Some(word.replace(['\'', '"', '\\'], ""))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_last_entry_of_each_command_ends_it() {
        let commands: &[&[&str]] = &[
            &["echo if for 'a' \"it's\" # don't"],
            &["a && b > c; echo ${#x} $(d) <<< e"],
            &["dd bs=$((1<<20))"],
            &["echo \"$(echo \"it's up\") done\" \"$((1<<2))\""],
            &["if a; then", "b", "else", "c", "fi"],
            &["for a in b", "do c | while read d; do e; done", "done"],
            &["case $a in", "b) c ;;", "esac"],
            &["cat <<-'END' >f", "it's", "# fi", "\tEND"],
            &["cat <<A\nA\nb \\", "c |", "d &&", "# comment", "e"],
            &["f()", "{", "a", "}"],
            &["function f {", "a; }"],
            &["(", "echo \"a", "b\"", ")"],
        ];
        for entries in commands {
            let mut syntax = OpenSyntax::default();
            let ends: Vec<bool> = entries.iter().map(|entry| syntax.read(entry)).collect();
            assert_eq!(ends.iter().position(|ends| *ends), Some(entries.len() - 1), "{entries:?}");
        }
    }
}
