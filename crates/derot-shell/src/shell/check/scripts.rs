//! A project's own scripts and tasks, whose names do not say what they do.

use derot_text::paths::{self, Nature};
use derot_text::words::among;

use super::{Check, CheckKind};
use crate::shell::args::{Call, skip_flags};
use crate::shell::{Role, Step, wrappers};

const INTERPRETERS: &str = "sh bash zsh python node tsx ts-node bun deno ruby php perl pwsh";
const EXTENSIONS: &str = "sh bash py js mjs cjs ts mts rb php pl ps1";
/// A program here was built or installed, and is often run to see how it takes bad input.
const BUILT: &str = "target build dist out node_modules .venv venv vendor";
/// A server ends with an error when it is stopped, or finds its port taken.
const SERVERS: &str = "dev start serve server watch preview up";

impl Step {
    /// The script or task of the project's own that an unrecognised step runs. It counts as a check
    /// once it has exited non-zero. Its arguments are left out, so any later run speaks for it.
    pub fn own_script(&self) -> Option<Check> {
        (self.role == Role::Unknown && self.derot.is_none()).then_some(())?;
        let words: Vec<&str> = self.text.split_whitespace().take(24).collect();
        let words = wrappers::unwrap(&words).words;
        let call = Call::new(&words)?;
        let runner = match (call.program, skip_flags(call.args, "-C -f --filter")) {
            ("npm" | "pnpm" | "yarn" | "bun" | "mise", ["run", task, ..])
                if !task.contains('.') =>
            {
                format!("{} {task}", if call.program == "mise" { "mise" } else { "npm" })
            }
            ("make" | "just" | "task" | "rake", [task, ..]) => format!("{} {task}", call.program),
            (program, ["run", path, ..] | [path, ..]) if among(program, INTERPRETERS) => {
                let extension = path.rsplit_once('.')?.1;
                among(extension, EXTENSIONS).then(|| script(path))??
            }
            _ if call.path.contains('/') => script(call.path)?,
            _ => return None,
        };
        let serves = words.iter().flat_map(|word| word.split(['/', '.', ':', '-', '_']));
        (!serves.into_iter().any(|word| among(word, SERVERS))).then(|| Check {
            kind: CheckKind::Mixed,
            runner,
            selection: Vec::new(),
            features: Vec::new(),
        })
    }
}

fn script(path: &str) -> Option<String> {
    let path = path.trim_start_matches("./");
    let is_own = !paths::is_absolute(path)
        && paths::nature(path) != Nature::Scratch
        && !path.split('/').any(|folder| among(folder, BUILT));
    is_own.then(|| path.to_owned())
}
