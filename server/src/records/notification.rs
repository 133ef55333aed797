//! What a webhook is told when a verdict changes.

use pilotlight_protocol::fleet::Summary;
use pilotlight_protocol::report::Verdict;
use pilotlight_protocol::terminal::printable;
use serde::Serialize;

#[derive(Serialize)]
pub struct Notification {
    /// The same in each attempt to deliver it, and higher in each later notification.
    pub id: i64,
    pub at: i64,
    pub node: String,
    verdict: Verdict,
    previous: Option<Verdict>,
    detail: String,
    revision: Option<String>,
    /// For chat tools.
    text: String,
}

impl Notification {
    pub fn new(id: i64, at: i64, summary: &Summary, previous: Option<Verdict>) -> Self {
        let Summary { node, verdict, detail, revision, .. } = summary.clone();
        let mut text = format!("{}: {verdict}", as_code(&node));
        if let Some(previous) = previous {
            text.push_str(&format!(" (was {previous})"));
        }
        if !detail.is_empty() {
            text.push_str(&format!(". {}", as_code(&detail)));
        }
        Self { id, at, node, verdict, previous, detail, revision, text }
    }
}

/// A node must not be able to call a whole channel or post a link. Slack reads `<!channel>` even inside
/// a code span, and other tools read `@channel` outside one.
fn as_code(text: &str) -> String {
    let text = printable(text).replace('`', "'");
    format!("`{}`", text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"))
}
