//! A scripted HTTP server on the loopback.

use std::sync::Arc;

use serde_json::Value;
use tiny_http::{Header, Response};

pub struct Server {
    pub url: String,
    inner: Arc<tiny_http::Server>,
}

pub struct Request {
    pub path: String,
    pub body: Value,
    headers: Vec<Header>,
}

impl Server {
    /// A status of 429 comes with `Retry-After: 1`.
    pub fn new(mut answer: impl FnMut(&Request) -> (u16, Value) + Send + 'static) -> Self {
        let inner = Arc::new(tiny_http::Server::http("127.0.0.1:0").unwrap());
        let server = Self { url: format!("http://{}", inner.server_addr()), inner: inner.clone() };
        std::thread::spawn(move || {
            for mut call in inner.incoming_requests() {
                let body = serde_json::from_reader(call.as_reader()).unwrap_or_default();
                let (status, body) = answer(&Request {
                    path: call.url().to_owned(),
                    body,
                    headers: call.headers().to_vec(),
                });
                let mut response = Response::from_string(body.to_string()).with_status_code(status);
                if status == 429 {
                    response.add_header(Header::from_bytes("Retry-After", "1").unwrap());
                }
                call.respond(response).ok();
            }
        });
        server
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.inner.unblock();
    }
}

impl Request {
    pub fn header(&self, name: &'static str) -> &str {
        self.headers.iter().find(|it| it.field.equiv(name)).map_or("", |it| it.value.as_str())
    }
}
