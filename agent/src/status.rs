//! `pilotlight-agent status`.

use crate::error::Error;
use crate::report;
use crate::store::Store;
use pilotlight_protocol::report::Verdict;
use pilotlight_protocol::table;
use pilotlight_system::stdout::print;

/// Prints the Report. Returns false if the node has failed or timed out.
pub fn show(store: &Store, json: bool) -> Result<bool, Error> {
    let report = report::current(store)?;
    if json {
        print(serde_json::to_string_pretty(&report)? + "\n")?;
    } else {
        print(table::render(&report))?;
    }
    Ok(!matches!(report.verdict, Verdict::Failed | Verdict::TimedOut))
}
