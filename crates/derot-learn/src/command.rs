//! One simple command of a shell line, in the form in which commands are compared and stored.

use derot_shell::checks::CheckKind;
use derot_shell::shell::args::Call;
use derot_shell::shell::syntax::{self, Node};
use derot_shell::shell::{Role, Step, wrappers};
use derot_text::text;
use derot_text::words::{Words, among};
use serde::{Deserialize, Serialize};

const MAX_WORDS: usize = 24;
const MAX_WORD_CHARS: usize = 100;
/// Stands for an argument that is too long to keep, such as a script or a commit message.
pub const OMITTED: &str = "…";

/// Commands with one of these words prepare the ground for others.
const PREPARES: &str = "install|generate|codegen|migrate|build|setup|bootstrap|seed|sync|start|up|\
    rebuild|activate|login|submodule|lfs";

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Command {
    /// As typed, with quotes, and masked.
    pub words: Vec<String>,
    /// Where it ran, from the project's root.
    pub dir: String,
    pub purpose: Purpose,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Purpose {
    Look,
    /// It reads the output of the command before it.
    Filter,
    Check(CheckKind),
    Setup,
    Other,
}

impl Command {
    /// `None` for a step that only steers the line, such as `cd` or `echo`.
    pub fn of(step: &Step, dir: String) -> Option<Self> {
        let first = step.text.split(' ').next().unwrap_or_default();
        if first.is_empty() || among(first, "cd pushd popd echo printf true false : sleep [ [[ set")
        {
            return None;
        }
        let masked = text::safe(text::head(&step.text, 1_500));
        let words: Vec<String> = match masked.contains(['"', '\'', '\\', '(']) {
            true if let Some(Node::Command(parsed)) = syntax::parse(&masked) => {
                parsed.words.into_iter().map(|word| word.raw).collect()
            }
            // A quotation that was cut short cannot be split into words.
            true => {
                let plain = masked.split(['"', '\'']).next().unwrap_or_default();
                plain.split_whitespace().chain([OMITTED]).map(str::to_owned).collect()
            }
            false => masked.split_whitespace().map(str::to_owned).collect(),
        };
        let kept = |word: String| match word.len() > MAX_WORD_CHARS || word.contains('\n') {
            true => OMITTED.to_owned(),
            false => word,
        };
        let purpose = match &step.role {
            _ if step.wiring.filter && step.role == Role::Look => Purpose::Filter,
            Role::Check(check) => Purpose::Check(check.kind),
            Role::Look if among(first, "export unset") => Purpose::Setup,
            Role::Look | Role::Wait => Purpose::Look,
            Role::Setup if !among(first, "git gh glab open xdg-open mkdir mktemp rmdir touch") => {
                Purpose::Setup
            }
            Role::Edit(_) if among(first, "cp ln") && masked.contains(".env") => Purpose::Setup,
            _ => Purpose::Other,
        };
        let words = Vec::from_iter(words.into_iter().take(MAX_WORDS).map(kept));
        (!words.is_empty()).then_some(Self { words, dir, purpose })
    }

    pub fn text(&self) -> String {
        self.words.join(" ")
    }

    /// The program that does the work, and its place among the words: `pytest` and 2 for
    /// `uv run pytest -q`.
    pub fn program(&self) -> (String, usize) {
        let words = Vec::from_iter(self.words.iter().map(String::as_str));
        let inner = wrappers::unwrap(&words);
        let program = Call::new(&inner.words).map_or("", |call| call.program).to_owned();
        (program, inner.starts.last().map_or(0, |at| (*at).min(words.len() - 1)))
    }

    /// The words that start the program: `uv run pytest`.
    pub fn launch(&self) -> &[String] {
        &self.words[..=self.program().1]
    }

    /// The same command with no `timeout 60` before it, which mends nothing.
    pub fn untimed(&self) -> Self {
        let skipped = match self.words.as_slice() {
            [first, limit, _, ..] if first == "timeout" && !limit.starts_with('-') => 2,
            _ => 0,
        };
        Self { words: self.words[skipped..].to_vec(), ..self.clone() }
    }

    /// Whether it runs code or data that is given on the spot, so that no two runs are alike.
    pub fn is_inline(&self) -> bool {
        self.words.iter().any(|word| among(word, "-c -e -") || word == OMITTED)
    }

    /// The word after the program, if that may be a subcommand.
    pub fn verb(&self) -> Option<&str> {
        self.words.get(self.program().1 + 1).map(String::as_str).filter(|it| !it.starts_with('-'))
    }

    pub fn prepares(&self) -> bool {
        match self.purpose {
            Purpose::Setup => true,
            Purpose::Other | Purpose::Check(CheckKind::Build) => {
                let start = self.words.iter().take(5).filter(|word| !word.starts_with(['"', '\'']));
                Words::new(&start.cloned().collect::<Vec<_>>().join(" ")).has(PREPARES)
                    && !among(&self.program().0, "gh curl ssh")
                    && (self.program().0 != "git"
                        || among(self.verb().unwrap_or(""), "submodule lfs"))
            }
            _ => false,
        }
    }

    /// Whether it overrides a safeguard or destroys something. The user may have allowed that once,
    /// which is no reason to suggest it to a later session.
    pub fn is_forceful(&self) -> bool {
        let (program, _) = self.program();
        let overrides = "--force --force-with-lease --no-verify --no-gpg-sign --hard --insecure \
            --break-system-packages --admin --skip --deselect --accept-data-loss --force-reset HUSKY=0 LEFTHOOK=0 \
            commit.gpgsign=false NODE_TLS_REJECT_UNAUTHORIZED=0 777 sudo";
        let is_disposable = |word: &String| {
            let name = derot_text::paths::file_name(word);
            word.starts_with('-')
                || among(name, "node_modules dist build target .next .venv .cache")
        };
        self.words.iter().any(|word| {
            among(word, overrides)
                || word.starts_with("SKIP=")
                || word.contains("hooksPath")
                || program == "git" && among(word, "-f -D -n")
                || program == "curl" && word == "-k"
                || among(word, "reset drop prune destroy")
        }) || program == "rm" && !self.words[1..].iter().all(is_disposable)
            || among(&program, "kill pkill killall")
    }
}
