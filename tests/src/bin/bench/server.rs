//! The control plane beside nginx and beside a bare SQLite loop, on loopback.

use super::nginx::Nginx;
use super::{Figure, amount, race, ratio};
use pilotlight_tests::programs::output_of;
use pilotlight_tests::project::Project;
use pilotlight_tests::server::{JOIN, Server, report, storm, with_tokens};
use std::process::Command;
use std::time::Duration;

const USER_DATA: &str = "/api/v0/cloud-init/scout/user-data";

/// Each request enrols a new node with a final report, which is the most that a report costs.
const POST_REPORTS: &str = r#"
local body, count, run = io.open("report.json"):read("*a"), 0, os.time()
function request()
  count = count + 1
  local name = string.format("n%d-%020d", run, count)
  local headers = {Authorization = "Bearer " .. name, ["Pilotlight-Join-Token"] = "JOIN"}
  return wrk.format("POST", nil, headers, (body:gsub("NAME", name)))
end
"#;

const SQLITE_LOOP: &str = "
import sqlite3, time
db = sqlite3.connect('bare.db', isolation_level=None)
db.executescript('PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE IF NOT EXISTS t (report TEXT)')
report, start = open('report.json').read(), time.monotonic()
for _ in range(3000): db.execute('INSERT INTO t VALUES (?)', (report,))
print((time.monotonic() - start) / 3000)
";

/// The time for each request, over three seconds without an error.
fn wrk(project: &Project, arguments: &[&str]) -> Duration {
    let said = output_of(
        Command::new("wrk")
            .args(["-t1", "-c64", "-d3s"])
            .args(arguments)
            .current_dir(project.path(".")),
    );
    assert!(!said.contains("Non-2xx") && !said.contains("Socket errors"), "{said}");
    let rate: f64 = said
        .split("Requests/sec:")
        .nth(1)
        .unwrap()
        .split_whitespace()
        .next()
        .unwrap()
        .parse()
        .unwrap();
    Duration::from_secs_f64(1.0 / rate)
}

fn project() -> Project {
    let project = with_tokens();
    for name in ["10-a.yaml", "20-b.yaml", "30-c.yaml"] {
        project.write(
            &format!("config/blobs/internal/cloud-init.d/scout/{name}"),
            "#cloud-config\n{}\n",
        );
    }
    project
}

fn user_data() -> Figure {
    let project = project();
    let server = Server::start(&project, &[]);
    // A directory that has only just changed is read again at each request.
    std::thread::sleep(Duration::from_secs(2));
    project.write("www/user-data", server.get(USER_DATA));
    let nginx = Nginx::start(&project, "www");
    let (ours, theirs) = (format!("{}{USER_DATA}", server.url), format!("{}/user-data", nginx.url));
    let times = race(3, [&mut || wrk(&project, &[&ours]), &mut || wrk(&project, &[&theirs])]);
    ratio("user-data : nginx, per request", times, 1.0 / 0.9)
}

fn reports() -> Figure {
    let project = project();
    let body =
        serde_json::json!({"version": 1, "sequence": 1, "report": report("NAME", "succeeded")});
    project
        .write("report.json", body.to_string())
        .write("post.lua", POST_REPORTS.replace("JOIN", JOIN));
    let server = Server::start(&project, &[]);
    let url = format!("{}/api/v1/reports", server.url);
    let mut bare = || {
        let seconds = output_of(
            Command::new("python3").args(["-c", SQLITE_LOOP]).current_dir(project.path(".")),
        );
        Duration::from_secs_f64(seconds.trim().parse().unwrap())
    };
    ratio(
        "report : bare synced SQLite commit",
        race(3, [&mut || wrk(&project, &["-s", "post.lua", &url]), &mut bare]),
        1.0,
    )
}

pub fn figures() -> Vec<Figure> {
    let project = project();
    let server = Server::start(&project, &[]);
    let errors = 10_000 - storm(&[&server], 10_000, 500, &|_| ()).len();
    let storm = [
        amount("storm of 10,000 nodes, errors", errors as f64, 0.0),
        amount("storm, server's peak RSS, MiB", server.peak_mebibytes(), 150.0),
    ];
    storm.into_iter().chain([user_data(), reports()]).collect()
}
