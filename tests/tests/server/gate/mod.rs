//! The ways in which the gate could pass and should not, and its options.

mod fetches;
mod options;
mod twins;

use super::behind_a_proxy;
use pilotlight_tests::assert_contains;
use pilotlight_tests::project::Project;
use pilotlight_tests::server::{JOIN, Server};
use serde_json::Value;
use std::process::Child;

const NAT: &str = "192.0.2.1";

struct Site {
    project: Project,
    server: Server,
}

impl Site {
    fn new(database: &str, project: Project, arguments: &[&str]) -> Self {
        let arguments = [&["--database", database], arguments].concat();
        Self { server: behind_a_proxy(&project, &arguments), project }
    }

    /// The exit code and what was printed.
    fn gate(&self, arguments: &[&str]) -> (i32, String) {
        let run = self.server.status(&self.project, arguments);
        (run.code.unwrap(), run.all())
    }

    /// A gate that waits, and a way to read what it has printed so far.
    fn start_gate(&self, arguments: &[&str]) -> (Child, impl Fn() -> String) {
        let mut command = self.project.command();
        command
            .args(["status", "--wait", "--timeout", "3m", "--url", &self.server.url])
            .args(arguments);
        let log = std::fs::File::create(self.project.path("log")).unwrap();
        let child = command.stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap();
        (child, || std::fs::read_to_string(self.project.path("log")).unwrap())
    }

    #[track_caller]
    fn passes(&self, arguments: &[&str]) {
        let (code, said) = self.gate(arguments);
        assert_eq!(code, 0, "{said}");
    }

    #[track_caller]
    fn stops(&self, arguments: &[&str], reason: &str) {
        let (code, said) = self.gate(arguments);
        assert_eq!(code, 1, "{said}");
        assert_contains(&said, reason);
    }

    /// As the first release's agent, which names no boot.
    fn send(&self, key: &str, sequence: u32, report: &Value) -> u16 {
        self.server.try_submit(report, sequence, key, JOIN).unwrap()
    }

    fn standings(&self, name: &str) -> Vec<String> {
        let details = self.server.json(&format!("/api/v1/nodes/{name}/details"));
        let standing = |installation: &Value| match &installation["standing"] {
            Value::Object(ended) => ended.keys().next().unwrap().clone(),
            live => live.as_str().unwrap().to_owned(),
        };
        details["installations"].as_array().unwrap().iter().map(standing).collect()
    }
}
