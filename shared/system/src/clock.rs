//! The time of day, as the fleet API and the database count it.

use std::time::SystemTime;

/// Milliseconds since 1970. A clock that is set earlier than that gives 0.
pub fn now() -> i64 {
    let elapsed = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    i64::try_from(elapsed.as_millis()).unwrap_or(i64::MAX)
}
