//! The calls of the fleet API, made with the admin token.

use super::error::Error;
use super::log;
use pilotlight_protocol::fleet::{Fleet, Summary, is_node_name};
use pilotlight_protocol::report::Report;
use pilotlight_protocol::versioned::Versioned;
use pilotlight_system::http::{self, ADMIN_TOKEN, Http, HttpError};
use std::path::Path;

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

    pub fn summaries(&self) -> Result<Vec<Summary>, Error> {
        let body = self.request("GET", "/api/v1/summaries")?;
        let fleet: Fleet<Summary> = serde_json::from_slice(&body)?;
        Ok(fleet.nodes)
    }

    pub fn reports(&self) -> Result<Vec<Report>, Error> {
        let body = self.request("GET", "/api/v1/nodes")?;
        let fleet: Fleet<Report> = serde_json::from_slice(&body)?;
        Ok(fleet.nodes)
    }

    pub fn report(&self, name: &str) -> Result<Report, Error> {
        let body = self.request_node("GET", name)?;
        Ok(Report::from_json(&body)?)
    }

    /// The Report that a summary is of, or a stand-in if the node has sent none.
    pub fn report_behind(&self, node: &Summary) -> Result<Report, Error> {
        if node.reported_at.is_none() {
            return Ok(node.as_report());
        }
        self.report(&node.node)
    }

    pub fn forget(&self, name: &str) -> Result<(), Error> {
        self.request_node("DELETE", name)?;
        Ok(())
    }

    fn request_node(&self, method: &str, name: &str) -> Result<Vec<u8>, Error> {
        // A node that has only been seen goes by its address, which may have colons.
        if !is_node_name(&name.replace(':', "-")) {
            return Err(Error::UnknownNode(name.to_owned()));
        }
        match self.request(method, &format!("/api/v1/nodes/{name}")) {
            Err(HttpError::Status(404, _)) => Err(Error::UnknownNode(name.to_owned())),
            result => Ok(result?),
        }
    }

    fn request(&self, method: &str, path: &str) -> Result<Vec<u8>, HttpError> {
        match self.http.request(method, path, self.token.as_deref(), None, &[]) {
            Err(HttpError::Status(401, said)) => {
                let state = if self.token.is_some() { "holds another" } else { "is not set" };
                Err(HttpError::Status(401, format!("{said}, and {ADMIN_TOKEN} {state}")))
            }
            result => result,
        }
    }
}
