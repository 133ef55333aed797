//! How an input reaches the node, which decides what is a mistake in it.

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Route {
    /// A file that may go straight to cloud-init, so that `build` mends nothing in it.
    AsItIs,
    /// One of several such files.
    Snippet,
    /// It goes through `build`, as a config directory or a spec does.
    Built,
}
