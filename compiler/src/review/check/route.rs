//! How an input reaches the node, which decides what is a mistake in it.

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Route {
    /// A file that may go to cloud-init without `build`, which mends nothing then.
    AsItIs,
    /// One of several such files.
    Snippet,
    Built,
}
