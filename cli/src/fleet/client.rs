//! The calls of the fleet API, made with the admin token.

use super::error::Error;
use super::log;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use pilotlight_cli::arguments::Server;
use pilotlight_protocol::fleet::{Fleet, History, Log, Logs, Summary, is_node_name};
use pilotlight_protocol::report::Report;
use pilotlight_protocol::versioned::Versioned;
use pilotlight_system::http::{self, ADMIN_TOKEN, Http, HttpError};
use serde::de::DeserializeOwned;
use std::path::Path;

const PAGE_NODES: usize = 1000;
/// Proxies commonly refuse a request line of over 8 KiB.
const QUERY_BYTES: usize = 6000;

/// Which nodes to ask for. The answer may hold others too, since the first release's server sends all.
#[derive(Clone, Copy)]
pub enum Selection<'a> {
    All,
    /// With any domain.
    Names(&'a [&'a str]),
    /// With `*` and `?`.
    Pattern(&'a str),
}

impl Selection<'_> {
    /// One query for each request that it takes.
    fn queries(self) -> Vec<String> {
        match self {
            Self::All => vec![String::new()],
            Self::Pattern(pattern) => vec![format!("&pattern={}", encoded(pattern))],
            Self::Names(names) => {
                let mut queries: Vec<String> = Vec::new();
                for name in names {
                    match queries.last_mut().filter(|query| query.len() < QUERY_BYTES) {
                        Some(query) => query.extend([",", &encoded(name)]),
                        None => queries.push(format!("&names={}", encoded(name))),
                    }
                }
                queries
            }
        }
    }
}

fn encoded(text: &str) -> String {
    utf8_percent_encode(text, NON_ALPHANUMERIC).to_string()
}

pub struct Client {
    http: Http,
    token: Option<String>,
}

impl Client {
    pub fn new(url: &str, ca_file: Option<&Path>) -> Result<Self, Error> {
        let token = http::token(ADMIN_TOKEN, std::env::var(ADMIN_TOKEN).ok())?;
        if token.is_some() && http::is_exposed(url) {
            log::event("warning", "the admin token crosses the network in the clear; use https://");
        }
        Ok(Self { http: Http::new(url, ca_file)?, token })
    }

    pub fn for_server(server: &Server) -> Result<Self, Error> {
        Self::new(&server.url, server.ca_file.as_deref())
    }

    pub fn summaries(&self, selection: Selection<'_>) -> Result<Vec<Summary>, Error> {
        let (summaries, warning) = self.summaries_and_warning(selection)?;
        if let Some(warning) = warning.filter(|_| matches!(selection, Selection::All)) {
            log::event("warning", warning);
        }
        Ok(summaries)
    }

    /// It is an error if the server may be missing some.
    pub fn complete_summaries(&self, selection: Selection<'_>) -> Result<Vec<Summary>, Error> {
        match self.summaries_and_warning(selection)? {
            (_, Some(warning)) => Err(Error::Incomplete(warning)),
            (summaries, None) => Ok(summaries),
        }
    }

    fn summaries_and_warning(
        &self,
        selection: Selection<'_>,
    ) -> Result<(Vec<Summary>, Option<String>), Error> {
        let mut summaries = Vec::new();
        let warning = self.each("summaries", selection, &mut |summary| {
            summaries.push(summary);
            Ok(())
        })?;
        Ok((summaries, warning))
    }

    /// A proxy may well keep this route to itself, so only the server's own refusal counts.
    pub fn check_readiness(&self) -> Result<(), Error> {
        match self.request("GET", "/readyz") {
            Err(error) if error.is_temporary() => Err(error.into()),
            _ => Ok(()),
        }
    }

    /// Only one page of them is in memory at a time.
    pub fn each_report(
        &self,
        selection: Selection<'_>,
        take: &mut dyn FnMut(Report) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.each("nodes", selection, take).map(drop)
    }

    /// Returns the server's warning, if it has one.
    fn each<T: DeserializeOwned>(
        &self,
        route: &str,
        selection: Selection<'_>,
        take: &mut dyn FnMut(T) -> Result<(), Error>,
    ) -> Result<Option<String>, Error> {
        let mut warning = None;
        for query in selection.queries() {
            let mut after = Some(String::new());
            while let Some(last) = after {
                let path =
                    format!("/api/v1/{route}?limit={PAGE_NODES}&after={}{query}", encoded(&last));
                let page: Fleet<T> = serde_json::from_slice(&self.request("GET", &path)?)?;
                for node in page.nodes {
                    take(node)?;
                }
                after = page.next;
                warning = page.warning.or(warning);
            }
        }
        Ok(warning)
    }

    pub fn report(&self, name: &str) -> Result<Report, Error> {
        Ok(Report::from_json(&self.request_node("GET", name, "")?)?)
    }

    /// Of one node, or else of the fleet.
    pub fn history(&self, name: Option<&str>) -> Result<History, Error> {
        let body = match name {
            Some(name) => self.request_node("GET", name, "/history")?,
            None => self.request("GET", "/api/v1/history")?,
        };
        Ok(serde_json::from_slice(&body)?)
    }

    /// For a node that is known. The first release's server has no such route, and no logs.
    pub fn logs(&self, name: &str) -> Result<Vec<Log>, Error> {
        match self.request_node("GET", name, "/logs") {
            Err(Error::UnknownNode(_)) => Ok(Vec::new()),
            body => Ok(serde_json::from_slice::<Logs>(&body?)?.logs),
        }
    }

    pub fn forget(&self, name: &str) -> Result<(), Error> {
        self.request_node("DELETE", name, "")?;
        Ok(())
    }

    pub fn reinstall(&self, name: &str, cancels: bool) -> Result<(), Error> {
        self.request_node(if cancels { "DELETE" } else { "PUT" }, name, "/reinstall")?;
        Ok(())
    }

    fn request_node(&self, method: &str, name: &str, part: &str) -> Result<Vec<u8>, Error> {
        // A node that has only been seen goes by its address, which may have colons.
        if !is_node_name(&name.replace(':', "-")) {
            return Err(Error::UnknownNode(name.to_owned()));
        }
        match self.request(method, &format!("/api/v1/nodes/{name}{part}")) {
            Err(HttpError::Status(404, _)) => Err(Error::UnknownNode(name.to_owned())),
            result => Ok(result?),
        }
    }

    fn request(&self, method: &str, path: &str) -> Result<Vec<u8>, HttpError> {
        match self.http.request(method, path, self.token.as_deref(), None, &[]) {
            Err(HttpError::Status(401, said)) => {
                let state = if self.token.is_some() { "holds another" } else { "is not set" };
                let said = if said.is_empty() { "this needs the admin token" } else { &said };
                Err(HttpError::Status(401, format!("{said}, and {ADMIN_TOKEN} {state}")))
            }
            result => result,
        }
    }
}
