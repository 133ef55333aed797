//! The whole fleet, or a part of it. All of this needs the admin token.

use super::caller::Caller;
use super::{Refusal, Shared};
use crate::app::App;
use crate::store::{Cause, Filter, Order, Overview, Store};
use axum::Json;
use axum::body::Body;
use axum::extract::{Query, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use futures_util::StreamExt;
use futures_util::future::BoxFuture;
use futures_util::stream::{self, try_unfold};
use pilotlight_protocol::fleet::{Fleet, History, Summary};
use pilotlight_protocol::report::{Report, Verdict};
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use utoipa::IntoParams;

const PAGE_NODES: u32 = 2000;
const SEARCH_WORDS: usize = 8;

/// An empty value is no value, so that a form can be sent as it is.
#[derive(Default, Deserialize, IntoParams)]
#[serde(default)]
#[into_params(parameter_in = Query)]
pub struct Selection {
    /// Answer with one page of at most this many nodes, up to 2,000. Without it, all are streamed.
    limit: String,
    /// The `next` of the page before.
    after: String,
    /// How many nodes to pass over.
    offset: String,
    /// `name`, or with `limit` also `urgency`.
    order: String,
    verdict: String,
    /// Up to 8 words, each of which has to be in a node's name, addresses, ids or problems.
    q: String,
    /// As the overview gives it.
    cause: String,
    revision: String,
    /// Names, with commas between them. A node's domain is not compared.
    names: String,
    /// A name with `*` and `?`.
    pattern: String,
}

impl Selection {
    fn filter(&self) -> Result<Filter, Refusal> {
        let bad = |reason| Refusal(StatusCode::BAD_REQUEST, reason);
        let given = |text: &str| (!text.is_empty()).then(|| text.to_owned());
        let number = |text: &str, default: u32| match text {
            "" => Ok(default),
            _ => text.parse().map_err(|_| bad("`limit` and `offset` are whole numbers")),
        };
        let verdict =
            Verdict::BY_URGENCY.into_iter().find(|known| known.to_string() == self.verdict);
        if verdict.is_none() && !self.verdict.is_empty() {
            return Err(bad(
                "the verdicts are failed, timed_out, silent, degraded, running, succeeded",
            ));
        }
        let order = match self.order.as_str() {
            "" | "name" => Order::Name,
            "urgency" if !self.limit.is_empty() && self.after.is_empty() => Order::Urgency,
            _ => {
                return Err(bad(
                    "`order` is `name`, or `urgency` with `limit` and without `after`",
                ));
            }
        };
        let words: Vec<String> = self.q.split_whitespace().map(str::to_owned).collect();
        if words.len() > SEARCH_WORDS {
            return Err(bad("a search has at most 8 words"));
        }
        Ok(Filter {
            verdict,
            cause: given(&self.cause),
            revision: given(&self.revision),
            words,
            names: self.names.split(',').filter_map(given).collect(),
            pattern: given(&self.pattern),
            order,
            after: given(&self.after),
            offset: number(&self.offset, 0)?,
            limit: number(&self.limit, PAGE_NODES)?.min(PAGE_NODES),
            wants_total: !self.limit.is_empty() && self.after.is_empty(),
        })
    }
}

/// A line about each node
#[utoipa::path(
    get,
    path = "/api/v1/summaries",
    params(Selection),
    security(("admin" = [])),
    responses(
        (status = 200, description = "By name", body = Fleet<Summary>),
        (status = 401, description = "No valid admin token"),
    ),
)]
pub async fn summaries(
    State(app): Shared,
    caller: Caller,
    Query(selection): Query<Selection>,
) -> Result<Response, Refusal> {
    list(app, &caller, &selection, |store, filter| Box::pin(store.summaries(filter))).await
}

/// Each node's Report
#[utoipa::path(
    get,
    path = "/api/v1/nodes",
    params(Selection),
    security(("admin" = [])),
    responses(
        (status = 200, description = "By name. A page also ends at 2 MiB", body = Fleet<Report>),
        (status = 401, description = "No valid admin token"),
    ),
)]
pub async fn reports(
    State(app): Shared,
    caller: Caller,
    Query(selection): Query<Selection>,
) -> Result<Response, Refusal> {
    list(app, &caller, &selection, |store, filter| Box::pin(store.reports(filter))).await
}

type ReadPage<T> = for<'a> fn(&'a Store, &'a Filter) -> BoxFuture<'a, Result<Fleet<T>, Cause>>;

/// Without `limit`, page after page goes into one answer, so that memory does not grow with the fleet.
/// If the database fails on the way, the connection is cut, and no client takes a part for the whole.
async fn list<T: Serialize + Send + 'static>(
    app: Arc<App>,
    caller: &Caller,
    selection: &Selection,
    read_page: ReadPage<T>,
) -> Result<Response, Refusal> {
    let store = caller.fleet_for_admin(&app).await?;
    let filter = selection.filter()?;
    let mut first = read_page(store, &filter).await?;
    if !selection.limit.is_empty() {
        first.warning = app.inventory.error();
    }
    if !selection.limit.is_empty() || first.next.is_none() {
        return Ok(Json(first).into_response());
    }
    let start = json_chunk("{\"nodes\":[", &first);
    let rest = try_unfold(first.next, move |after| {
        let (app, filter) = (app.clone(), Filter { after, offset: 0, ..filter.clone() });
        async move {
            let Some(store) = app.store.as_ref().filter(|_| filter.after.is_some()) else {
                return Ok(None);
            };
            let page = read_page(store, &filter).await?;
            Ok(Some((json_chunk(if page.nodes.is_empty() { "" } else { "," }, &page)?, page.next)))
        }
    });
    let body = Body::from_stream(stream::iter([start]).chain(rest));
    Ok(([(header::CONTENT_TYPE, "application/json")], body).into_response())
}

/// One page's part of the streamed answer. The last page also closes the list and the object.
fn json_chunk<T: Serialize>(start: &str, page: &Fleet<T>) -> Result<Vec<u8>, Refusal> {
    let mut json = start.as_bytes().to_vec();
    for (index, node) in page.nodes.iter().enumerate() {
        if index > 0 {
            json.push(b',');
        }
        serde_json::to_writer(&mut json, node).map_err(|_| Cause::Other)?;
    }
    if page.next.is_none() {
        json.extend(b"]}");
    }
    Ok(json)
}

/// The fleet counted by verdict, by cause and by revision
#[utoipa::path(
    get,
    path = "/api/v1/overview",
    security(("admin" = [])),
    responses(
        (status = 200, description = "The counts", body = Overview),
        (status = 401, description = "No valid admin token"),
    ),
)]
pub async fn overview(State(app): Shared, caller: Caller) -> Result<Json<Overview>, Refusal> {
    Ok(Json(caller.fleet_for_admin(&app).await?.overview().await?))
}

/// The fleet's last 100 verdicts
#[utoipa::path(
    get,
    path = "/api/v1/history",
    security(("admin" = [])),
    responses(
        (status = 200, description = "Newest first", body = History),
        (status = 401, description = "No valid admin token"),
    ),
)]
pub async fn fleet_history(State(app): Shared, caller: Caller) -> Result<Json<History>, Refusal> {
    Ok(Json(caller.store_for_admin(&app)?.history(None).await?))
}
