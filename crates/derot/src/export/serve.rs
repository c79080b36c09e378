//! Answers Prometheus's scrapes, and nothing else.

use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result};
use derot_app::terminal;

/// So that a client that says nothing does not hold up the others.
const THREADS: usize = 4;
const PATIENCE: Duration = Duration::from_secs(5);

pub fn forever(address: SocketAddr, metrics: impl Fn() -> Result<String> + Send) -> Result<()> {
    let listener =
        TcpListener::bind(address).with_context(|| format!("cannot listen on {address}"))?;
    if !address.ip().is_loopback() {
        terminal::warn("anyone who can reach this address can read the names of your projects");
    }
    terminal::note(&format!("serving http://{}/metrics", listener.local_addr()?));
    let metrics = Mutex::new(metrics);
    let one_at_a_time = || metrics.lock().unwrap_or_else(PoisonError::into_inner)();
    let serve =
        || listener.incoming().flatten().for_each(|client| _ = answer(client, one_at_a_time));
    std::thread::scope(|scope| {
        let spawn = |_| {
            std::thread::Builder::new().stack_size(8 << 20).spawn_scoped(scope, serve).map(drop)
        };
        (0..THREADS).try_for_each(spawn).context("cannot start a thread")
    })
}

fn answer(mut client: TcpStream, metrics: impl Fn() -> Result<String>) -> io::Result<()> {
    client.set_read_timeout(Some(PATIENCE))?;
    client.set_write_timeout(Some(PATIENCE))?;
    let (mut bytes, mut size) = ([0; 8 << 10], 0);
    let (status, body, is_head) = loop {
        let read = client.read(&mut bytes[size..])?;
        size += read;
        let mut headers = [httparse::EMPTY_HEADER; 64];
        let mut request = httparse::Request::new(&mut headers);
        let parsed = request.parse(&bytes[..size]);
        let path = request.path.and_then(|path| path.split('?').next());
        let (status, body) = match (parsed, request.method, path) {
            (Ok(httparse::Status::Partial), ..) if read > 0 => continue,
            (Ok(httparse::Status::Partial) | Err(_), ..) => {
                ("400 Bad Request", "not HTTP\n".to_owned())
            }
            (_, Some("GET" | "HEAD"), Some("/metrics")) => match metrics() {
                Ok(text) => ("200 OK", text),
                Err(error) => {
                    ("500 Internal Server Error", terminal::safe(&format!("{error:#}\n")))
                }
            },
            _ => ("404 Not Found", "derot serves GET /metrics\n".to_owned()),
        };
        break (status, body, request.method == Some("HEAD"));
    };
    let head = format!(
        "HTTP/1.1 {status}\r\nContent-Type: text/plain; version=0.0.4; charset=utf-8\r\n\
         Content-Length: {}\r\nConnection: close\r\n\r\n",
        body.len()
    );
    client.write_all((head + if is_head { "" } else { &body }).as_bytes())
}
