//! Headless Chromium, driven through ChromeDriver with real clicks and keys.

use super::{eventually, free_port};
use base64::Engine;
use pilotlight_system::http::Http;
use serde_json::{Value, json};
use std::process::{Child, Command, Stdio};
use std::time::Duration;
use tempfile::TempDir;

/// WebDriver's characters for keys that have none of their own.
pub mod keys {
    pub const TAB: &str = "\u{e004}";
    pub const ENTER: &str = "\u{e007}";
    pub const ESCAPE: &str = "\u{e00c}";
}

const OPTIONS: [&str; 8] = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];

pub struct Browser {
    driver: Child,
    http: Http,
    /// The path that its commands start with.
    session: String,
    _profile: TempDir,
}

impl Browser {
    /// In a window of a laptop's size.
    pub fn open(url: &str) -> Self {
        let (port, profile) = (free_port(), TempDir::new().unwrap());
        let mut driver = Command::new("chromedriver");
        let driver = driver.arg(format!("--port={port}")).stdout(Stdio::null()).spawn().unwrap();
        let http = Http::new(&format!("http://127.0.0.1:{port}"), None).unwrap();
        let mut options = Vec::from(OPTIONS.map(str::to_owned));
        options.push(format!("--user-data-dir={}", profile.path().display()));
        if nix::unistd::geteuid().is_root() {
            options.push("--no-sandbox".to_owned());
        }
        let mut browser = Self { driver, http, session: "/session".to_owned(), _profile: profile };
        eventually(|| browser.http.request("GET", "/status", None, None, &[]).ok());
        let wanted =
            json!({"capabilities": {"alwaysMatch": {"goog:chromeOptions": {"args": options}}}});
        let id = browser.post("", &wanted)["sessionId"].take();
        browser.session = format!("/session/{}", id.as_str().unwrap());
        browser.resize(1280, 800);
        browser.go(url);
        browser
    }

    #[track_caller]
    fn call(&self, method: &str, path: &str, body: &[u8]) -> Value {
        let answer =
            self.http.request(method, &format!("{}{path}", self.session), None, None, body);
        serde_json::from_slice::<Value>(&answer.unwrap()).unwrap()["value"].take()
    }

    #[track_caller]
    fn post(&self, path: &str, body: &Value) -> Value {
        self.call("POST", path, body.to_string().as_bytes())
    }

    pub fn go(&self, url: &str) {
        self.post("/url", &json!({"url": url}));
    }

    pub fn back(&self) {
        self.post("/back", &json!({}));
    }

    pub fn resize(&self, width: u32, height: u32) {
        let size =
            json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false});
        let command = json!({"cmd": "Emulation.setDeviceMetricsOverride", "params": size});
        self.post("/goog/cdp/execute", &command);
    }

    /// The value of a JavaScript expression, in which `$` finds an element and `$$` all of a kind.
    #[track_caller]
    pub fn value(&self, expression: &str) -> Value {
        let script = format!(
            "const $ = (s) => document.querySelector(s), $$ = (s) => [...document.querySelectorAll(s)];
            return ({expression});"
        );
        self.post("/execute/sync", &json!({"script": script, "args": []}))
    }

    /// What a person can read in an element. Empty if it is hidden, or not there.
    #[track_caller]
    pub fn text(&self, selector: &str) -> String {
        let element = format!("$({})", json!(selector));
        let expression = format!("{element}?.checkVisibility() ? {element}.innerText : ''");
        self.value(&expression).as_str().unwrap().to_owned()
    }

    /// Waits until the element has this text among the rest, and returns all of it.
    #[track_caller]
    pub fn wait_for(&self, selector: &str, part: &str) -> String {
        for _ in 0..600 {
            let text = self.text(selector);
            if text.contains(part) {
                return text;
            }
            std::thread::sleep(Duration::from_millis(100));
        }
        panic!("no {part:?} in {selector} of:\n{}", self.text("body"));
    }

    /// Waits until the expression is true.
    #[track_caller]
    pub fn wait_until(&self, expression: &str) {
        eventually(|| (self.value(expression) == true).then_some(()));
    }

    #[track_caller]
    pub fn click(&self, selector: &str) {
        self.press_on(selector);
        self.release();
    }

    /// Brings the element into view, and puts the mouse's button down on its middle.
    #[track_caller]
    pub fn press_on(&self, selector: &str) {
        let element = format!("$({})", json!(selector));
        self.wait_until(&format!("{element}?.checkVisibility() === true"));
        let place = self.value(&format!(
            "({element}.scrollIntoView({{block: 'nearest'}}), {element}.getBoundingClientRect())"
        ));
        let middle = |start: &str, size: &str| {
            (place[start].as_f64().unwrap() + place[size].as_f64().unwrap() / 2.0) as i64
        };
        let (x, y) = (middle("x", "width"), middle("y", "height"));
        let actions =
            json!([{"type": "pointerMove", "x": x, "y": y}, {"type": "pointerDown", "button": 0}]);
        self.act("pointer", &actions);
    }

    pub fn release(&self) {
        self.act("pointer", &json!([{"type": "pointerUp", "button": 0}]));
    }

    /// To whatever has the focus.
    pub fn type_keys(&self, text: &str) {
        let press =
            |key: char| ["keyDown", "keyUp"].map(|kind| json!({"type": kind, "value": key}));
        self.act("key", &text.chars().flat_map(press).collect());
    }

    fn act(&self, device: &str, actions: &Value) {
        self.post(
            "/actions",
            &json!({"actions": [{"type": device, "id": device, "actions": actions}]}),
        );
    }

    pub fn screenshot(&self, path: &str) {
        let encoded = self.call("GET", "/screenshot", &[]);
        let png = base64::engine::general_purpose::STANDARD.decode(encoded.as_str().unwrap());
        std::fs::write(path, png.unwrap()).unwrap();
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        let _ = self.http.request("DELETE", &self.session, None, None, &[]);
        let _ = self.driver.kill();
        let _ = self.driver.wait();
    }
}
