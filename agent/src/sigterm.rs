//! A step that ends with `reboot` races the SIGTERM that the shutdown sends us. If the signal won, a
//! step that had done all its work would count as interrupted. So it waits a moment for the step.

use signal_hook::consts::SIGTERM;
use signal_hook::low_level::{emulate_default_handler, pipe};
use std::io::{self, Read};
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

const GRACE: Duration = Duration::from_secs(3);

static SIGNAL: LazyLock<Option<Signal>> = LazyLock::new(|| Signal::catch().ok());

#[derive(Default)]
struct Signal {
    ends_us_at_once: Arc<AtomicBool>,
    has_come: Arc<AtomicBool>,
}

impl Signal {
    fn catch() -> io::Result<Self> {
        let signal = Self::default();
        let (mut reader, writer) = UnixStream::pair()?;
        std::thread::Builder::new().spawn(move || {
            if reader.read_exact(&mut [0]).is_ok() {
                std::thread::sleep(GRACE);
                let _ = emulate_default_handler(SIGTERM);
            }
        })?;
        pipe::register(SIGTERM, writer)?;
        signal_hook::flag::register(SIGTERM, signal.has_come.clone())?;
        signal_hook::flag::register_conditional_default(SIGTERM, signal.ends_us_at_once.clone())?;
        Ok(signal)
    }
}

/// A SIGTERM takes effect when this is dropped, or after `GRACE`.
pub struct Deferred(Option<&'static Signal>);

pub fn defer() -> Deferred {
    if let Some(signal) = &*SIGNAL {
        signal.ends_us_at_once.store(false, Ordering::SeqCst);
    }
    Deferred(SIGNAL.as_ref())
}

impl Drop for Deferred {
    fn drop(&mut self) {
        let Some(signal) = self.0 else { return };
        signal.ends_us_at_once.store(true, Ordering::SeqCst);
        if signal.has_come.load(Ordering::SeqCst) {
            let _ = emulate_default_handler(SIGTERM);
        }
    }
}
