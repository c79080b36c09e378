//! What `probe` and `export --otlp` let a proxy see. Every listener here is on the loopback.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use crate::sandbox::{Sandbox, has, lacks};

const KEY: &str = "made-up-key-of-no-known-shape";
const REFUSAL: &str = "401 Unauthorized";
const VARIABLES: [&str; 6] =
    ["HTTP_PROXY", "http_proxy", "HTTPS_PROXY", "https_proxy", "ALL_PROXY", "all_proxy"];

/// Keeps the head of each request, and gives them all one answer.
struct Listener {
    port: u16,
    heads: Arc<Mutex<String>>,
}

impl Listener {
    /// `answer` is a status, with any headers after it.
    fn new(answer: &str) -> Self {
        let socket = TcpListener::bind("127.0.0.1:0").unwrap();
        let listener = Self { port: socket.local_addr().unwrap().port(), heads: Arc::default() };
        let heads = listener.heads.clone();
        let answer = format!("HTTP/1.1 {answer}\r\nContent-Length: 0\r\nConnection: close\r\n\r\n");
        std::thread::spawn(move || {
            for mut stream in socket.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
                *heads.lock().unwrap() += &(head.join("\n") + "\n");
                stream.write_all(answer.as_bytes()).ok();
                // Closing with the body unread would reset the connection.
                std::io::copy(&mut stream, &mut std::io::sink()).ok();
            }
        });
        listener
    }

    fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    fn take(&self) -> String {
        std::mem::take(&mut self.heads.lock().unwrap())
    }
}

fn behind(proxy: &Listener, variable: &'static str) -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.vars.extend([
        (variable, proxy.url()),
        ("OPENAI_API_KEY", KEY.to_owned()),
        ("OTEL_EXPORTER_OTLP_HEADERS", format!("x-key={KEY}")),
    ]);
    sandbox
}

fn commands(url: &str) -> [Vec<&str>; 2] {
    let probe = ["probe", "--model", "m", "--lengths", "1k", "--trials", "1", "--yes", "--url"];
    [[&probe[..], &[url]].concat(), vec!["export", "--otlp", url]]
}

#[test]
fn a_server_on_this_machine_gets_the_key_and_the_proxy_gets_nothing() {
    let (proxy, server) = (Listener::new(REFUSAL), Listener::new(REFUSAL));
    for variable in VARIABLES {
        let sandbox = behind(&proxy, variable);
        for url in [server.url(), format!("http://localhost:{}", server.port)] {
            for command in commands(&url) {
                has(&sandbox.run(&command).err, &["401"]);
                has(&server.take(), &[KEY]);
                assert_eq!(proxy.take(), "", "{variable} {command:?}");
            }
        }
    }
}

#[test]
fn a_redirect_is_an_error_and_carries_the_key_nowhere() {
    let (proxy, elsewhere) = (Listener::new(REFUSAL), Listener::new(REFUSAL));
    for status in ["302 Found", "307 Temporary Redirect"] {
        let server = Listener::new(&format!("{status}\r\nLocation: {}/v1", elsewhere.url()));
        for command in commands(&server.url()) {
            has(&behind(&proxy, "ALL_PROXY").run(&command).err, &[status]);
            assert_eq!(proxy.take() + &elsewhere.take(), "", "{command:?}");
        }
    }
}

#[test]
fn https_asks_the_proxy_for_a_tunnel_and_tells_it_only_the_host() {
    let proxy = Listener::new("403 Forbidden");
    // The proxy refuses the tunnel, so nothing ever looks this name up.
    let url = "https://me:made-up-password@collector.invalid";
    behind(&proxy, "HTTPS_PROXY").run(&["export", "--otlp", url]).refused();
    let seen = proxy.take();
    has(&seen, &["CONNECT collector.invalid:443 "]);
    lacks(&seen, &[KEY, "made-up-password", "uthorization"]);
}
