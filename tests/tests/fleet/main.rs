//! Edition 2, inventories, secrets, and the commands that take a whole fleet.

mod diff;
mod edition;
mod inventory;
mod output;
mod scaffold;
mod sealing;
mod sops;

use pilotlight_tests::project::{Project, Run, UserData};
use pilotlight_tests::{assert_contains, assert_lacks};
use serde_json::{Value, json};

/// A directory of edition 2. `root` and `own` are more of its cloud-config, and of the `pilotlight` key.
fn second(own: &str, root: &str, files: &[(&str, &str)]) -> Project {
    let project = Project::new(files);
    project.write("config/cloud-config.yaml", format!("pilotlight: {{edition: 2, {own}}}\n{root}"));
    project
}

/// The index that `build_all` has written.
fn index(project: &Project) -> Value {
    serde_json::from_str(&project.text("out/index.json")).unwrap()
}

impl Fleet for Project {
    fn with_inventory(&self, rest: &str) -> &Self {
        self.write("inventory.yaml", format!("config: config\n{rest}"))
    }

    fn machine(&self, name: &str, arguments: &[&str]) -> Run {
        self.run(&[&["build", "inventory.yaml", "--server", name], arguments].concat())
    }

    fn build_all(&self, arguments: &[&str]) -> Run {
        self.run(&[&["build", "inventory.yaml", "--all-servers", "-o", "out"], arguments].concat())
    }

    fn text(&self, path: &str) -> String {
        std::fs::read_to_string(self.path(path)).unwrap()
    }

    fn names_in(&self, directory: &str) -> String {
        let entries = std::fs::read_dir(self.path(directory)).unwrap();
        let mut names: Vec<String> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names.join(" ")
    }
}

trait Fleet {
    fn with_inventory(&self, rest: &str) -> &Self;
    fn machine(&self, name: &str, arguments: &[&str]) -> Run;
    fn build_all(&self, arguments: &[&str]) -> Run;
    fn text(&self, path: &str) -> String;
    fn names_in(&self, directory: &str) -> String;
}
