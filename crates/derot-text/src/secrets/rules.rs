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
    token(&["glpat-", "glptt-", "glrt-", "gldt-", "glcbt-", "glft-", "glffct-", "glimt-", "glagent-", "gloas-", "glsoat-"], r"gl(?:pat|ptt|rt|dt|cbt|ft|ffct|imt|agent|oas|soat)-[\w-]{20,}(?:\.\w\w\.\w+)?", "glpat", "-~20"),
    // AWS key ids. A secret key has no shape: it is found beside its id, or by its name.
    token(&["AKIA", "ASIA", "ABIA", "ACCA"], r"A(?:[KSB]I|CC)A[A-Z0-9]{16}\b", "AK", "IA^16"),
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
    token(&["sk_", "rk_", "whsec_"], r"(?:[sr]k_(?:live_|test_|prod_)?|whsec_)[A-Za-z0-9]{16,}", "sk_", "live_~24"),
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
    token(&["dop_v1_", "doo_v1_", "dor_v1_", "shpat_", "shpss_", "shpca_", "shppa_", "sbp_"], r"(?:do[por]_v1|shp(?:at|ss|ca|pa)|sbp)_[a-f0-9]{32,}", "dop", "_v1_#64"),
    token(&["sb_secret_", "lin_api_", "ntn_", "sntry", "glsa_", "nfp_"], r"(?:sb_secret|lin_api|ntn|sntry[su]|glsa|nfp)_[\w+/=-]{24,}", "lin", "_api_~40"),
    // Vault, Tailscale, Atlassian, Databricks, age
    token(&["hvs.", "hvb.", "tskey-", "ATATT3"], r"(?:hv[sb]\.|tskey-|ATATT3)[\w=-]{24,}", "hvs", ".~90"),
    token(&["dapi"], r"dapi[a-f0-9]{32,}", "da", "pi#32"),
    token(&["AGE-SECRET-"], r"AGE-SECRET-KEY-1[A-Z0-9]{50,}", "AGE-SECRET", "-KEY-1^58"),
    // Amazon Bedrock, Grafana, 1Password and Fly, whose tokens are base64
    token(&["ABSK", "bedrock-api-key-", "glc_", "eyJrIjoi", "ops_eyJ", "fm2_", "fm1a_", "fm1r_"], r"(?:ABSK|bedrock-api-key-|glc_|eyJrIjoi|ops_eyJ|fm2_|fm1[ar]_)[\w+/]{32,}=*", "AB", "SK~110"),
    // PlanetScale, Doppler, Pulumi, Postman, Prefect, ReadMe, Sourcegraph, Heroku, Fly, OpenShift
    token(&["pscale_", "dp.pt.", "dp.st.", "dp.sa.", "dp.ct."], r"(?:pscale_(?:tkn|oauth|pw)_|dp\.(?:pt|st|sa|ct)\.(?:\w+\.)?)[\w=-]{30,}", "pscale", "_pw_~43"),
    token(&["pul-", "PMAK-", "pnu_", "rdme_", "sgp_", "HRKU-", "fo1_", "sha256~"], r"(?:pul-|PMAK-|pnu_|rdme_|sgp_|HRKU-|fo1_|sha256~)[\w-]{36,}", "pul", "-#40"),
    // Brevo, Square, Shippo, Duffel, Flutterwave, EasyPost, Frame.io, Typeform, Scalingo, Infracost
    token(&["xkeysib-", "sq0atp-", "sq0csp-", "shippo_", "duffel_", "FLWSECK"], r"(?:xkeysib-|sq0(?:atp|csp)-|(?:shippo|duffel)_(?:live|test)_|FLWSECK(?:_TEST)?-)[\w=-]{22,}", "xkeysib", "-#64-~16"),
    token(&["EZAK", "EZTK", "fio-u-", "tfp_", "tk-us-", "ico-"], r"(?:EZ[AT]K|fio-u-|tfp_|tk-us-)[\w=-]{48,}|ico-[A-Za-z0-9]{32}\b", "EZ", "AK~54"),
    // Artifactory, Clojars, Alibaba, Adobe, Hugging Face's organisations, GitLab's runners, Meta
    token(&["AKCp", "cmVmd", "CLOJARS_", "LTAI", "p8e-", "api_org_", "GR1348941", "EAA"], r"(?:AKCp|cmVmd|CLOJARS_|EAA[A-Z])[A-Za-z0-9]{56,}|(?:LTAI|p8e-|api_org_|GR1348941)[\w-]{20,}", "AK", "Cp~69"),
    // New Relic, Dynatrace, Mailgun, 1Password's secret keys
    token(&["NRAK-", "NRII-", "dt0c01."], r"NR(?:AK|II)-[\w-]{27,}|dt0c01\.\w{24}\.\w{64}", "NRAK", "-^27"),
    token(&["key-"], r"key-[a-f0-9]{32}\b", "key", "-#32"),
    token(&["A3-"], r"A3-[A-Z0-9]{6}(?:-[A-Z0-9]{5,11}){4,5}\b", "A3", "-^6-^11-^5-^5-^5"),
    // Twilio, Octopus, SettleMint, SonarQube, Defined Networking, Yandex, Dropbox, 42
    token(&["SK"], r"SK[a-f0-9]{32}\b", "S", "K#32"),
    token(&["API-"], r"API-[A-Z0-9]{26,32}\b", "API", "-^26"),
    token(&["sm_aat_", "sm_pat_", "sm_sat_", "squ_", "sqp_", "sqa_"], r"(?:sm_[aps]at|sq[upa])_[A-Za-z0-9]{16,}", "squ", "_#40"),
    token(&["dnkey-", "AQVN", "y0_", "sl.", "s-s4t2"], r"(?:dnkey-|AQVN|y0_|s-s4t2|sl\.(?:u\.)?)[\w=-]{35,}", "AQ", "VN~36"),
    // Airtable, Harness, Cloudflare's origin keys, MaxMind and Authress, whose tokens have several parts
    token(&["pat", "sat."], r"pat[A-Za-z0-9]{14}\.[a-f0-9]{64}|[ps]at\.[\w-]{22}\.\w{24}\.\w{20}", "pat", "~14.#64"),
    token(&["v1.0-"], r"v1\.0-[a-f0-9]{24}-[a-f0-9]{100,}", "v1", ".0-#24-#146"),
    placed(&["_mmk"], r"\b([A-Za-z0-9]{6}_\w{29}_mmk)\b", value::is_random, ["use ", "~6_", "~29_mmk", " here"]),
    placed(&[".acc_", ".acc-"], r"\b((?:sc|scauth|ext|authress)_\w+\.\w+\.acc[_-][\w-]+\.[\w+/=-]{30,})", value::is_random, ["use ", "sc_~10.~4", ".acc_~12.~60", " here"]),
    // Vendors whose keys have no mark, when the vendor's name is all of the setting's name
    placed(
        &["algolia", "cloudflare", "codecov", "datadog", "fastly", "heroku", "hubspot", "mailgun", "okta", "snyk", "twilio", "zendesk"],
        r#"(?i)(?:algolia|cloudflare|codecov|datadog|fastly|heroku|hubspot|mailgun|okta|snyk|twilio|zendesk)["']? *[:=] *["']?([\w-]{20,})"#,
        value::is_generated,
        ["datadog: ", "#16", "#16", "\n"],
    ),
    // Infura and Alchemy take the key as the end of the path
    placed(&["infura.io/", "alchemy.com/"], r"(?:infura\.io|alchemy\.com)/(?:ws/)?v\d/([\w-]{20,})", value::is_random, ["https://mainnet.infura.io/v3/", "#16", "#16", ""]),
    // Terraform Cloud, Microsoft Entra and Mailchimp, whose marks are within the token
    placed(&[".atlasv1."], r"(\w{14}\.atlasv1\.[\w=-]{50,})", value::is_random, ["use ", "~14.atlas", "v1.~67", " here"]),
    placed(&["7Q~", "8Q~"], r"([\w~.-]{3}[78]Q~[\w~.-]{31,34})", value::is_random, ["use ", "~3", "8Q~x~33", " here"]),
    placed(&["-us1", "-us2", "-us3", "-us4", "-us5", "-us6", "-us7", "-us8", "-us9"], r"\b([a-f0-9]{32}-us\d\d?)\b", value::is_random, ["use ", "#32", "-us14", " here"]),
    // Microsoft Teams
    placed(&["webhook.office."], r"webhook\.office\.com/webhookb2/([\w@/-]{60,})", value::is_literal, ["https://shop.webhook.office.com/webhookb2/", "#36", "/IncomingWebhook/#32", ""]),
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
    // Headers. Those such as `x-api-key` are found by their name.
    placed(&["authorization"], r#"(?i)authorization[\\"'\]]* ?[:=,] *[\\"'`]*(?:basic|bearer|token|bot|apikey) +([^\s"'`\\]{5,}[^\s"'`\\,;.)])"#, value::is_credential, ["Authorization: Basic ", "~10", "~9=", "\n"]),
    placed(&["bearer "], r"(?i)\bbearer +([\w~+/=|-]{8,}(?:\.[\w~+/=-]+)*)", value::is_random, ["send Bearer ", "~10", "~20", "."]),
    Rule { hints: &["cookie"], pattern: r#"(?i)cookie[\\"']*[: ] *[\\"']*([\w.-]+=[^;\s"'\\]*(?:; *[\w.-]+=[^;\s"'\\]*)*)"#, shape: Shape::Pairs, example: ["Cookie: theme=dark; sid=", "~10", "~22", "; lang=en"] },
    // SQL
    placed(&["identified "], r#"(?i)identified (?:with \w+ )?(?:by|as) (?:'((?:[^'\n]|'[^\s;,])+)'|"([^"\n]+)"|([^\s;'"]+);)"#, value::is_literal, ["CREATE USER app IDENTIFIED BY '", "hun", "ter", "';"]),
    // A line of `.pgpass`
    placed(&[":5432:"], r"(?m):5432:[\w*-]+:[\w*.@-]+:(\S+)\r?$", value::is_literal, ["db:5432:shop:app:", "hun", "ter", "\n"]),
    // PowerShell
    placed(&["-SecureString "], r#"(?i)ConvertTo-SecureString (?:-String )?(?:'([^'\n]+)'|"([^"\n]+)")"#, value::is_literal, ["ConvertTo-SecureString '", "hun", "ter", "' -AsPlainText"]),
    // The words that restore a wallet
    placed(&["mnemonic", "phrase"], r#"(?i)(?:mnemonic|(?:seed|recovery)[ _-]?phrase)["']? *[:=] *["']?((?:[a-z]{3,8} ){11,23}[a-z]{3,8})(?:["'\r\n]|$)"#, value::is_passphrase, ["MNEMONIC=", "oak elm fir ash yew bay ", "box fig gum nut pine palm", "\n"]),
    // "Password" and "key" in Chinese, Japanese, Korean and Russian
    placed(&["密码", "密碼", "密钥", "パスワード", "비밀번호", "ароль"], r"(?:密码|密碼|密钥|パスワード|비밀번호|ароль)(?:是|为|は|는)? ?(?:：|:|=)? *([!-~]{6,})", value::is_credential, ["密码是：", "hunter", "2x9", "。"]),
    // OpenSSL's way to give a password
    placed(&["pass:"], r#"-pass(?:in|out|word)? ["']?pass:(\S*[^\s"'])"#, value::is_literal, ["openssl rsa -passin pass:", "hun", "ter", " -in a.pem"]),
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
            Shape::Token if is_in_data(text, found.start()) => {}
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

/// Whether `at` is deep in base64, where any short prefix turns up by chance.
fn is_in_data(text: &str, at: usize) -> bool {
    let before = text.as_bytes()[..at].iter().rev();
    before.take_while(|b| b.is_ascii_alphanumeric() || b"+/".contains(b)).nth(200).is_some()
}

impl Rule {
    /// Whether `hint`, found at `at` in either case, is reason enough to run the rule.
    pub fn is_hinted(&self, text: &str, at: usize, hint: &str) -> bool {
        let (before, rest) = text.as_bytes().split_at(at);
        // Whether the word that follows is long enough is cheap to see.
        let word = || rest.iter().take(512).take_while(|b| b.is_ascii_graphic());
        match self.shape {
            Shape::Token => {
                let starts_word = match before {
                    [.., b'\\', b'n' | b'r' | b't'] | [.., b'%', _, _] | [] => true,
                    [.., last] => !last.is_ascii_alphanumeric(),
                };
                // These two also start ordinary words, such as `path` and `SKIP`.
                let shortest = match hint {
                    "pat" => 70,
                    "SK" => 33,
                    _ => 15,
                };
                starts_word && rest.starts_with(hint.as_bytes()) && word().nth(shortest).is_some()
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
