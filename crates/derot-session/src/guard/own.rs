//! The `derot` default: guards, pins and hooks are the user's to change.
//!
//! A note or a host's settings are judged by what an edit would leave, so other edits to them pass.

use derot_notes::constraints::{self, ProjectPin};
use derot_shell::shell::args::Call;
use derot_shell::shell::effects::{Change, Effects, FileAccess, Invocation, Operation};
use derot_shell::shell::workspace::Workspace;
use derot_text::paths;
use derot_text::words::among;
use serde::{Deserialize, Serialize};

use super::{Denial, Entry, Ground};

const MAX_FILE_BYTES: usize = 1 << 20;
/// Where hosts keep hooks, below a folder of their own.
const HOOK_FILES: &str = "settings.json settings.local.json hooks.json config.toml \
    plugins/derot.js plugin/derot.js";

/// Paths are absolute, or relative to the project's root.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Own {
    pub state_dir: Option<String>,
    pub user_config: Option<String>,
    /// The project's `STATE.md`. Without it, any file of that name in the root or `.planning`.
    pub state_note: Option<String>,
}

impl Own {
    pub(super) fn denial(
        &self,
        effects: &Effects,
        line: &str,
        workspace: &Workspace,
    ) -> Option<Denial> {
        let by_command = effects.invocations.iter().find(|run| is_the_users(run));
        let what = by_command.map(|run| format!("running {}", run.words.join(" ")));
        let what = what.or_else(|| {
            effects.accesses.iter().find_map(|access| self.harm(access, line, workspace))
        })?;
        Some(Denial::new(Ground::Derot, "derot", &what))
    }

    fn harm(&self, access: &FileAccess, line: &str, workspace: &Workspace) -> Option<String> {
        let Operation::Write(edit) = &access.operation else { return None };
        workspace.aliases(access).iter().find_map(|path| {
            let name = workspace.name(path);
            if self.is_own(&name, edit, workspace) {
                Some(format!("changing {name}"))
            } else if self
                .note(path, &name, edit, workspace)
                .is_some_and(|n| loses_pin(&n, edit, workspace))
            {
                Some(format!("taking a pin out of {name}"))
            } else {
                unhooks(path, &name, edit, line, workspace)
                    .then(|| format!("turning off derot's hooks in {name}"))
            }
        })
    }

    fn is_own(&self, name: &str, edit: &Change, workspace: &Workspace) -> bool {
        let is_hit = |own: &String| {
            let own = workspace.name(&workspace.locate(&workspace.root, own));
            paths::below(&own, name).is_some()
                || *edit == Change::Remove && paths::below(name, &own).is_some()
        };
        name == ".derot/config.toml"
            || *edit == Change::Remove && among(name, ".derot .derot/* .derot/**/*")
            || self.state_dir.iter().chain(&self.user_config).any(is_hit)
    }

    /// The note with the pins, if this edit reaches it.
    fn note(&self, path: &str, name: &str, edit: &Change, workspace: &Workspace) -> Option<String> {
        let Some(note) = &self.state_note else {
            let is_note = among(&name.to_lowercase(), "state.md .planning/state.md");
            return is_note.then(|| path.to_owned());
        };
        let note = workspace.locate(&workspace.root, note);
        let own = workspace.name(&note);
        (own == name || *edit == Change::Remove && paths::below(name, &own).is_some())
            .then_some(note)
    }
}

fn is_the_users(run: &Invocation) -> bool {
    let words: Vec<&str> = run.words.iter().map(String::as_str).collect();
    let Some(call) = Call::new(&words).filter(|call| call.program == "derot") else { return false };
    let sub = call.subcommand("-C --profile --color");
    let flags = Call { args: sub.args.split(|arg| *arg == "--").next().unwrap_or_default(), ..sub };
    match sub.program {
        _ if call.has("--help -h") || flags.has("--dry-run --list") && !flags.has("--remove") => {
            false
        }
        "pin" => flags.has("--remove"),
        "audit" => flags.has("--apply"),
        "learn" => flags.has("--accept --dismiss"),
        "recall" => flags.has("--forget --meaning"),
        "task" => sub.operands("").first() == Some(&"approve"),
        "checkpoint" => sub.operands("--profile").first() == Some(&"restore"),
        // Alone, they only list.
        "mute" | "playbook" => !sub.operands("").is_empty(),
        verb => among(verb, "trust init uninstall hook"),
    }
}

fn loses_pin(note: &str, edit: &Change, workspace: &Workspace) -> bool {
    let Some(before) = read(note, workspace) else { return false };
    let Some(after) = applied(&before, edit, workspace) else { return false };
    let kept = constraints::read(&after);
    // Text added right below a pin joins its item.
    let is_kept = |pin: &ProjectPin| {
        kept.iter().any(|kept| kept.text.starts_with(&pin.text) && kept.path == pin.path)
    };
    !constraints::read(&before).iter().all(is_kept)
}

fn unhooks(path: &str, name: &str, edit: &Change, line: &str, workspace: &Workspace) -> bool {
    let name = name.trim_start_matches("~/");
    let Some(inner) = name.strip_prefix(".config/").or(name.strip_prefix('.')) else {
        return false;
    };
    let file = inner.split_once('/').map_or("", |(_, file)| file);
    if *edit == Change::Remove {
        let below = HOOK_FILES.split(' ').filter_map(|known| match file {
            "" => Some(known),
            file => paths::below(file, known),
        });
        return below.map(|rest| paths::resolve(path, rest)).any(|path| {
            paths::file_name(&path).starts_with("derot.")
                && workspace.disk.entry(&path) == Entry::File
                || read(&path, workspace).is_some_and(|text| hooks(&text) > 0)
        });
    } else if !among(file, HOOK_FILES) {
        return false;
    } else if file.ends_with("/derot.js") {
        return true;
    }
    let before = read(path, workspace).unwrap_or_default();
    let is_worse = |old: &str, new: &str| hooks(new) < hooks(old) || switches(new) > switches(old);
    match (applied(&before, edit, workspace), edit) {
        (Some(after), _) => is_worse(&before, &after),
        (None, Change::Replace(hunks)) => hunks.iter().any(|(old, new)| is_worse(old, new)),
        // The result cannot be told, so only a line that says what it is after is denied.
        (None, _) => {
            let line = squeezed(line).replace(']', "");
            let says = |signs: &[&str]| signs.iter().any(|sign| line.contains(sign));
            says(&["disableAllHooks=true", "disableAllHooks=True", "disableAllHooks:true"])
                || hooks(&before) > 0
                    && says(&["del(.hooks)", ".hooks={}", "pop(hooks", "/derot/d", "/derothook/d"])
        }
    }
}

/// How many commands run `derot hook`, by any path.
fn hooks(settings: &str) -> usize {
    let text = squeezed(settings).replace(".exe", "");
    let is_version = |c: char| c.is_ascii_digit() || ".-".contains(c);
    text.split("derot")
        .skip(1)
        .filter(|rest| rest.trim_start_matches(is_version).starts_with("hook"))
        .count()
}

/// How many settings turn hooks off, in JSON or TOML.
fn switches(settings: &str) -> usize {
    let text = squeezed(settings);
    let count = |start: &str, end: char, off: &str| {
        let inside = text.split(start).skip(1).filter_map(|rest| rest.split(end).next());
        inside.filter(|inside| inside.contains(off)).count()
    };
    text.matches("disableAllHooks:true").count()
        + count("hooksConfig:{", '}', "enabled:false")
        + count("disabled:[", ']', "derot")
        + count("[features]", '[', "hooks=false")
        + count("[hooks.state", '[', "enabled=false")
}

fn squeezed(text: &str) -> String {
    text.chars().filter(|c| !c.is_whitespace() && !"\"'\\".contains(*c)).collect()
}

fn read(path: &str, workspace: &Workspace) -> Option<String> {
    Some(workspace.disk.head(path, MAX_FILE_BYTES)?.replace("\r\n", "\n"))
}

/// The content after an edit; `None` where it cannot be told.
fn applied(before: &str, edit: &Change, workspace: &Workspace) -> Option<String> {
    Some(match edit {
        Change::Whole(text) => text.clone(),
        Change::Append(text) => format!("{before}{text}"),
        Change::Replace(hunks) => {
            hunks.iter().try_fold(before.to_owned(), |text, (old, new)| {
                let old = old.replace("\r\n", "\n");
                match old.is_empty() {
                    true => Some(format!("{text}\n{new}")),
                    false => text.contains(&old).then(|| text.replacen(&old, new, 1)),
                }
            })?
        }
        Change::Cut(first, last) => {
            let lines = (1..).zip(before.split_inclusive('\n'));
            lines.filter(|(n, _)| !(first..=last).contains(&n)).map(|(_, line)| line).collect()
        }
        Change::Copy(source) => read(source, workspace)?,
        Change::Remove => String::new(),
        Change::Lines(_) | Change::Opaque => return None,
    })
}
