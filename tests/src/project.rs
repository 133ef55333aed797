//! A scratch directory in which `pilotlight` runs as a user would run it.

use crate::{assert_contains, programs};
use base64::prelude::{BASE64_STANDARD, Engine};
use pilotlight_source::location::Location;
use pilotlight_source::yaml::{self, Yaml};
use serde_json::Value;
use std::fs;
use std::io::{Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use tempfile::TempDir;

const GUEST_CACHE: &str = "PILOTLIGHT_GUEST_CACHE";

/// A well-formed public key, different for each seed, whose private half nobody has.
pub fn ssh_key(seed: u64) -> String {
    let blob = [b"\0\0\0\x0bssh-ed25519\0\0\0\x20".as_slice(), &crate::noise(32, seed)].concat();
    format!("ssh-ed25519 {} test-{seed}", BASE64_STANDARD.encode(blob))
}

pub struct Project {
    directory: TempDir,
    variables: Vec<(String, String)>,
}

impl Project {
    /// The files go into `config/`.
    pub fn new(files: &[(&str, &str)]) -> Self {
        let project = Self { directory: TempDir::new().unwrap(), variables: Vec::new() };
        fs::create_dir(project.path("config")).unwrap();
        for (path, content) in files {
            project.write(&format!("config/{path}"), content);
        }
        project
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.directory.path().join(relative)
    }

    pub fn write(&self, relative: &str, content: impl AsRef<[u8]>) -> &Self {
        fs::write(self.with_parents(relative), content).unwrap();
        self
    }

    pub fn symlink(&self, relative: &str, target: impl AsRef<Path>) -> &Self {
        std::os::unix::fs::symlink(target, self.with_parents(relative)).unwrap();
        self
    }

    fn with_parents(&self, relative: &str) -> PathBuf {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.variables.push((name.to_owned(), value.to_owned()));
        self
    }

    /// `pilotlight`, with `home/` as its home and none of our own variables.
    pub fn command(&self) -> Command {
        let mut command = Command::new(programs::pilotlight());
        command.current_dir(self.directory.path()).env_clear().envs(self.variables.iter().cloned());
        command.envs(std::env::var_os(GUEST_CACHE).map(|cache| (GUEST_CACHE, cache)));
        command
            .env("PATH", "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin")
            .env("HOME", self.path("home"));
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Run {
        self.run_with_input(arguments, b"")
    }

    pub fn run_with_input(&self, arguments: &[&str], input: &[u8]) -> Run {
        let mut stdin = tempfile::tempfile().unwrap();
        stdin.write_all(input).unwrap();
        stdin.rewind().unwrap();
        self.command().args(arguments).stdin(stdin).output().unwrap().into()
    }

    /// `pilotlight build config`, with more arguments.
    pub fn build(&self, arguments: &[&str]) -> Run {
        self.run(&[&["build", "config"], arguments].concat())
    }
}

pub struct Run {
    pub code: Option<i32>,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl From<std::process::Output> for Run {
    fn from(output: std::process::Output) -> Self {
        Self {
            code: output.status.code(),
            stdout: output.stdout,
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }
}

impl Run {
    /// Both streams.
    pub fn all(&self) -> String {
        format!("{}{}", String::from_utf8_lossy(&self.stdout), self.stderr)
    }

    #[track_caller]
    pub fn bytes(&self) -> &[u8] {
        assert_eq!(self.code, Some(0), "{}", self.stderr);
        &self.stdout
    }

    #[track_caller]
    pub fn text(&self) -> &str {
        std::str::from_utf8(self.bytes()).unwrap()
    }

    #[track_caller]
    pub fn user_data(&self) -> UserData {
        UserData::parse(self.text())
    }

    /// Asserts exit 1, no output, and an error of this code at `place`, with a fix.
    #[track_caller]
    pub fn refused(&self, place: &str, code: &str) -> &Self {
        assert_eq!((self.code, self.stdout.len()), (Some(1), 0), "{}", self.stderr);
        self.said(&format!("{place}: error[{code}]")).said("\n  fix: ")
    }

    #[track_caller]
    pub fn warned(&self, place: &str, code: &str) -> &Self {
        self.bytes();
        self.said(&format!("{place}: warning[{code}]"))
    }

    #[track_caller]
    pub fn said(&self, text: &str) -> &Self {
        assert_contains(&self.stderr, text);
        self
    }
}

pub fn parse_yaml(text: &str) -> Value {
    fn convert(yaml: &Yaml) -> Value {
        match &yaml.value {
            yaml::Value::Null => Value::Null,
            yaml::Value::Bool(truth) => (*truth).into(),
            yaml::Value::Int(number) => i64::try_from(*number).unwrap().into(),
            yaml::Value::List(items) => items.iter().map(convert).collect(),
            yaml::Value::Map(map) => {
                map.iter().map(|(key, value)| (key.spelling().unwrap(), convert(value))).collect()
            }
            _ => yaml.spelling().unwrap().into(),
        }
    }
    let document = yaml::read(text, &Location::new("output")).unwrap();
    assert!(document.duplicates.is_empty(), "{:?}", document.duplicates);
    convert(&document.root)
}

pub fn gunzip(compressed: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    flate2::read::GzDecoder::new(compressed).read_to_end(&mut bytes).unwrap();
    bytes
}

pub struct UserData(pub Value);

impl UserData {
    #[track_caller]
    pub fn parse(text: &str) -> Self {
        assert!(text.starts_with("#cloud-config\n"), "{text}");
        Self(parse_yaml(text))
    }

    fn entries(&self) -> &[Value] {
        self["write_files"].as_array().map_or(&[], Vec::as_slice)
    }

    /// Without pilotlight's own files.
    pub fn paths(&self) -> Vec<&str> {
        let paths = self.entries().iter().map(|entry| entry["path"].as_str().unwrap());
        paths.filter(|path| !path.contains("/pilotlight")).collect()
    }

    #[track_caller]
    pub fn file(&self, path: &str) -> &Value {
        let entry = self.entries().iter().find(|entry| entry["path"] == path);
        entry.unwrap_or_else(|| panic!("no {path} in {:?}", self.paths()))
    }

    #[track_caller]
    pub fn bytes(&self, path: &str) -> Vec<u8> {
        let entry = self.file(path);
        let content = entry["content"].as_str().unwrap();
        match entry["encoding"].as_str() {
            None => content.into(),
            Some("b64") => BASE64_STANDARD.decode(content).unwrap(),
            Some("gz+b64") => gunzip(&BASE64_STANDARD.decode(content).unwrap()),
            Some(other) => panic!("unknown encoding {other}"),
        }
    }

    #[track_caller]
    pub fn content(&self, path: &str) -> String {
        String::from_utf8(self.bytes(path)).unwrap()
    }

    /// Needs `--agent baked`.
    #[track_caller]
    pub fn plan(&self) -> Value {
        serde_json::from_str(&self.content("/var/lib/pilotlight/plan.json")).unwrap()
    }

    /// Needs `--seal`.
    #[track_caller]
    pub fn ticket(&self) -> String {
        let settings = self.content("/var/lib/pilotlight/agent.conf");
        settings.split_once("PILOTLIGHT_JOIN_TOKEN=").unwrap().1.trim().to_owned()
    }

    #[track_caller]
    pub fn step_names(&self) -> Vec<String> {
        self.plan()["steps"]
            .as_array()
            .unwrap()
            .iter()
            .map(|step| step["name"].as_str().unwrap().to_owned())
            .collect()
    }
}

impl std::ops::Index<&str> for UserData {
    type Output = Value;

    fn index(&self, key: &str) -> &Value {
        &self.0[key]
    }
}
