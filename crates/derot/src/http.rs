//! The one HTTP client. It is used only for a URL that the user gave, or a download that they asked for.
//!
//! Invariant: a proxy never sees a request's headers or body. Only HTTPS to another machine goes
//! through one, as an encrypted tunnel.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use ureq::Proxy;
use ureq::http::Uri;
use ureq::tls::{Certificate, RootCerts, TlsConfig, TlsProvider};

/// A client for `url` alone. It returns error statuses as responses. It follows no redirect, since
/// one could carry a key to another server, or from HTTPS to plain HTTP.
pub fn client(url: &Uri, timeout: Duration) -> ureq::Agent {
    #[expect(
        deprecated,
        reason = "ring has no post-quantum exchange, but builds with only a C compiler"
    )]
    let crypto = Arc::new(rustls::crypto::ring::default_provider());
    let tls = TlsConfig::builder()
        .provider(TlsProvider::Rustls)
        .root_certs(roots(url))
        .unversioned_rustls_crypto_provider(crypto);
    ureq::Agent::config_builder()
        .tls_config(tls.build())
        .proxy(Proxy::try_from_env().filter(|_| may_use_proxy(url)))
        .timeout_global(Some(timeout))
        .http_status_as_error(false)
        .max_redirects(0)
        .build()
        .into()
}

/// `None` unless it is an HTTP or HTTPS URL.
pub fn parse(url: &str) -> Option<Uri> {
    url.trim().parse::<Uri>().ok().filter(|url| matches!(url.scheme_str(), Some("http" | "https")))
}

/// Whether the URL certainly names this machine.
pub fn is_loopback(url: &Uri) -> bool {
    let host = host(url);
    // A connection to 0.0.0.0, which local servers print as their address, stays on this machine.
    let is_own = |address: IpAddr| address.is_loopback() || address.is_unspecified();
    host == "localhost" || host.parse().is_ok_and(|address: IpAddr| is_own(address.to_canonical()))
}

/// The system's certificate authorities, which include a company's own. Mozilla's serve where it has
/// none, as in a bare container.
fn roots(url: &Uri) -> RootCerts {
    let is_secure = url.scheme_str() == Some("https");
    let found = if is_secure { rustls_native_certs::load_native_certs().certs } else { Vec::new() };
    match found.is_empty() {
        true => RootCerts::WebPki,
        false => found.iter().map(|it| Certificate::from_der(it).to_owned()).into(),
    }
}

fn may_use_proxy(url: &Uri) -> bool {
    // These names are reserved for this machine too. They are not in `is_loopback` because some
    // resolvers look them up on the network.
    let is_reserved = host(url).trim_end_matches('.').rsplit('.').next() == Some("localhost");
    url.scheme_str() == Some("https") && !is_loopback(url) && !is_reserved
}

fn host(url: &Uri) -> String {
    url.host().unwrap_or_default().trim_matches(['[', ']']).to_ascii_lowercase()
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_https_to_another_machine_may_use_a_proxy() {
        let may = |url: &str| super::may_use_proxy(&super::parse(url).unwrap());
        for host in ["api.example", "10.0.0.7:8443", "localhost.example", "127.0.0.1.example"] {
            assert!(may(&format!("https://{host}")), "{host}");
            assert!(!may(&format!("http://{host}")), "{host}");
        }
        let own = "localhost LocalHost:8443 localhost. llm.localhost 127.0.0.1 127.8.0.2:1 \
            0.0.0.0 [::1] [::] [::ffff:127.0.0.1] me:secret@127.0.0.1";
        for host in own.split_whitespace() {
            assert!(!may(&format!("https://{host}")) && !may(&format!("http://{host}")), "{host}");
        }
    }
}
