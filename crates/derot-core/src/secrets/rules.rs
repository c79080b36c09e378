//! Secrets that have a shape of their own, or that stand in a known place.
//!
//! An example is `[before, the secret's start, its rest, after]`, in pieces so that no scanner takes
//! this file for a leak. `~N` stands for N random letters and digits, `^N` for capitals and digits,
//! and `#N` for hex digits.

use std::ops::Range;
use std::sync::OnceLock;

use regex::bytes::{Regex, RegexBuilder};

use super::value;

pub struct Rule {
    /// One of these is in any text that the pattern matches.
    pub hints: &'static [&'static str],
    pattern: &'static str,
    shape: Shape,
    #[cfg_attr(not(test), expect(dead_code, reason = "documents the rule, and is tested"))]
    pub example: [&'static str; 4],
}

enum Shape {
    /// The whole match is the secret, and starts with a hint in its exact case.
    Token,
    /// The group that took part is the secret, if the function agrees.
    Placed(fn(&str) -> bool),
    /// The group is a list such as `a=1; b=2`, in which any value may be a secret.
    Pairs,
}

#[rustfmt::skip]
pub const RULES: &[Rule] = &[
    // Anthropic, OpenAI, OpenRouter, DeepSeek and their imitators
    token(&["sk-"], r"sk-[\w-]{20,}", "sk-", "ant-api03-~40_~50"),
    // GitHub
    token(&["ghp_", "gho_", "ghu_", "ghs_", "ghr_"], r"gh[pousr]_\w{20,}", "ghp", "_~36"),
    token(&["github_pat_"], r"github_pat_\w{30,}", "github", "_pat_~22_~59"),
    // GitLab
    token(&["glpat-", "glptt-", "glrt-", "gldt-"], r"gl(?:pat|ptt|rt|dt)-[\w-]{20,}(?:\.\w\w\.\w+)?", "glpat", "-~20"),
    // AWS key ids. A secret key has no shape: it is found beside its id, or by its name.
    token(&["AKIA", "ASIA"], r"A[KS]IA[A-Z0-9]{16}\b", "AK", "IA^16"),
    placed(&["AKIA", "ASIA"], r#"A[KS]IA\w{16}[\s,:;"']+([A-Za-z0-9/+]{40,})"#, value::is_random, ["AKIA0000000000000000,", "~20", "/~19", "\n"]),
    // Google: API keys, OAuth secrets and access tokens
    token(&["AIza"], r"AIza[\w-]{30,}", "AI", "za~35"),
    token(&["GOCSPX-", "ya29."], r"(?:GOCSPX-|ya29\.(?:c\.)?)[\w-]{20,}", "ya29", ".~60"),
    // Slack, Discord and Telegram
    token(&["xox", "xapp-"], r"(?:xox[a-z]|xapp)-\d[\w-]{10,}", "xox", "b-1234567890-~24"),
    placed(&["hooks.slack."], r"hooks\.slack\.com/[a-z]+/([\w/]{20,})", value::is_literal, ["https://hooks.slack.com/services/", "T^8", "/B^8/~24", ""]),
    placed(&["webhooks/"], r"discord(?:app)?\.com/api/webhooks/\d+/([\w-]{20,})", value::is_literal, ["https://discord.com/api/webhooks/1234/", "~8", "~60", ""]),
    placed(&["telegram.org"], r"telegram\.org/bot(\d+:[\w-]{30,})", value::is_literal, ["https://api.telegram.org/bot", "123456789", ":~35", "/getMe"]),
    // Stripe and Clerk
    token(&["sk_", "rk_", "whsec_"], r"(?:[sr]k_(?:live_|test_)?|whsec_)[A-Za-z0-9]{16,}", "sk_", "live_~24"),
    // Package registries: npm, PyPI, RubyGems, Docker Hub
    token(&["npm_"], r"npm_[A-Za-z0-9]{30,}", "npm", "_~36"),
    token(&["pypi-Ag"], r"pypi-Ag[\w-]{30,}", "pypi", "-AgEIcHlwaS5vcmc~60"),
    token(&["rubygems_", "dckr_pat_"], r"(?:rubygems|dckr_pat)_[\w-]{24,}", "dckr", "_pat_~27"),
    // Hugging Face, Groq, Replicate, xAI, Perplexity, Tavily, NVIDIA, LangSmith
    token(&["hf_", "gsk_", "r8_"], r"(?:hf|gsk|r8)_[A-Za-z0-9]{30,}", "hf", "_~34"),
    token(&["xai-", "pplx-", "tvly-", "nvapi-", "lsv2_"], r"(?:xai-|pplx-|tvly-|nvapi-|lsv2_)[\w-]{30,}", "xai", "-~80"),
    // SendGrid
    token(&["SG."], r"SG\.[\w-]{16,}\.[\w-]{16,}", "SG", ".~22.~43"),
    // DigitalOcean, Shopify, Supabase, Linear, Notion, Sentry, Grafana, Netlify
    token(&["dop_v1_", "shpat_", "shpss_", "sbp_"], r"(?:dop_v1|shpat|shpss|sbp)_[a-f0-9]{32,}", "dop", "_v1_#64"),
    token(&["sb_secret_", "lin_api_", "ntn_", "sntry", "glsa_", "nfp_"], r"(?:sb_secret|lin_api|ntn|sntry[su]|glsa|nfp)_[\w+/=-]{24,}", "lin", "_api_~40"),
    // Vault, Tailscale, Atlassian, Databricks, age
    token(&["hvs.", "tskey-", "ATATT3"], r"(?:hvs\.|tskey-|ATATT3)[\w=-]{24,}", "hvs", ".~90"),
    token(&["dapi"], r"dapi[a-f0-9]{32,}", "da", "pi#32"),
    token(&["AGE-SECRET-"], r"AGE-SECRET-KEY-1[A-Z0-9]{50,}", "AGE-SECRET", "-KEY-1^58"),
    // JSON Web Tokens, whole or cut short
    token(&["eyJ"], r"eyJ[\w-]{8,}\.[\w-]{8,}(?:\.[\w-]+)*", "ey", "J~20.eyJ~40.~43"),
    // A private key's lines, which may be escaped, quoted, numbered or in a diff, and may not end
    placed(
        &["PRIVATE KEY"],
        concat!(
            r#"BEGIN[A-Z0-9 ]* PRIVATE KEY[A-Z ]*-----(?:[\s"'+,>#]|\\+[rn]|\d+[:|\t\xe2][\x80-\xbf]*|[A-Z][\w-]+: [^\n\\]*(?:\n|\\+[rn]))*"#,
            r#"([\w+/]{16,}=*(?:(?:[\s"'+,>#]|\\+[rn/]|\d+[:|\t\xe2][\x80-\xbf]*)+[\w+/]{16,}=*)*"#,
            r#"(?:(?:[\s"'+,>#]|\\+[rn])+[\w+/]*=[\w=]*)*)"#,
        ),
        |_| true,
        ["-----BEGIN RSA PRIVATE KEY-----\n", "MII", "~61\n~64\n~10==", "\n-----END RSA PRIVATE KEY-----"],
    ),
    // The short last line of such a key
    placed(&["PRIVATE KEY"], r#"(?:\s|\\[rn])([A-Za-z0-9+/]{4,}=*)(?:\r?\n\s*|(?:\\+[rn])+)-----END[A-Z0-9 ]* PRIVATE KEY"#, value::is_random, ["\n", "~4", "~8", "\n-----END PRIVATE KEY-----"]),
    // A password in a URL, or a token in place of the user
    placed(&["://"], r#"://[^\s:/@"'`]*:([^\s/"'`]+)@[\w\[$]"#, value::is_literal, ["postgres://app:", "p@ss", "~6", "@db:5432/shop"]),
    placed(&["://"], r"://(\w{20,})(?::x-oauth-basic|:)?@", value::is_random, ["https://", "#20", "#20", "@git.internal/shop.git"]),
    // Headers. Those such as `x-api-key` are found by their name.
    placed(&["authorization"], r#"(?i)authorization[\\"'\]]* ?[:=,] *[\\"'`]*(?:basic|bearer|token|bot|apikey) +([\w.~+/=:|-]{6,})"#, value::is_credential, ["Authorization: Basic ", "~10", "~9=", "\n"]),
    placed(&["bearer "], r"(?i)\bbearer +([\w~+/=|-]{8,}(?:\.[\w~+/=-]+)*)", value::is_random, ["send Bearer ", "~10", "~20", "."]),
    Rule { hints: &["cookie"], pattern: r#"(?i)cookie[\\"']*[: ] *[\\"']*([\w.-]+=[^;\s"'\\]*(?:; *[\w.-]+=[^;\s"'\\]*)*)"#, shape: Shape::Pairs, example: ["Cookie: theme=dark; sid=", "~10", "~22", "; lang=en"] },
    // Command lines
    placed(&["curl"], r#"\bcurl\b(?:[^\n|;]|\\\n)*?\s(?:-[a-zA-Z]*u ?|--user[ =])["']?(?:[^\s:"']*:([^\s"']+)|(\w{20,}):)"#, value::is_literal, ["curl -s -u admin:", "hun", "ter", " https://shop.test"]),
    placed(&["mysql", "mariadb"], r#"\b(?:mysql|mariadb)[a-z-]* (?:[^\n|;&]*? )??-p(?:'([^'\n]+)'|"([^"\n]+)"|([^\s"'`]+))"#, value::is_password_argument, ["mysql -u root -p", "hun", "ter", " shop"]),
    placed(&["sshpass", "docker login", "redis-cli"], r#"(?:sshpass -p ?|docker login (?:[^\n|;&]*? )??-p |redis-cli (?:[^\n|;&]*? )??-a )(?:'([^'\n]+)'|"([^"\n]+)"|([^\s"'`]+))"#, value::is_literal, ["sshpass -p '", "hun", "ter", "' ssh shop"]),
    // SQL
    placed(&["identified by"], r"(?i)identified by '([^'\n]+)'", value::is_literal, ["CREATE USER app IDENTIFIED BY '", "hun", "ter", "';"]),
];

/// Adds the secrets that the rule at `index` finds.
pub fn find(index: usize, text: &str, spans: &mut Vec<Range<usize>>) {
    static COMPILED: [OnceLock<Option<Regex>>; RULES.len()] =
        [const { OnceLock::new() }; RULES.len()];
    let rule = &RULES[index];
    let Some(regex) = COMPILED[index].get_or_init(|| rule.compile()) else { return };
    for groups in regex.captures_iter(text.as_bytes()) {
        let Some(found) = groups.iter().flatten().last() else { continue };
        let Some(candidate) = text.get(found.range()) else { continue };
        match rule.shape {
            Shape::Token => spans.extend(value::is_token(candidate).then(|| found.range())),
            Shape::Placed(agrees) => spans.extend(agrees(candidate).then(|| found.range())),
            Shape::Pairs => {
                let mut start = found.start();
                for pair in candidate.split(';') {
                    let (end, held) =
                        (start + pair.len(), pair.split_once('=').unwrap_or_default().1);
                    spans.extend(value::is_credential(held).then(|| end - held.len()..end));
                    start = end + 1;
                }
            }
        }
    }
}

impl Rule {
    /// Whether `hint`, found at `at` in either case, is reason enough to run the rule.
    pub fn is_hinted(&self, text: &str, at: usize, hint: &str) -> bool {
        let (before, rest) = text.as_bytes().split_at(at);
        // Whether the word that follows is long enough, or holds a user, is cheap to see.
        let word = || rest.iter().take(512).take_while(|b| b.is_ascii_graphic());
        match self.shape {
            Shape::Token => {
                let starts_word = match before {
                    [.., b'\\', b'n' | b'r' | b't'] | [.., b'%', _, _] | [] => true,
                    [.., last] => !last.is_ascii_alphanumeric(),
                };
                starts_word && rest.starts_with(hint.as_bytes()) && word().nth(15).is_some()
            }
            Shape::Placed(_) if hint == "://" => {
                word().skip(hint.len()).take_while(|b| **b != b'/').any(|b| *b == b'@')
            }
            Shape::Placed(_) | Shape::Pairs => true,
        }
    }

    fn compile(&self) -> Option<Regex> {
        let pattern = match self.shape {
            Shape::Token => &format!(r"(?:\b|_|\\[nrt]|%\w\w)({})", self.pattern),
            Shape::Placed(_) | Shape::Pairs => self.pattern,
        };
        RegexBuilder::new(pattern).unicode(false).build().ok()
    }
}

const fn token(
    hints: &'static [&'static str],
    pattern: &'static str,
    start: &'static str,
    rest: &'static str,
) -> Rule {
    Rule { hints, pattern, shape: Shape::Token, example: ["use ", start, rest, " here"] }
}

const fn placed(
    hints: &'static [&'static str],
    pattern: &'static str,
    agrees: fn(&str) -> bool,
    example: [&'static str; 4],
) -> Rule {
    Rule { hints, pattern, shape: Shape::Placed(agrees), example }
}
