//! Checks that were found to fail only after the agent had handed back or pushed: the user says so,
//! or the project's CI does.

use derot_shell::checks::{self, CheckKind};
use derot_shell::shell;
use derot_text::text;
use derot_text::words::{Words, among};
use serde::{Deserialize, Serialize};

use crate::at::At;

const FAILS: &str = "fail fails failed failing failure failures broken breaks broke red errors error \
    issues complains complaining problems";
/// With one of these, a line speaks of what might fail or should.
const SUPPOSES: &str = "if|should|would|make sure|ensure|write|add|until|when it|whether|flaky";
const PIPELINE: &str = "ci|pipeline|workflow|github action*|gh action*|pre push|pre commit|runner";

/// What a check looks at. It is finer than `CheckKind`, since a linter finds no fault in formatting.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Subject {
    Format,
    Lint,
    Types,
    Build,
    Tests,
}

const SUBJECTS: [(Subject, &str); 5] = [
    (Subject::Format, "fmt format formatting formatter prettier gofmt rustfmt black"),
    (
        Subject::Lint,
        "lint linter linting eslint clippy ruff golangci biome rubocop markdownlint oxlint",
    ),
    (Subject::Types, "typecheck typechecking tsc mypy pyright"),
    (Subject::Tests, "test tests pytest vitest jest rspec"),
    (Subject::Build, "build building compile compilation"),
];

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LateFailure {
    pub at: At,
    pub subject: Subject,
    /// The line that says so.
    pub text: String,
    pub is_from_ci: bool,
    /// The checks that had run since the last edit. `None` if the work was an earlier session's.
    pub checked: Option<Vec<String>>,
}

impl Subject {
    pub fn of_command(command: &str) -> Option<Self> {
        let by_kind = match shell::first_check(command)?.kind {
            CheckKind::Test => return Some(Self::Tests),
            CheckKind::Build => Some(Self::Build),
            CheckKind::Lint => Some(Self::Lint),
            CheckKind::Mixed => None,
        };
        Self::named_in(command).or(by_kind)
    }

    fn named_in(text: &str) -> Option<Self> {
        let words = Words::new(text);
        let (list, is_types) = (words.list(), words.has("type check*"));
        let named = SUBJECTS.iter().find(|(_, names)| list.iter().any(|word| among(word, names)));
        is_types.then_some(Self::Types).or(named.map(|(subject, _)| *subject))
    }
}

/// The check that a masked prompt reports to fail, and the line that says so.
pub fn in_prompt(prompt: &str) -> Option<(Subject, String)> {
    let prompt = text::head(prompt, 4_000);
    let lower = prompt.to_ascii_lowercase();
    if !FAILS.split(' ').any(|word| lower.contains(word)) {
        return None;
    }
    let is_prose = |line: &&str| line.len() < 300 && !line.contains(['{', '%', '=', ';']);
    let typed = prompt.lines().take(3).filter(is_prose).find_map(|line| {
        let words = Words::new(&line.replace("type errors", "typecheck errors"));
        let list = words.list();
        let near = (0..list.len()).filter(|at| among(list[*at], FAILS)).find_map(|at| {
            // "Error" and "issues" are too common to count unless they follow the check's name.
            let is_verb = !among(list[at], "errors error issues problems");
            let around =
                if is_verb { at.saturating_sub(3)..at + 3 } else { at.saturating_sub(1)..at };
            Subject::named_in(&list[around.start..around.end.min(list.len())].join(" "))
        });
        Some((near.filter(|_| !words.has(SUPPOSES))?, line))
    });
    if let Some((subject, line)) = typed {
        return Some((subject, text::excerpt(line, 160)));
    }
    let pasted =
        (prompt.lines().count() > 2).then(|| checks::cause(prompt)).filter(|it| !it.vague)?;
    let subject = match (&pasted.name, &pasted.location) {
        // The usual command leaves such tests out, so running it would not have helped.
        (Some(name), _) if is_opt_in(name) => return None,
        (Some(_), _) => Subject::Tests,
        (None, Some(_)) if pasted.message.contains("TS") => Subject::Types,
        (None, Some(_)) => Subject::named_in(prompt).filter(|it| *it <= Subject::Types)?,
        (None, None) => return None,
    };
    let name = pasted.name.map(|name| format!("{name}: ")).unwrap_or_default();
    Some((subject, text::shorten(&(name + &pasted.message), 160)))
}

fn is_opt_in(test: &str) -> bool {
    let name = test.to_ascii_lowercase();
    ["e2e", "docker", "integration", "smoke"].iter().any(|word| name.contains(word))
}

pub fn names_ci(prompt: &str) -> bool {
    Words::new(text::head(prompt, 600)).has(PIPELINE)
}

/// Whether a shell line asks for the CI results of one branch. A loop asks about other people's.
pub fn asks_ci(line: &str) -> bool {
    ["gh pr checks", "gh run view", "gh run watch", "glab ci "].iter().any(|it| line.contains(it))
        && !line.contains("; do")
}

/// The failed jobs in what GitHub's `gh` printed, each subject once.
pub fn in_ci_output(line: &str, output: &str) -> Vec<(Subject, String)> {
    let mut found: Vec<(Subject, String)> = Vec::new();
    for row in text::head(output, 16_000).lines().map(str::trim) {
        let cells = Vec::from_iter(row.splitn(3, '\t'));
        let job = match cells.as_slice() {
            [job, "fail", ..] => (*job).to_owned(),
            [job, "UNKNOWN STEP", _] if line.contains("--log-failed") => (*job).to_owned(),
            [job, step, _] if line.contains("--log-failed") => format!("{job}: {step}"),
            // The line with a dot names the whole workflow and its branch.
            _ if let Some(job) = row.strip_prefix("X ").filter(|it| !it.contains('·')) => {
                job.split(" (ID ").next().unwrap_or(job).to_owned()
            }
            _ => continue,
        };
        let step = job.rsplit(": ").next().unwrap_or(&job);
        let is_local =
            !Words::new(&job).has("deploy*|release|publish|docker|e2e|install|set up|setup");
        if let Some(subject) = Subject::named_in(step).or_else(|| Subject::named_in(&job))
            && is_local
            && found.iter().all(|(known, _)| *known != subject)
        {
            found.push((subject, format!("CI failed: {}", text::excerpt(&job, 100))));
        }
    }
    found
}
