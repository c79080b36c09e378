//! The list itself: what a file's name says about its content.

use crate::paths;
use crate::words::among;

/// What a name says about a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Listing {
    /// A key store or a table of logins, in a format that masking cannot read.
    Store,
    /// A private key, unless its PEM blocks show that it is the public half.
    Key,
    /// Settings that are kept out of git because they hold secrets, such as `.env`.
    Settings,
    /// A file that is harmless more often than not, such as `.npmrc`.
    Maybe,
    /// A name that says nothing, but that people give to private keys: `deploy`, `.ssh/work.old`.
    Bare,
}

/// Parts of a name that mark a file as made to be shared.
const EXAMPLES: &str = "example examples sample samples template templates tmpl tpl dist default \
    defaults schema j2 jinja stub dummy fake";
/// A copy with one of these endings is listed as its original is.
const COPIES: &str = "bak backup old orig save saved copy tmp local";
/// What follows `.env.` in code and docs about such files, and in their encrypted forms.
const NOT_VALUES: &str = "ts js mjs cjs py rb go rs md enc gpg age vault";
/// These are expressions in code that look like file names.
const EXPRESSIONS: &str = "process.env import.meta.env deno.env bun.env";
const SSH_KEYS: [&str; 4] = ["id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"];

const STORE_NAMES: &str = ".htpasswd htpasswd .netrc _netrc .pgpass pgpass.conf .git-credentials \
    .vault-token .vault_pass .vault-pass .vault_password .vault_pass.txt .mylogin.cnf";
const STORE_EXTENSIONS: &str = "p12 pfx jks keystore kdbx keytab";
const SETTINGS_NAMES: &str = ".envrc .flaskenv .secrets .pypirc .dockercfg .s3cfg .boto .my.cnf \
    .terraformrc .credentials credentials kubeconfig rclone.conf credentials.tfrc.json \
    .renviron .databrickscfg kaggle.json";
const SETTINGS_ENDINGS: &str =
    ".env .secret .secrets .tfvars .tfvars.json .tfstate .kubeconfig .netrc .pgpass";
/// A data file with one of these words in its name, as in `secrets.prod.yaml`.
const SETTINGS_WORDS: &str = "secret secrets credentials creds adminsdk serviceaccountkey";
const DATA_EXTENSIONS: &str = "json yaml yml toml ini cfg conf properties csv txt";
/// Where tools keep their logins, under names that mean nothing elsewhere.
const SETTINGS_PATHS: &str = ".docker/config.json containers/auth.json .kube/config gh/hosts.yml \
    glab-cli/config.yml .config/hub .codex/auth.json opencode/auth.json .composer/auth.json \
    .config/composer/auth.json .azure/accesstokens.json .azure/msal_token_cache.json \
    gcloud/credentials.db gcloud/access_tokens.db pypoetry/auth.toml .cache/huggingface/token \
    doctl/config.yaml";
const SETTINGS_FOLDERS: [&str; 3] = ["/.aws/sso/cache/", "/.aws/cli/cache/", "/.secrets/"];
const MAYBE_NAMES: &str = ".npmrc .yarnrc.yml local.settings.json .sentryclirc";
const MAYBE_PATHS: &str = ".aws/config .gradle/gradle.properties .m2/settings.xml .bundle/config";

/// `None` for the great majority of files, of which nothing more need be asked.
pub fn listing(path: &str) -> Option<Listing> {
    let path = ["/", path].concat().replace('\\', "/").to_ascii_lowercase();
    let path = without_copy_endings(&path);
    let name = paths::file_name(path);
    let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
    let has = |list: &str| name.split(['.', '-', '_', '*']).any(|word| among(word, list));
    let is_at = |list: &str| {
        list.contains(name) && path.rmatch_indices('/').any(|(at, _)| among(&path[at + 1..], list))
    };
    let ends_with_any = |list| name.match_indices('.').any(|(at, _)| among(&name[at..], list));
    let in_ssh = path.contains("/.ssh/");
    let is_public = || has("pub public pubkey publickey");
    let in_settings_folder = SETTINGS_FOLDERS.iter().any(|folder| path.contains(folder));
    // A search asks about every file of a tree. Most are source code, which no list above names.
    if among(extension, paths::CODE) && !(name.starts_with('.') || in_ssh || in_settings_folder) {
        return None;
    }

    // Installed packages are published, so their files are nobody's secret.
    if path.contains("/node_modules/") || path.contains("/site-packages/") {
        return None;
    }
    if among(extension, "key p8 ppk pem priv") {
        let is_key = extension != "pem" || stem.contains("key") || stem.contains("priv");
        return Some(if is_key && !is_public() { Listing::Key } else { Listing::Maybe });
    }
    // `default` marks an example, except in the name that Google's tools give to a real login.
    if has(EXAMPLES) && name != "application_default_credentials.json" {
        return None;
    }
    let is_data = among(extension, DATA_EXTENSIONS);
    let is_ssh_key =
        SSH_KEYS.iter().any(|id| name.starts_with(id)) || in_ssh && name.starts_with("id_");
    if is_ssh_key && extension.is_empty() && !is_public() {
        Some(Listing::Key)
    } else if among(name, STORE_NAMES) || among(extension, STORE_EXTENSIONS) {
        Some(Listing::Store)
    } else if is_env(name, extension)
        || among(name, SETTINGS_NAMES)
        || ends_with_any(SETTINGS_ENDINGS) && !among(name, EXPRESSIONS)
        || is_data && (has(SETTINGS_WORDS) || is_service_account(name))
        || is_at(SETTINGS_PATHS)
        || in_settings_folder
        || (is_data || extension.is_empty()) && path.ends_with(&format!("/secrets/{name}"))
    {
        // A Helm chart's `templates/secrets.yaml` only says where the values go.
        Some(if path.contains("/templates/") { Listing::Maybe } else { Listing::Settings })
    } else if among(name, MAYBE_NAMES) || is_at(MAYBE_PATHS) {
        Some(Listing::Maybe)
    } else {
        (extension.is_empty() || in_ssh).then_some(Listing::Bare)
    }
}

fn without_copy_endings(path: &str) -> &str {
    let mut path = path.trim_end_matches('~');
    while let Some((original, ending)) = path.rsplit_once('.')
        && !original.ends_with('/')
        && (among(ending, COPIES) || ending.bytes().all(|b| b.is_ascii_digit()))
    {
        path = original;
    }
    path
}

/// `.env`, `.env.production`, `api.env.prod`, `.envrc.private` and `.dev.vars.staging`.
fn is_env(name: &str, extension: &str) -> bool {
    let starts = |start: &str| {
        name.strip_prefix(start)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '-', '_', '*']))
    };
    let is_stage = among(extension, "dev development prod production stage staging test");
    let is_named_so = [".env", ".envrc", ".dev.vars"].into_iter().any(starts)
        || is_stage && (name.contains(".env.") || name.starts_with("env."));
    is_named_so && !among(extension, NOT_VALUES)
}

/// Google's key files. Kubernetes has manifests of the same name, but those are YAML.
fn is_service_account(name: &str) -> bool {
    name.ends_with(".json") && name.replace(['-', '_'], "").contains("serviceaccount")
}
