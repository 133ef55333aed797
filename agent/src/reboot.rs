//! A reboot that the config has asked for is part of provisioning, so the verdict comes after it.

use crate::cloud_init::history;
use crate::systemd;
use pilotlight_protocol::plan::{AWAITING_REBOOT_PATH, PROMPT_REBOOT_MINUTES, REBOOT_PLANNED_PATH};
use std::fs;
use std::path::Path;
use std::time::{Duration, Instant, SystemTime};

/// Where logind notes what `shutdown -r +N` has asked for.
const SCHEDULE_PATH: &str = "/run/systemd/shutdown/scheduled";
const PROMPT: Duration = Duration::from_secs(PROMPT_REBOOT_MINUTES as u64 * 60);
const PAUSE: Duration = Duration::from_millis(200);

/// Waits for a reboot that is about to happen, and tells whether one has begun.
pub fn await_planned(instance_id: &str) -> bool {
    let is_left_to_cloud_init = history::plans_reboot(instance_id);
    if !is_left_to_cloud_init && !is_due() {
        return false;
    }
    systemd::announce("waiting for the reboot that the config asks for");
    // A reboot that is called off, or that fails, must not hold the verdict back for good.
    let deadline = Instant::now() + PROMPT + Duration::from_secs(60);
    loop {
        // In this order, since each of the three hands over to the next.
        let may_yet_ask = is_left_to_cloud_init && cloud_init_lingers();
        let is_due = is_due();
        if systemd::is_shutting_down() {
            return true;
        }
        if !(may_yet_ask || is_due) || Instant::now() > deadline {
            return false;
        }
        if is_due {
            let _ = fs::write(AWAITING_REBOOT_PATH, "");
        }
        std::thread::sleep(PAUSE);
    }
}

fn is_due() -> bool {
    let schedule = fs::read_to_string(SCHEDULE_PATH).unwrap_or_default();
    let field = |name: &str| schedule.lines().find_map(|line| line.strip_prefix(name));
    let time = field("USEC=").and_then(|micros| micros.parse().ok()).map(Duration::from_micros);
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    let is_soon = time.is_some_and(|time| time <= now + PROMPT);
    (is_soon && field("MODE=") == Some("reboot")) || Path::new(REBOOT_PLANNED_PATH).exists()
}

/// For `power_state`, cloud-init leaves a child behind that tests the condition and calls `shutdown`.
fn cloud_init_lingers() -> bool {
    let mut processes = fs::read_dir("/proc").into_iter().flatten().flatten();
    processes.any(|process| {
        fs::read(process.path().join("comm")).is_ok_and(|name| name == b"cloud-init\n")
    })
}
