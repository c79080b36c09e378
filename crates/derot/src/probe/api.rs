//! One request to a model, in OpenAI's or Anthropic's dialect.
//!
//! Invariant: the key is in a header only, and is taken out of all that a server says.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};
use derot_text::env::Env;
use derot_text::{secrets, text};
use serde::Serialize;
use serde_json::{Value, json};
use ureq::http::{Response, Uri};

use crate::http;

const TOO_LONG: &str = "context length|context_length|context size|context window|prompt is too long|\
    input is too long|prompt too long|too many tokens|maximum number of tokens";

#[derive(Debug, Clone, Copy, PartialEq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Api {
    Openai,
    Anthropic,
}

#[derive(clap::Args)]
#[group(id = "server")]
pub struct Options {
    /// The server, such as http://localhost:8080 or https://api.anthropic.com
    #[arg(long)]
    url: String,
    /// The model's name, as the server knows it
    #[arg(long, value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub model: String,
    /// The server's dialect [default: anthropic if the URL has that word or ends in /messages, else openai]
    #[arg(long)]
    api: Option<Api>,
    /// The variable that holds the key [default: OPENAI_API_KEY or ANTHROPIC_API_KEY]
    #[arg(long, value_name = "NAME")]
    key_env: Option<String>,
    /// The most tokens in a reply, thinking included
    #[arg(long, value_name = "TOKENS", default_value_t = 1024, value_parser = clap::value_parser!(u32).range(1..))]
    pub max_reply: u32,
    /// How long to wait for one reply
    #[arg(long, value_name = "TIME", default_value = "10m")]
    timeout: derot_store::config::Span,
}

pub struct Client<'a> {
    pub options: &'a Options,
    pub api: Api,
    /// Without the user and query, which may be secret.
    pub address: String,
    /// The variable, and its value.
    key: Option<(&'a str, &'a str)>,
    url: String,
    agent: ureq::Agent,
    /// Newer models refuse a temperature, and OpenAI's the old name of the limit.
    refuses_temperature: AtomicBool,
    refuses_max_tokens: AtomicBool,
}

pub struct Reply {
    pub text: String,
    pub tokens: Option<u64>,
    /// It reached the limit on replies.
    pub is_cut: bool,
}

/// Why a request got no answer. None of these counts as a wrong answer.
pub enum Trouble {
    /// Worth another try, after the time that the server gave if it did.
    Passing(String, Option<Duration>),
    /// This request will not be answered.
    Request(String),
    TooLong(String),
    /// No request will be.
    Fatal(String),
}

impl<'a> Client<'a> {
    pub fn new(options: &'a Options, env: &'a Env) -> Result<Self> {
        let uri = http::parse(&options.url);
        let uri = uri.context("--url takes a URL, such as http://localhost:8080")?;
        let (host, path) = (uri.host().unwrap_or_default(), uri.path().trim_end_matches('/'));
        let is_anthropic =
            path.ends_with("/messages") || [host, path].concat().contains("anthropic");
        let api = options.api.unwrap_or(if is_anthropic { Api::Anthropic } else { Api::Openai });
        let (end, usual) = match api {
            Api::Openai => ("/chat/completions", "OPENAI_API_KEY"),
            Api::Anthropic => ("/messages", "ANTHROPIC_API_KEY"),
        };
        let lacks_version = path.is_empty() || api == Api::Anthropic && !path.ends_with("/v1");
        let path = match path.ends_with(end) {
            true => path.to_owned(),
            false => format!("{path}{}{end}", if lacks_version { "/v1" } else { "" }),
        };
        let scheme = uri.scheme_str().unwrap_or_default();
        let authority = uri.authority().map_or("", |it| it.as_str());
        let query = uri.query().map(|query| format!("?{query}")).unwrap_or_default();

        let variable = options.key_env.as_deref().unwrap_or(usual);
        let key = env.get(variable).map(str::trim).filter(|key| !key.is_empty());
        // The value is not repeated: it may be the key itself, given by mistake.
        ensure!(
            key.is_some() || options.key_env.is_none(),
            "the variable that --key-env names is not set"
        );
        let is_header = |key: &str| key.bytes().all(|byte| byte.is_ascii_graphic());
        ensure!(
            key.is_none_or(is_header),
            "{variable} has a space or another character that no key has"
        );
        let is_private = scheme == "https" || http::is_loopback(&uri);
        ensure!(options.timeout.0 > 0, "--timeout must be more than nothing");
        Ok(Self {
            options,
            api,
            address: format!("{scheme}://{}{path}", authority.rsplit('@').next().unwrap_or(host)),
            key: key.filter(|_| is_private || options.key_env.is_some()).map(|key| (variable, key)),
            url: format!("{scheme}://{authority}{path}{query}"),
            agent: http::client(&uri, Duration::from_millis(options.timeout.0.min(1 << 32) as u64)),
            refuses_temperature: AtomicBool::new(false),
            refuses_max_tokens: AtomicBool::new(false),
        })
    }

    pub fn key_variable(&self) -> Option<&str> {
        self.key.map(|(variable, _)| variable)
    }

    pub fn ask(&self, messages: &[String]) -> Result<Reply, Trouble> {
        let roles = ["user", "assistant"].into_iter().cycle();
        let turns = roles.zip(messages).map(|(role, text)| json!({"role": role, "content": text}));
        let mut body = json!({"model": self.options.model, "messages": turns.collect::<Vec<_>>()});
        let [is_warm, is_renamed] =
            [&self.refuses_temperature, &self.refuses_max_tokens].map(|it| it.load(Relaxed));
        body[if is_renamed { "max_completion_tokens" } else { "max_tokens" }] =
            self.options.max_reply.into();
        if !is_warm {
            body["temperature"] = 0.into();
        }
        let mut post = self.agent.post(&self.url).content_type("application/json");
        if self.api == Api::Anthropic {
            post = post.header("anthropic-version", "2023-06-01");
        }
        post = match (self.key, self.api) {
            (Some((_, key)), Api::Openai) => post.header("authorization", format!("Bearer {key}")),
            (Some((_, key)), Api::Anthropic) => post.header("x-api-key", key),
            (None, _) => post,
        };
        let lost = |error: ureq::Error| Trouble::Passing(self.quote(&error.to_string()), None);
        let mut response = post.send(body.to_string()).map_err(lost)?;
        let bytes = response.body_mut().read_to_vec().map_err(lost)?;
        let (status, said) = (response.status(), text::decode(&bytes));
        let document: Value = serde_json::from_str(&said).unwrap_or_default();
        let message = document["error"]["message"].as_str().unwrap_or(&said);
        let (cause, lower) = (format!("{status}: {}", self.quote(message)), said.to_lowercase());
        let adapted = |flag: &AtomicBool| {
            flag.store(true, Relaxed);
            self.ask(messages)
        };
        match status.as_u16() {
            200..300 => self
                .read(&document)
                .unwrap_or(Err(Trouble::Passing(format!("no reply in {cause}"), None))),
            400 if !is_renamed
                && self.api == Api::Openai
                && lower.contains("'max_completion_tokens'") =>
            {
                adapted(&self.refuses_max_tokens)
            }
            400 if !is_warm && lower.contains("temperature") => adapted(&self.refuses_temperature),
            413 => Err(Trouble::TooLong(cause)),
            400 | 422 | 500 if TOO_LONG.split('|').any(|it| lower.contains(it)) => {
                Err(Trouble::TooLong(cause))
            }
            400 | 422 => Err(Trouble::Request(cause)),
            408 | 409 | 429 | 500.. => Err(Trouble::Passing(cause, retry_after(&response))),
            _ => Err(Trouble::Fatal(cause)),
        }
    }

    /// `None` if it is no reply at all.
    fn read(&self, document: &Value) -> Option<Result<Reply, Trouble>> {
        let (content, stop, counts): (_, _, &[&str]) = match self.api {
            Api::Openai => {
                let choice = &document["choices"][0];
                (&choice.get("message")?["content"], &choice["finish_reason"], &["prompt_tokens"])
            }
            Api::Anthropic => {
                let counts =
                    &["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"];
                (document.get("content")?, &document["stop_reason"], counts)
            }
        };
        let blocks = content.as_array().into_iter().flatten().filter_map(|it| it["text"].as_str());
        let whole: String = content.as_str().into_iter().chain(blocks).collect();
        let text =
            whole.rsplit("</think>").next().and_then(|it| it.split("<think>").next())?.trim();
        let counts = counts.iter().filter_map(|key| document["usage"][key].as_u64());
        let tokens = Some(counts.fold(0, u64::saturating_add)).filter(|tokens| *tokens > 0);
        let stop = stop.as_str().unwrap_or_default();
        let is_cut = matches!(stop, "length" | "max_tokens");
        let is_whole = matches!(stop, "stop" | "end_turn")
            || !text.is_empty() && !matches!(stop, "error" | "abort");
        Some(match stop {
            "content_filter" | "refusal" => {
                Err(Trouble::Request("the provider's filter stopped the reply".to_owned()))
            }
            "model_context_window_exceeded" => {
                Err(Trouble::TooLong("the model's window is full".to_owned()))
            }
            _ if !(is_cut || is_whole) || !document["error"].is_null() => return None,
            _ => Ok(Reply { text: text.to_owned(), tokens, is_cut }),
        })
    }

    fn quote(&self, said: &str) -> String {
        let uri = self.url.parse::<Uri>().unwrap_or_default();
        let user = uri.authority().and_then(|it| it.as_str().rsplit_once('@')).map(|it| it.0);
        let hidden = [self.key.map(|(_, key)| key), uri.query().filter(|it| !it.is_empty()), user];
        let hide = |said: String, it: &str| said.replace(it, secrets::MASK);
        text::excerpt(&hidden.into_iter().flatten().fold(said.to_owned(), hide), 200)
    }
}

impl Reply {
    /// Whether the reply ends by repeating itself. A reply that is cut off while looping counts as
    /// wrong, but one that is cut off while still thinking does not.
    pub fn loops(&self) -> bool {
        let end = text::tail(&self.text, 40);
        !end.is_empty() && self.text.matches(end).count() >= 3
    }
}

/// In seconds, or as a date.
fn retry_after<T>(response: &Response<T>) -> Option<Duration> {
    let value = response.headers().get("retry-after")?.to_str().ok()?.trim();
    let until = || {
        Some(
            httpdate::parse_http_date(value)
                .ok()?
                .duration_since(SystemTime::now())
                .unwrap_or_default(),
        )
    };
    value.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).or_else(until)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_is_completed_and_a_key_does_not_cross_a_network_in_the_clear() {
        let env: Env = [("OPENAI_API_KEY", "a"), ("ANTHROPIC_API_KEY", "b")].into_iter().collect();
        for (url, address, key) in [
            ("http://localhost:1", "http://localhost:1/v1/chat/completions", Some("a")),
            ("http://[::1]/api/v1/", "http://[::1]/api/v1/chat/completions", Some("a")),
            ("http://gpu.example/v1", "http://gpu.example/v1/chat/completions", None),
            (
                "https://u:p@a.example/x/chat/completions?k=v",
                "https://a.example/x/chat/completions",
                Some("a"),
            ),
            ("https://a.example/anthropic", "https://a.example/anthropic/v1/messages", Some("b")),
            ("https://a.example/v1/messages", "https://a.example/v1/messages", Some("b")),
        ] {
            let (model, timeout) = ("m".into(), "1s".parse().unwrap());
            let options =
                Options { url: url.into(), model, api: None, key_env: None, max_reply: 1, timeout };
            let client = Client::new(&options, &env).unwrap();
            assert_eq!((client.address.as_str(), client.key.map(|it| it.1)), (address, key));
        }
    }

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        let wait = |value: &str| {
            retry_after(&Response::builder().header("Retry-After", value).body(()).unwrap())
        };
        assert_eq!(wait("1.5"), Some(Duration::from_millis(1_500)));
        assert_eq!(wait("Sun, 06 Nov 1994 08:49:37 GMT"), Some(Duration::ZERO));
        assert!(wait("Fri, 01 Jan 2100 00:00:00 GMT") > Some(Duration::from_secs(1_000)));
        assert_eq!((wait("-1"), wait("soon")), (None, None));
    }
}
