//! The server's log: one event a line, on stderr. Each has an `event` field that names its kind.

use crate::LogFormat;
use crate::limits::Counter;
use pilotlight_protocol::terminal::printable_line;
use std::fmt;
use tracing::field::{Field, Visit};
use tracing::{Event, Metadata, Subscriber};
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::registry::LookupSpan;

pub fn start(format: LogFormat) {
    // Where stderr is closed, the server goes on without a log.
    let lines =
        tracing_subscriber::fmt::layer().with_writer(std::io::stderr).log_internal_errors(false);
    let lines = match format {
        LogFormat::Text => lines.event_format(AsText).boxed(),
        LogFormat::Json => {
            let json = lines.json().flatten_event(true).with_target(false);
            json.with_current_span(false).with_span_list(false).boxed()
        }
    };
    let subscriber = tracing_subscriber::registry().with(lines).with(EventFilter::default());
    let _ = tracing::subscriber::set_global_default(subscriber);
}

/// Lets our own events through. One that every request would repeat is written once in ten seconds.
#[derive(Default)]
struct EventFilter(Counter<String>);

impl<S: Subscriber> Layer<S> for EventFilter {
    fn enabled(&self, metadata: &Metadata<'_>, _: Context<'_, S>) -> bool {
        metadata.target().starts_with("pilotlight")
    }

    fn event_enabled(&self, event: &Event<'_>, _: Context<'_, S>) -> bool {
        self.0.add(Line::of(event).to_string()) == 1
    }
}

struct AsText;

impl<S, N> FormatEvent<S, N> for AsText
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    N: for<'a> FormatFields<'a> + 'static,
{
    fn format_event(
        &self,
        _: &FmtContext<'_, S, N>,
        mut writer: Writer<'_>,
        event: &Event<'_>,
    ) -> fmt::Result {
        writeln!(writer, "{}", Line::of(event))
    }
}

/// The message says all that the other fields do, so text leaves them out.
#[derive(Default)]
struct Line {
    event: String,
    message: String,
}

impl Line {
    fn of(event: &Event<'_>) -> Self {
        let mut line = Self::default();
        event.record(&mut line);
        line
    }
}

impl Visit for Line {
    fn record_str(&mut self, field: &Field, value: &str) {
        if field.name() == "event" {
            value.clone_into(&mut self.event);
        }
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        if field.name() == "message" {
            self.message = format!("{value:?}");
        }
    }
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "pilotlight: {}: {}", self.event, printable_line(&self.message))
    }
}
