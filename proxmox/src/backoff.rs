//! Pauses between attempts, each twice as long as the last, until a deadline.

use std::time::{Duration, Instant};

pub struct Backoff {
    deadline: Instant,
    pause: Duration,
}

impl Backoff {
    pub fn new(timeout: Duration) -> Self {
        Self { deadline: Instant::now() + timeout, pause: Duration::from_millis(10) }
    }

    /// False once the time is up.
    pub fn pause(&mut self) -> bool {
        let left = self.deadline.saturating_duration_since(Instant::now());
        std::thread::sleep(self.pause.min(left));
        self.pause = (self.pause * 2).min(Duration::from_secs(2));
        !left.is_zero()
    }
}
