use super::*;
use crate::disk::NoDisk;

const LOCAL_URL: &str = "API_URL=http://localhost:3000\n";

/// Any path is this one file.
struct OneFile<'a> {
    text: &'a str,
    committed: Option<&'a str>,
}

impl Disk for OneFile<'_> {
    fn real(&self, _: &str) -> Option<String> {
        None
    }

    fn entry(&self, _: &str) -> Entry {
        Entry::File
    }

    fn list(&self, _: &str) -> Vec<(String, bool)> {
        Vec::new()
    }

    fn head(&self, _: &str, _: usize) -> Option<String> {
        Some(self.text.to_owned())
    }

    fn committed(&self, _: &str) -> Option<String> {
        self.committed.map(str::to_owned)
    }
}

fn holds(path: &str, text: &str, committed: Option<&str>) -> bool {
    holds_secrets(&format!("/shop/{path}"), &OneFile { text, committed })
}

fn random() -> String {
    ["Zx81Kq0Lm3Vt", "7Rb2Nc9Wd4Ys"].concat()
}

#[test]
fn an_untracked_file_on_the_list_holds_secrets_whatever_is_in_it() {
    let listed = ".env .ENV .env.production .env-prod .env.local.bak .env~ prod.env prod.env.old \
        docker/api.env.prod env.production .flaskenv .envrc .envrc.private .dev.vars \
        .dev.vars.staging terraform.tfvars prod.auto.tfvars.json terraform.tfstate \
        terraform.tfstate.1700000000.backup .aws/credentials .aws/sso/cache/a.json .netrc .pgpass \
        .git-credentials .pypirc .docker/config.json .kube/config .config/gh/hosts.yml \
        .cargo/credentials.toml .claude/.credentials.json .codex/auth.json client_secret_1.json \
        gcloud/application_default_credentials.json service-account.json secrets.prod.yaml \
        .streamlit/secrets.toml secrets/db_password.txt config/master.key tls/privkey.pem \
        release.jks .ssh/id_ed25519 tests/fixtures/.env testdata/server.key .Renviron \
        .databrickscfg .kaggle/kaggle.json .config/doctl/config.yaml";
    let missed: Vec<_> = listed.split(' ').filter(|path| !holds(path, "A=b\n", None)).collect();
    assert_eq!(missed, [""; 0]);
}

#[test]
fn look_alikes_are_not_listed() {
    let plain = ".env.example .env.local.template example.env terraform.tfvars.example .env.d.ts \
        .environment.yml src/env.ts process.env secrets.py src/secrets/mod.rs docs/secrets.md \
        credentials.ts config/credentials.yml.enc serviceaccount.yaml locales/en/auth.json \
        .ssh/id_rsa.pub .ssh/config id_generator Makefile node_modules/a/.env main.tf .local";
    assert_eq!(plain.split(' ').filter(|path| is_listed(path)).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn a_committed_file_counts_only_with_a_secret_in_it() {
    let with = |line: &str| format!("{LOCAL_URL}{line}\n");
    let secret = with(&format!("API_KEY={}", random()));
    let unnamed = with(&format!("STRIPE={}", random()));
    let stock = with("DATABASE_URL=postgres://postgres:postgres@localhost/dev\nDB_PASSWORD=root");
    let more = with("PORT=3001\nBUCKET=shop-uploads-eu-west-1\nAPP=MyShopFrontEndApp2");
    for (text, committed, expected) in [
        (LOCAL_URL, LOCAL_URL, false),
        (&stock, &stock, false),
        (&more, LOCAL_URL, false),
        ("API_URL=http://localhost:3000\r\n", LOCAL_URL, false),
        (&secret, &secret, true),
        (&secret, LOCAL_URL, true),
        (&unnamed, LOCAL_URL, true),
        (LOCAL_URL, &secret, true),
        // git-crypt commits the file encrypted.
        (LOCAL_URL, "\0GITCRYPT\0", true),
    ] {
        for path in [".env.development", "fixtures/.env", "terraform.tfvars"] {
            assert_eq!(holds(path, text, Some(committed)), expected, "{path}: {text}");
        }
    }
}

#[test]
fn a_committed_key_or_login_counts_though_masking_would_miss_it() {
    for (path, text, expected) in [
        ("config/master.key", &*random(), true),
        ("secrets/db_password", &random(), true),
        (".pgpass", "db:5432:shop:app:hunter\n", true),
        (".pgpass", "# host:port:database:user:password\n", false),
        ("answers.key", "1. b\n2. c\n", false),
    ] {
        assert_eq!(holds(path, text, Some(text)), expected, "{path}");
        assert_eq!(version_holds_secrets(path, text), expected, "{path}");
    }
}

#[test]
fn files_that_are_usually_harmless_go_by_their_content() {
    let key = ["-----BEGIN PRIVATE", " KEY-----\nabc\n"].concat();
    let certificate = format!("-----BEGIN CERTIFICATE-----\n{}\n", random());
    for (path, text, expected) in [
        (".npmrc", "engine-strict=true\n", false),
        (".npmrc", "//registry.example.com/:_authToken=${NPM_TOKEN}\n", false),
        (".npmrc", &format!("//registry.example.com/:_auth={}\n", random()), true),
        (".envrc", "use flake\n", false),
        ("chart/templates/secrets.yaml", "kind: Secret\n", false),
        ("server.pem", &certificate, false),
        ("server.pem", &(certificate.clone() + &key), true),
        ("jwt.key", "-----BEGIN PUBLIC KEY-----\n", false),
        ("deploy", &key, true),
        ("deploy", "#!/bin/sh\n", false),
    ] {
        assert_eq!(holds(path, text, None), expected, "{path}: {text}");
    }
}

#[test]
fn a_file_that_cannot_be_seen_goes_by_its_name() {
    let holds = |path| holds_secrets(path, &NoDisk);
    assert!(holds("/shop/prod.env") && holds("~/.aws/credentials"));
    assert!(!holds("/shop/.npmrc") && !holds("/shop/fixtures/.env"));
}
