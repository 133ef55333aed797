//! `pilotlight lsp`: a language server on standard input and output.

mod text;
mod workspace;

use crate::Failure;
use lsp_server::{ErrorCode, Message, Notification, Request, Response};
use pilotlight_compiler::{Host, editor};
use serde_json::{Value, json};
use std::io::{self, Write};
use std::iter;
use std::sync::mpsc;
use text::Lines;
use workspace::{Buffer, Workspace};

/// The editor sends a file's whole text at each change.
const FULL_TEXT: u8 = 1;
/// The kind of a completion.
const PROPERTY: u8 = 10;

/// Returns whether the editor has said goodbye.
pub fn serve(host: Host) -> Result<bool, Failure> {
    let (inbox, send) = (listen(), |message: Message| message.write(&mut io::stdout().lock()));
    let (mut workspace, mut is_stale, mut has_shut_down) = (Workspace::new(host), false, false);
    // What was typed meanwhile is taken in at once, so that only the newest text is checked.
    while let Ok(first) = inbox.recv() {
        let mut asked = None;
        for message in iter::once(first).chain(inbox.try_iter()) {
            match message {
                Message::Notification(Notification { method, .. }) if method == "exit" => {
                    return Ok(has_shut_down);
                }
                Message::Notification(notification) => {
                    is_stale |= handle_notification(&notification, &mut workspace)
                }
                Message::Request(request) => {
                    // It is about the text as it is now.
                    asked = Some(request);
                    break;
                }
                Message::Response(_) => {}
            }
        }
        if std::mem::take(&mut is_stale) {
            for parameters in workspace.check() {
                send(
                    Notification::new("textDocument/publishDiagnostics".to_owned(), parameters)
                        .into(),
                )?;
            }
        }
        if let Some(request) = asked {
            has_shut_down |= request.method == "shutdown";
            send(answer(request, &workspace).into())?;
        }
    }
    Ok(has_shut_down)
}

fn listen() -> mpsc::Receiver<Message> {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        loop {
            match Message::read(&mut io::stdin().lock()) {
                Ok(Some(message)) => drop(sender.send(message)),
                // The error quotes the message, which may be a file with secrets.
                Err(error) if error.kind() == io::ErrorKind::InvalidData => {
                    let _ = writeln!(
                        io::stderr(),
                        "pilotlight: warning: a malformed message is ignored"
                    );
                }
                Ok(None) | Err(_) => return,
            }
        }
    });
    receiver
}

fn text_at<'a>(parameters: &'a Value, pointer: &str) -> Option<&'a str> {
    parameters.pointer(pointer)?.as_str()
}

fn number_at(parameters: &Value, pointer: &str) -> usize {
    let number = parameters.pointer(pointer).and_then(Value::as_u64);
    number.and_then(|number| usize::try_from(number).ok()).unwrap_or_default()
}

/// Returns whether the findings may have changed.
fn handle_notification(
    Notification { method, params }: &Notification,
    workspace: &mut Workspace,
) -> bool {
    let uri = text_at(params, "/textDocument/uri").unwrap_or_default();
    let text = match method.as_str() {
        "textDocument/didOpen" => text_at(params, "/textDocument/text"),
        "textDocument/didChange" => {
            let changes = params.get("contentChanges").and_then(Value::as_array);
            changes.and_then(|changes| text_at(changes.last()?, "/text"))
        }
        "textDocument/didClose" => return workspace.buffers.remove(uri).is_some(),
        "textDocument/didSave" | "workspace/didChangeWatchedFiles" => return true,
        _ => None,
    };
    let Some(text) = text else { return false };
    let buffer = Buffer { path: workspace::path_of(uri), text: text.to_owned() };
    workspace.buffers.insert(uri.to_owned(), buffer);
    true
}

fn answer(Request { id, method, params }: Request, workspace: &Workspace) -> Response {
    let uri = text_at(&params, "/textDocument/uri").unwrap_or_default();
    let buffer = workspace.buffers.get(uri);
    let config = buffer.filter(|buffer| editor::is_cloud_config(&buffer.path, &buffer.text));
    let text = config.map(|buffer| buffer.text.as_str());
    let row = number_at(&params, "/position/line");
    let column =
        Lines::new(text.unwrap_or_default()).column(row, number_at(&params, "/position/character"));
    let result = match method.as_str() {
        "initialize" => json!({"capabilities": {
            "textDocumentSync": {"openClose": true, "change": FULL_TEXT, "save": true},
            "hoverProvider": true,
            "completionProvider": {},
            "codeActionProvider": {"codeActionKinds": ["quickfix"]},
        }}),
        "shutdown" => Value::Null,
        "textDocument/hover" => {
            let hover = text.and_then(|text| editor::hover(text, row, column));
            json!(hover.map(|text| json!({"contents": {"kind": "markdown", "value": text}})))
        }
        "textDocument/completion" => {
            let item = |editor::Completion { key, description }| json!({"label": key, "kind": PROPERTY, "detail": description});
            let completions = text.map(|text| editor::completions(text, row, column));
            completions.unwrap_or_default().into_iter().map(item).collect()
        }
        "textDocument/codeAction" => {
            let rows =
                number_at(&params, "/range/start/line")..=number_at(&params, "/range/end/line");
            workspace.quick_fixes(uri, rows).into()
        }
        _ => {
            return Response::new_err(
                id,
                ErrorCode::MethodNotFound as i32,
                format!("no method {method}"),
            );
        }
    };
    Response::new_ok(id, result)
}
