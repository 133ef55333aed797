//! Accepts connections, within the limits, until it is told to stop.

use crate::app::App;
use crate::routes::{self, Peer};
use crate::tls::Certificate;
use crate::{Error, Options, limits, log, upkeep};
use axum::Router;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::{GracefulShutdown, Watcher};
use hyper_util::service::TowerToHyperService;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::Semaphore;
use tokio::time::timeout;
use tracing::{error, info};

/// How long requests in progress get after SIGTERM.
const DRAIN_TIME: Duration = Duration::from_secs(10);

pub fn serve(options: Options) -> Result<(), Error> {
    log::start(options.log_format);
    let runtime = tokio::runtime::Runtime::new().map_err(cannot_start)?;
    let result = runtime.block_on(run(options));
    // A webhook that is slow to answer must not hold up the end. It is called again after the next start.
    runtime.shutdown_background();
    result
}

fn cannot_start(error: std::io::Error) -> Error {
    Error::Io("start".to_owned(), error)
}

async fn run(options: Options) -> Result<(), Error> {
    let mut hangup = signal(SignalKind::hangup()).map_err(cannot_start)?;
    let mut certificate = match (&options.tls_cert, &options.tls_key) {
        (Some(chain), Some(key)) => Some(Certificate::open(chain, key)?),
        _ => None,
    };
    let app = Arc::new(App::new(options).await?);
    let listener = listen(app.options.listen)?;
    let boot_listener = app.options.boot_listen.map(listen).transpose()?;
    upkeep::start(&app).await;
    let mut terminate = signal(SignalKind::terminate()).map_err(cannot_start)?;
    let mut interrupt = signal(SignalKind::interrupt()).map_err(cannot_start)?;
    let scheme = if certificate.is_some() { "https" } else { "http" };
    if let Some(listener) = &boot_listener {
        info!(event = "boot_port", "http://{}", listener.local_addr().map_err(cannot_start)?);
    }
    info!(event = "listening", "{scheme}://{}", listener.local_addr().map_err(cannot_start)?);
    #[cfg(target_os = "linux")]
    let _ = libsystemd::daemon::notify(false, &[libsystemd::daemon::NotifyState::Ready]);

    let (router, boot_router) = (routes::router(app.clone()), routes::boot_router(app.clone()));
    let graceful = GracefulShutdown::new();
    let permits = Arc::new(Semaphore::new(limits::CONNECTIONS));
    loop {
        let next = async {
            (permits.clone().acquire_owned().await, accept(&listener, boot_listener.as_ref()).await)
        };
        let (permit, (stream, peer)) = tokio::select! {
            _ = terminate.recv() => break,
            _ = interrupt.recv() => break,
            _ = hangup.recv() => {
                if let Some(certificate) = &mut certificate {
                    certificate.reload();
                }
                continue;
            }
            (permit, accepted) = next => match accepted {
                Ok(accepted) => (permit, accepted),
                Err(error) => {
                    error!(event = "accept_failed", "{error}");
                    tokio::time::sleep(Duration::from_millis(100)).await;
                    continue;
                }
            },
        };
        let _ = stream.set_nodelay(true);
        let tls = certificate.as_mut().filter(|_| !peer.is_at_boot_port).map(Certificate::acceptor);
        let router = if peer.is_at_boot_port { boot_router.clone() } else { router.clone() };
        let watcher = graceful.watcher();
        tokio::spawn(async move {
            match tls {
                None => serve_connection(stream, peer, router, watcher).await,
                Some(tls) => {
                    if let Ok(Ok(stream)) = timeout(limits::HEADER_TIME, tls.accept(stream)).await {
                        Box::pin(serve_connection(stream, peer, router, watcher)).await;
                    }
                }
            }
            drop(permit);
        });
    }
    drop((listener, boot_listener));
    let _ = timeout(DRAIN_TIME, graceful.shutdown()).await;
    if let Some(store) = &app.store {
        let _ = timeout(DRAIN_TIME, store.close()).await;
    }
    info!(event = "stopped", "cleanly");
    Ok(())
}

/// With a backlog for a rack that powers on at once.
fn listen(address: SocketAddr) -> Result<TcpListener, Error> {
    let listen = || {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_reuseaddr(true)?;
        socket.bind(address)?;
        socket.listen(4096)
    };
    listen().map_err(|error| Error::Io(format!("listen on {address}"), error))
}

async fn accept(
    main: &TcpListener,
    for_boots: Option<&TcpListener>,
) -> std::io::Result<(TcpStream, Peer)> {
    let at_boot_port = async { Some(for_boots?.accept().await) };
    let (accepted, is_at_boot_port) = tokio::select! {
        accepted = main.accept() => (accepted, false),
        Some(accepted) = at_boot_port => (accepted, true),
    };
    let (stream, peer) = accepted?;
    Ok((stream, Peer { address: peer.ip(), is_at_boot_port }))
}

/// A connection that breaks or stalls is the client's concern, so it is not logged.
async fn serve_connection(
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
