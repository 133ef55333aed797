//! Text that came from another machine or from a config, on its way to a terminal.

/// Makes text from elsewhere safe to show on a terminal.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() && c != '\n' && c != '\t' {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}

/// The same on one line, so that the text cannot forge an entry of a log.
pub fn printable_line(text: &str) -> String {
    printable(text).replace('\n', " ")
}
