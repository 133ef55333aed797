//! Measures how deep the parser would go. It recurses at each level, and backtracks at each level of
//! some constructs, so a few hundred bytes could otherwise crash or hang a build.

use crate::limits;
use brush_parser::Token;

/// The most levels that the tokenizer could need for this text.
pub fn expansions(text: &str) -> usize {
    ["$(", "${", "$["].iter().map(|start| text.matches(start).count()).sum()
}

/// How deep the blocks of a text go.
#[derive(Default)]
pub struct Nesting {
    /// The blocks that are still open at the end.
    open: Vec<Block>,
    pub is_too_deep: bool,
    /// The most levels that the parser could need.
    pub levels: usize,
}

pub struct Block {
    /// The word that would close it.
    pub closer: &'static str,
    pub line: usize,
}

impl Nesting {
    pub fn of(tokens: &[Token]) -> Self {
        let mut nesting = Self::default();
        let mut starts_command = true;
        let mut names_function = false;
        for token in tokens {
            let text = token.to_str();
            let is_operator = matches!(token, Token::Operator(..));
            if matches!(text, "!" | "&&" | "||" | "coproc") {
                nesting.levels += 1;
            }
            if is_operator || starts_command {
                nesting.step(text, token.location().start.line);
            }
            if nesting.is_too_deep {
                break;
            }
            let leads_on = starts_command && precedes_a_command(text);
            let is_function = starts_command && matches!(text, "function" | "coproc");
            starts_command = is_operator || leads_on || names_function;
            names_function = is_function;
        }
        nesting
    }

    pub fn is_closed(&self) -> bool {
        self.open.is_empty()
    }

    pub fn innermost(&self) -> Option<&Block> {
        self.open.last()
    }

    fn step(&mut self, word: &str, line: usize) {
        let closer = match word {
            "(" => ")",
            "{" => "}",
            "if" => "fi",
            "case" => "esac",
            "for" | "while" | "until" => "done",
            _ => {
                self.open.pop_if(|block| block.closer == word);
                return;
            }
        };
        self.open.push(Block { closer, line });
        self.levels += 1;
        // These are the blocks that the parser reads twice.
        let ambiguous =
            self.open.iter().filter(|block| matches!(block.closer, ")" | "esac")).count();
        self.is_too_deep =
            self.open.len() > limits::SHELL_DEPTH || ambiguous > limits::SHELL_PARENTHESES;
    }
}

/// Whether a keyword counts as one after this word.
pub fn precedes_a_command(word: &str) -> bool {
    let leaders = ["!", "{", "if", "then", "elif", "else", "while", "until", "do", "time", "-p"];
    leaders.contains(&word) || ["coproc", "}", "fi", "esac", "done"].contains(&word)
}
