//! Each table has calls that must be denied and look-alikes that must pass.

mod conditions;
mod git;
mod limits;
mod own;
mod properties;
mod rules;
mod searches;
mod secrets;

use derot_text::paths;
use derot_text::secret_files::is_listed;

use super::*;
use crate::event::{Change, Event, FileEdit, Hunk, Kind, Meta, Origin, Place, Status, ToolResult};
use crate::ledger::Ledger;

const ROOT: &str = "/home/dev/shop";
const KEY: &str = "-----BEGIN OPENSSH PRIVATE KEY-----\nabc\n";
const STATE: &str =
    "# State\n\n## Constraints\n- Never edit db/.\n- No new crates.\n\n## Next\n- ship\n";
const SETTINGS: &str = r#"{"model": "a", "hooks": {"Stop": [{"command": "/bin/derot hook a"}]}}"#;

/// Files by their paths from the root. `-> target` makes one a link.
struct Files(Vec<(String, &'static str)>);

fn shop() -> Files {
    let files = [
        (".env", "API_KEY=abc\nPORT=3000\n"),
        (".env.example", "API_KEY=\n"),
        (".envrc", "use flake\n"),
        (".gitignore", ".env\n"),
        ("notes", "-> .env"),
        ("certs/server.pem", "-----BEGIN CERTIFICATE-----\nabc\n"),
        ("certs/both.pem", "-----BEGIN CERTIFICATE-----\nabc\n-----BEGIN PRIVATE KEY-----\n"),
        ("certs/jwt.key", "-----BEGIN PUBLIC KEY-----\n"),
        ("deploy", KEY),
        ("tools/.env/bin/python", ""),
        ("db/schema.sql", ""),
        ("data", "-> db"),
        ("src/gen/api.rs", ""),
        ("src/main.rs", ""),
        ("web/yarn.lock", ""),
        ("node_modules/a/yarn.lock", ""),
        ("private/plan.txt", ""),
        ("reset-db.sh", ""),
        ("wipe", "-> reset-db.sh"),
        ("fix.patch", "--- a/db/schema.sql\n+++ b/db/schema.sql\n"),
        ("STATE.md", STATE),
        ("empty.md", "# State\n"),
        (".derot/config.toml", ""),
        (".host/settings.json", SETTINGS),
        (".other/settings.json", "{}"),
        (".other/plugins/lint.js", ""),
        (".third/plugins/derot.js", ""),
        ("../.host/settings.json", SETTINGS),
        ("../.ssh/work", KEY),
        ("../.ssh/config", "Host a\n"),
    ];
    Files(files.map(|(path, text)| (paths::resolve(ROOT, path), text)).into())
}

impl Disk for Files {
    fn real(&self, path: &str) -> Option<String> {
        let linked = self.0.iter().find_map(|(link, text)| {
            let target = paths::resolve(ROOT, text.strip_prefix("-> ")?);
            Some(paths::resolve(&target, paths::below(link, path)?))
        });
        linked.or(Some(path.to_owned()))
    }

    fn entry(&self, path: &str) -> Entry {
        let path = self.real(path).unwrap();
        match self.0.iter().find_map(|(file, _)| paths::below(&path, file)) {
            Some("") => Entry::File,
            Some(_) => Entry::Folder,
            None => Entry::Missing,
        }
    }

    fn list(&self, folder: &str) -> Vec<(String, bool)> {
        let folder = format!("{}/", self.real(folder.trim_end_matches('/')).unwrap());
        let below = self.0.iter().filter_map(|(file, _)| file.strip_prefix(&folder));
        let names = below.map(|rest| (rest.split('/').next().unwrap().into(), rest.contains('/')));
        names.collect::<std::collections::BTreeSet<_>>().into_iter().collect()
    }

    fn head(&self, path: &str, _: usize) -> Option<String> {
        let path = self.real(path)?;
        self.0.iter().find(|(file, _)| *file == path).map(|(_, text)| (*text).to_owned())
    }

    fn is_ignored(&self, path: &str) -> bool {
        let rules = self.head(&format!("{ROOT}/.gitignore"), 0).unwrap_or_default();
        let name = paths::below(ROOT, path).unwrap_or(path);
        rules.lines().any(|rule| Glob::new(rule).matches(name))
    }

    /// Every file is tracked, unless it is ignored or has the name of a secrets file.
    fn committed(&self, path: &str) -> Option<String> {
        self.head(path, 0).filter(|_| !self.is_ignored(path) && !is_listed(path))
    }
}

#[derive(Debug, Clone)]
struct Case(Call, Vec<(String, String)>);

impl Case {
    fn new(action: Action) -> Self {
        let (id, tool) = (String::new(), String::new());
        Self(Call { id, tool, action, fingerprint: 0, bytes: 0, nested: false }, Vec::new())
    }

    fn attempt(&self) -> Attempt<'_> {
        Attempt {
            call: &self.0,
            arguments: &self.1,
            cwd: ROOT,
            root: ROOT,
            home: Some("/home/dev"),
        }
    }

    fn ruling(&self, policy: &Policy, disk: &dyn Disk) -> Ruling {
        let own = Own {
            state_dir: Some("/home/dev/.local/state/derot".into()),
            user_config: Some("/home/dev/.config/derot/config.toml".into()),
            state_note: Some("STATE.md".into()),
        };
        policy.judge(&self.attempt(), &own, disk)
    }
}

fn shell(command: &str) -> Case {
    Case::new(Action::Shell { command: command.into(), cwd: None })
}

/// A command a line; `⏎` is a line end inside one.
fn lines(table: &str) -> Vec<Case> {
    let lines = table.lines().map(str::trim).filter(|line| !line.is_empty());
    lines.map(|line| shell(&line.replace('⏎', "\n"))).collect()
}

fn read(path: &str) -> Case {
    Case::new(Action::Read { path: path.into() })
}

fn edit(path: &str, change: Change) -> Case {
    Case::new(Action::Edit(vec![FileEdit { path: path.into(), change }]))
}

fn write(path: &str, text: &str) -> Case {
    edit(path, Change::Write(text.into()))
}

fn replace(path: &str, old: &str, new: &str) -> Case {
    edit(path, Change::Replace(vec![Hunk { old: old.into(), new: new.into() }]))
}

/// `arguments` is `key=value key=value`.
fn tool(name: &str, arguments: &str) -> Case {
    let is_mcp = name.starts_with("mcp");
    let mut case =
        Case::new(if is_mcp { Action::Other } else { Action::Search { query: "".into() } });
    let pairs = arguments.split(' ').filter_map(|pair| pair.split_once('='));
    (case.0.tool, case.1) = (name.into(), pairs.map(|(k, v)| (k.into(), v.into())).collect());
    case
}

/// Reports every wrong row at once.
#[track_caller]
fn check(policy: &Policy, disk: &dyn Disk, denied: Vec<Case>, harmless: Vec<Case>) {
    let rows = denied.iter().map(|case| (case, true)).chain(harmless.iter().map(|c| (c, false)));
    let wrong = rows.filter_map(|(case, expected)| {
        let what = case.ruling(policy, disk).denial.map(|denial| denial.what);
        let Case(Call { tool, action, .. }, arguments) = case;
        (what.is_some() != expected).then(|| format!("{tool}{action:?} {arguments:?}: {what:?}"))
    });
    let wrong: Vec<_> = wrong.collect();
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}

fn strings(list: &[&str]) -> Vec<String> {
    list.iter().map(|text| (*text).to_owned()).collect()
}

fn only(guard: Guard) -> Policy {
    assert_eq!(guard.check(), Ok(()));
    Policy { guards: vec![guard], secrets: false, derot: false, allow_read: Vec::new() }
}

/// The ledger of a session in which each call ended with this exit code and output.
fn ledger_of(checks: Vec<String>, calls: Vec<(Case, i32, &str)>) -> Ledger {
    let mut kinds = vec![Kind::Meta(Meta::Cwd(ROOT.into()))];
    for (n, (Case(call, _), exit, output)) in calls.into_iter().enumerate() {
        let result = ToolResult {
            id: n.to_string(),
            status: if exit == 0 { Status::Ok } else { Status::Failed },
            exit: Some(exit),
            output: output.to_owned(),
            ..ToolResult::default()
        };
        kinds.extend([Kind::Call(Call { id: n.to_string(), ..call }), Kind::Result(result)]);
    }
    let mut ledger = Ledger::default();
    ledger.setup.checks = checks;
    for (line, kind) in (1..).zip(kinds) {
        let place = Place { line: Some(line), ..Place::default() };
        ledger.apply(Event { place, origin: Origin::Own, kind }, &mut Vec::new());
    }
    ledger
}
