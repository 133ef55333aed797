//! Accepts connections, within the limits, until it is told to stop.

use crate::app::App;
use crate::routes::{self, Peer};
use crate::{Error, Options, limits, log};
use axum::Router;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::{GracefulShutdown, Watcher};
use hyper_util::service::TowerToHyperService;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpSocket};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::Semaphore;
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;

/// How long requests in progress get after SIGTERM.
const DRAIN_TIME: Duration = Duration::from_secs(10);

pub fn serve(options: Options) -> Result<(), Error> {
    tokio::runtime::Runtime::new()
        .map_err(|error| Error::Io("start".to_owned(), error))?
        .block_on(run(options))
}

async fn run(options: Options) -> Result<(), Error> {
    let tls = options
        .tls_cert
        .as_deref()
        .zip(options.tls_key.as_deref())
        .map(|(chain, key)| tls(chain, key))
        .transpose()?;
    let app = Arc::new(App::new(options).await?);
    let cannot_listen = |error| Error::Io(format!("listen on {}", app.options.listen), error);
    let listener = listen(app.options.listen).map_err(cannot_listen)?;
    let [terminate, interrupt] = [SignalKind::terminate(), SignalKind::interrupt()].map(signal);
    let (mut terminate, mut interrupt) =
        (terminate.map_err(cannot_listen)?, interrupt.map_err(cannot_listen)?);
    let scheme = if tls.is_some() { "https" } else { "http" };
    log::event(
        "listening",
        format_args!("{scheme}://{}", listener.local_addr().map_err(cannot_listen)?),
    );
    #[cfg(target_os = "linux")]
    let _ = libsystemd::daemon::notify(false, &[libsystemd::daemon::NotifyState::Ready]);

    let (router, graceful, places) = (
        routes::router(app.clone()),
        GracefulShutdown::new(),
        Arc::new(Semaphore::new(limits::CONNECTIONS)),
    );
    loop {
        let next = async { (places.clone().acquire_owned().await, listener.accept().await) };
        let (place, (stream, peer)) = tokio::select! {
            _ = terminate.recv() => break,
            _ = interrupt.recv() => break,
            (place, accepted) = next => match accepted {
                Ok(accepted) => (place, accepted),
                Err(error) => {
                    log::event("accept_failed", error);
                    tokio::time::sleep(Duration::from_millis(100)).await;
                    continue;
                }
            },
        };
        let _ = stream.set_nodelay(true);
        let (router, watcher, tls, peer) =
            (router.clone(), graceful.watcher(), tls.clone(), Peer(peer.ip()));
        tokio::spawn(async move {
            match tls {
                None => converse(stream, peer, router, watcher).await,
                Some(tls) => {
                    if let Ok(Ok(stream)) = timeout(limits::HEADER_TIME, tls.accept(stream)).await {
                        Box::pin(converse(stream, peer, router, watcher)).await;
                    }
                }
            }
            drop(place);
        });
    }
    drop(listener);
    let _ = timeout(DRAIN_TIME, graceful.shutdown()).await;
    if let Some(store) = &app.store {
        let _ = timeout(DRAIN_TIME, store.close()).await;
    }
    log::event("stopped", "cleanly");
    Ok(())
}

/// With a backlog for a rack that powers on at once.
fn listen(address: SocketAddr) -> std::io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(4096)
}

/// A connection that breaks or stalls is the client's concern, so it is not logged.
async fn converse(
    stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
    peer: Peer,
    router: Router,
    watcher: Watcher,
) {
    let router = TowerToHyperService::new(router);
    let service = service_fn(move |mut request: hyper::Request<hyper::body::Incoming>| {
        request.extensions_mut().insert(peer);
        router.call(request)
    });
    let mut builder = http1::Builder::new();
    builder
        .timer(TokioTimer::new())
        .header_read_timeout(limits::HEADER_TIME)
        .max_buf_size(limits::HEADER_BYTES);
    let _ = timeout(
        limits::CONNECTION_TIME,
        watcher.watch(builder.serve_connection(TokioIo::new(stream), service)),
    )
    .await;
}

fn tls(chain: &Path, key: &Path) -> Result<TlsAcceptor, Error> {
    let unreadable = |path: &Path, what: &str| {
        Error::Refused(format!("{} cannot be read, or holds no {what} in PEM", path.display()))
    };
    let certificates = CertificateDer::pem_file_iter(chain)
        .and_then(Iterator::collect)
        .map_err(|_| unreadable(chain, "certificate"))?;
    let refuse = |error| {
        Error::Refused(format!(
            "cannot serve TLS with {} and {}: {error}",
            chain.display(),
            key.display()
        ))
    };
    let key = PrivateKeyDer::from_pem_file(key).map_err(|_| unreadable(key, "private key"))?;
    let builder =
        rustls::ServerConfig::builder_with_provider(pilotlight_system::http::cryptography());
    let config = builder
        .with_safe_default_protocol_versions()
        .and_then(|builder| builder.with_no_client_auth().with_single_cert(certificates, key));
    Ok(Arc::new(config.map_err(refuse)?).into())
}
