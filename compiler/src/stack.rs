//! The parsers of shell, Jinja and Terraform's templates recurse without a limit of their own, so a
//! few hundred bytes could overflow the stack.

use crate::limits;

/// Each parser fits this many levels of recursion into any thread's stack.
const LEVELS_ON_ANY_STACK: usize = 32;
const BASE_STACK_BYTES: usize = 8 << 20;
/// With room to spare in a debug build, whose frames are the largest.
const STACK_BYTES_PER_LEVEL: usize = 32 << 10;

/// Runs `work` with a stack that holds this many levels. `None` if that is past the limit.
pub fn with_room_for<T: Send>(levels: usize, work: impl FnOnce() -> T + Send) -> Option<T> {
    if levels <= LEVELS_ON_ANY_STACK {
        return Some(work());
    }
    if levels > limits::RECURSION {
        return None;
    }
    let size = BASE_STACK_BYTES + levels * STACK_BYTES_PER_LEVEL;
    std::thread::scope(|scope| {
        std::thread::Builder::new().stack_size(size).spawn_scoped(scope, work).ok()?.join().ok()
    })
}

/// How many operators an expression of a template language could have.
pub fn operators(expression: &str) -> usize {
    let signs = expression.matches(|c: char| "+-*/%~|&.[(<>=!?{".contains(c)).count();
    let words = expression.split(|c: char| !c.is_ascii_alphabetic());
    signs + words.filter(|word| ["and", "or", "not", "if", "is", "in"].contains(word)).count()
}
