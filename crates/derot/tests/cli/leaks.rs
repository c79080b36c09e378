//! Random secrets in many forms, sent through everything that derot prints or stores.

use std::collections::HashMap;
use std::path::Path;

use serde_json::json;

use crate::hooks::Chat;
use crate::mcp::Client;
use crate::sandbox::{Sandbox, fail, has, put};
use crate::shrink::id_in;

const BASE64: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
const LETTERS: &str = BASE64.split_at(62).0;
const DJANGO: &str = "abcdefghijklmnopqrstuvwxyz0123456789!@#$%^&*(-_=+)";
const SYMBOLS: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~";

/// Each with the characters and the length of its value, which takes the place of `«»`.
const FORMS: [(&str, &str, usize); 14] = [
    ("postgres://app:«»@db", BASE64, 24),
    ("SECRET_KEY=«»", DJANGO, 50),
    ("DB_PASSWORD=«»", SYMBOLS, 16),
    ("API_KEY_STRIPE=«»", LETTERS, 32),
    ("stripe_key = \"«»\"", LETTERS, 32),
    ("SECRET_KEY = b\"«»\"", DJANGO, 32),
    ("app:«»@tcp(db:3306)/shop", SYMBOLS, 16),
    ("mongosh -u admin -p «»", SYMBOLS, 16),
    ("here is my key: «»", LETTERS, 32),
    ("- name: DB_PASSWORD\n  value: «»", SYMBOLS, 16),
    ("- value: «»\n  name: DB_PASSWORD", SYMBOLS, 16),
    (r#"{"data":{"a":"«»"},"kind":"Secret"}"#, BASE64, 24),
    ("password:\n  «»", SYMBOLS, 16),
    ("./deploy.sh «»", LETTERS, 32),
];

/// The same number of secrets in each form.
struct Secrets {
    written: Vec<String>,
    /// The index in `written` for every half of a value, under the first eight bytes of that half.
    halves: HashMap<Vec<u8>, Vec<(String, usize)>>,
}

impl Secrets {
    fn new(seed: u64, each: usize) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut all = Self { written: Vec::new(), halves: HashMap::new() };
        for (form, alphabet, length) in FORMS.iter().cycle().take(FORMS.len() * each) {
            let pick = |_| char::from(alphabet.as_bytes()[random.usize(..alphabet.len())]);
            let value: String = (0..*length).map(pick).collect();
            for half in (0..=length / 2).map(|at| &value[at..at + length / 2]) {
                let alike = all.halves.entry(half.as_bytes()[..8].to_vec()).or_default();
                alike.push((half.to_owned(), all.written.len()));
            }
            all.written.push(form.replace("«»", &value));
        }
        all
    }

    fn text(&self) -> String {
        self.written.iter().map(|it| format!("{it}\n\n")).collect()
    }

    #[track_caller]
    fn absent_from(&self, outlet: &str, bytes: &[u8]) {
        let leaked = bytes.windows(8).enumerate().find_map(|(at, start)| {
            self.halves
                .get(start)?
                .iter()
                .find(|(half, _)| bytes[at..].starts_with(half.as_bytes()))
        });
        assert_eq!(leaked.map(|(_, index)| &self.written[*index]), None, "leaked by {outlet}");
    }

    /// The count of masks shows that the secrets did reach the outlet.
    #[track_caller]
    fn masked_in(&self, outlet: &str, text: &str, at_least: usize) {
        self.absent_from(outlet, text.as_bytes());
        let masks = text.matches("[masked]").count();
        assert!(masks >= at_least, "{masks} masks in {outlet}: {text:.2000}");
    }

    /// Leaves out the agent's own log, and the output that `show --raw` exists to give back.
    fn absent_from_files(&self, folder: &Path) {
        for path in std::fs::read_dir(folder).into_iter().flatten().map(|it| it.unwrap().path()) {
            if path.is_file() {
                self.absent_from(&path.display().to_string(), &std::fs::read(&path).unwrap());
            } else if !path.ends_with(".claude") && !path.ends_with("output-1") {
                self.absent_from_files(&path);
            }
        }
    }
}

#[test]
fn a_thousand_of_each_form_are_masked_in_shrunk_and_saved_output() {
    let (sandbox, secrets) = (Sandbox::with_git(), Secrets::new(1, 1_000));
    sandbox.write("log", secrets.text());
    let shrunk = sandbox.run(&["shrink", "--limit", "50000", "--", "cat", "log"]).ok();
    secrets.masked_in("shrink", &shrunk, 5);
    secrets.masked_in("show", &sandbox.run(&["show", id_in(&shrunk)]).ok(), secrets.written.len());
}

#[test]
fn a_thousand_of_each_form_are_masked_in_recall_and_its_index() {
    let (sandbox, secrets) = (Sandbox::with_git(), Secrets::new(2, 1_000));
    let mut log = sandbox.session("a");
    log.user("Look at the settings");
    for some in secrets.written.chunks(1_000) {
        log.shell("./settings", 0, &some.join("\n\n"));
    }
    sandbox.save(&log);
    secrets.masked_in("recall", &sandbox.run(&["recall", "mongosh admin"]).ok(), 1);
    secrets.absent_from_files(&sandbox.home);
}

#[test]
fn a_thousand_of_each_form_are_masked_in_packs_and_diffs() {
    let (sandbox, secrets) = (Sandbox::with_git(), Secrets::new(3, 1_000));
    sandbox.run(&["checkpoint", "save"]).ok();
    for (index, some) in secrets.written.chunks(1_000).enumerate() {
        sandbox.write(&format!("docs/setup{index}.md"), some.join("\n\n"));
    }
    let count = secrets.written.len();
    secrets.masked_in("checkpoint diff", &sandbox.run(&["checkpoint", "diff"]).ok(), count);
    let pack = sandbox.run(&["pack", "setup mongosh", "--budget", "1000000"]).ok();
    secrets.masked_in("pack", &pack, count / 2);
}

/// The messages that `compact` keeps are the caller's own, and stay as they are.
#[test]
fn what_compact_writes_and_what_show_gives_back_of_it_is_masked() {
    let (sandbox, secrets) = (Sandbox::with_git(), Secrets::new(4, 5));
    let mut messages = vec![json!({"role": "user", "content": "Connect the shop"})];
    let filler = "built one more part\n".repeat(200);
    for (id, text) in secrets.written.iter().enumerate() {
        let input = json!({"command": format!("pytest\n{text}")});
        let call =
            json!({"type": "tool_use", "id": id.to_string(), "name": "Bash", "input": input});
        let output = filler.clone() + &fail("test_login", text);
        let result = json!({"type": "tool_result", "tool_use_id": id.to_string(), "content": output, "is_error": true});
        messages.push(json!({"role": "assistant", "content": [call]}));
        messages.push(json!({"role": "user", "content": [result]}));
    }
    messages.push(json!({"role": "assistant", "content": "The login still fails."}));
    messages.push(json!({"role": "user", "content": "Go on"}));
    sandbox.write("messages.json", json!(messages).to_string());
    let compacted = sandbox.run(&["compact", "messages.json", "--budget", "30000"]).ok();
    let written: String = compacted.lines().filter(|line| line.contains("[derot]")).collect();
    secrets.masked_in("compact", &written, 1);
    secrets.masked_in("show", &sandbox.run(&["show", id_in(&written)]).ok(), 1);
}

#[test]
fn no_excerpt_of_a_session_holds_a_secret() {
    (0..2).for_each(|seed| excerpts(seed, 2));
}

#[test]
#[ignore = "starts 10,000 processes"]
fn no_excerpt_holds_one_of_a_thousand_of_each_form() {
    (0..500).for_each(|seed| excerpts(seed, 2));
}

/// These outlets quote only parts of a session, so each secret is put in every part that they quote.
fn excerpts(seed: u64, each: usize) {
    let (sandbox, secrets) = (Sandbox::with_git(), Secrets::new(seed, each));
    let (mut chat, all) = (Chat::new(&sandbox, "a"), secrets.text());
    let mut said = format!("{:?}", chat.prompt(&format!("Connect the shop with these:\n{all}")));
    for secret in &secrets.written {
        chat.user(&format!("Never log this, and always use it:\n{secret}"));
        chat.edit("settings.yml", &secret.replace(char::is_numeric, "0"), secret);
        chat.shell(secret, 1, &format!("{secret}\nerror: refused\n{secret}"));
        chat.shell("pytest", 1, &fail("test_login", &format!("assert 1 == 2\n{secret}")));
        chat.reply(&format!("All tests pass with\n{secret}\nShall I keep it?"));
    }
    said += &format!("{:?}", chat.prompt(&format!("pin: Always use {}", all.replace('\n', " "))));
    said += &format!("{:?}", chat.stop(&format!("All tests pass.\n{all}")));
    secrets.absent_from("hooks", said.as_bytes());
    secrets.masked_in("a restoration", &format!("{:?}", chat.compact(&all)), 1);
    sandbox.write("setup.md", &all);

    let quoting: [&[&str]; 7] = [
        &["check", "--json"],
        &["handoff", "--stdout"],
        &["resume"],
        &["report", "-o", "-"],
        &["review"],
        &["pin", "--suggest"],
        &["note", "decision", &all, "--json"],
    ];
    let others: [&[&str]; 4] =
        [&["check"], &["sessions", "--json"], &["export"], &["export", "--format", "ndjson"]];
    for (index, args) in quoting.into_iter().chain(others).enumerate() {
        let run = sandbox.run(args);
        assert!(run.code < 2, "{run:?}");
        secrets.masked_in(args[0], &(run.out + &run.err), usize::from(index < 5));
    }
    let mut client = Client::new(&sandbox);
    let tools = ["health", "handoff"].map(|tool| client.call(tool, json!({}))).concat();
    let found = client.call("recall", json!({"query": "mongosh admin"}));
    secrets.masked_in("mcp", &(tools + &found + &client.read("derot://notes/state")), 2);
    secrets.masked_in("mcp's pack", &client.call("pack", json!({"task": "setup mongosh"})), 1);
    secrets.absent_from("STATE.md", sandbox.read("STATE.md").as_bytes());
    secrets.absent_from_files(&sandbox.home);
    secrets.absent_from_files(&sandbox.project.join(".derot"));
}

#[test]
fn a_diff_is_masked_knowing_the_lines_outside_its_hunks() {
    let sandbox = Sandbox::with_git();
    let manifest = |value: &str| {
        let others: String = (0..9).map(|n| format!("  other{n}: YQ==\n")).collect();
        format!("kind: Secret\ndata:\n{others}  last: {value}\n")
    };
    sandbox.write("app.yml", manifest("b2xk"));
    sandbox.run(&["checkpoint", "save"]).ok();
    sandbox.write("app.yml", manifest("bmV3"));
    has(&sandbox.run(&["checkpoint", "diff"]).ok(), &["-  last: [masked]\n+  last: [masked]\n"]);
}

#[test]
fn an_index_that_was_masked_by_older_rules_is_deleted() {
    let sandbox = Sandbox::with_git();
    let old = sandbox.home.join(".cache/derot/recall-2/0123456789abcdef.db");
    put(&old, "a secret that was missed");
    sandbox.run(&["recall", "cart"]);
    assert!(!old.exists());
}
