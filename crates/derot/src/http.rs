//! The one HTTP client. It is used only for a URL that the user gave.

use std::sync::Arc;
use std::time::Duration;

use ureq::tls::{TlsConfig, TlsProvider};

/// It returns error statuses as responses, and follows no redirect, which could carry a key elsewhere.
pub fn client(timeout: Duration) -> ureq::Agent {
    #[expect(
        deprecated,
        reason = "ring has no post-quantum exchange, but builds with only a C compiler"
    )]
    let crypto = Arc::new(rustls::crypto::ring::default_provider());
    let tls = TlsConfig::builder()
        .provider(TlsProvider::Rustls)
        .unversioned_rustls_crypto_provider(crypto);
    let config =
        ureq::Agent::config_builder().tls_config(tls.build()).timeout_global(Some(timeout));
    config.http_status_as_error(false).max_redirects(0).build().into()
}
