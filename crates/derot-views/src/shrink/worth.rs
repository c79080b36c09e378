//! Decides which calls' output may be shrunk automatically. Logs may be. Output that the agent
//! asked to see, such as a file, may not.

use derot_session::event::{Action, Call};
use derot_shell::shell::{self, Role, args, syntax, wrappers};
use derot_text::words::{Words, among};

/// Programs whose output is what the agent asked to see, whether they run alone or as a filter.
const SELECTORS: &str = "ack ag awk bat curl cut derot diff egrep fd fgrep find gh grep http jq ls \
    man mysql nl od psql rg sed sqlite3 tree wget xxd yq";
/// They print a file, unless they are a filter.
const PRINTERS: &str = "cat head less more sort tail uniq zcat";
const GIT_READERS: &str = "blame cat-file diff grep log ls-files ls-tree show status stash";
const READING_TOOLS: &str = "read*|view|open|cat|file|files|content*|diff*|search*|grep|find|query|\
    fetch|doc|docs|documentation|source|symbol*|snapshot|derot";
const RUNNING_TOOLS: &str = "log|logs|test|tests|build|lint|run|exec*|job";
/// Programs that run another command, given in their arguments, on another machine or in a
/// container.
const REMOTES: &str = "docker kubectl podman ssh";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Worth {
    Never,
    /// Only if the output turns out to be repetitive.
    IfLog,
    Always,
}

/// `start` is how its output begins.
pub fn of(call: &Call, start: &str, named_checks: &[String]) -> Worth {
    let start = start.trim_start();
    let is_diff = start.starts_with("diff ")
        || start.starts_with("--- ") && start.contains("\n+++ ")
        || ["commit ", "From "].iter().any(|lead| start.starts_with(lead))
            && start.contains("\ndiff --git ");
    let is_data = start.starts_with("[{") || start.starts_with("[\n") || start.starts_with("{\n");
    match &call.action {
        _ if is_diff => Worth::Never,
        Action::Shell { command, .. } => match of_command(command, named_checks) {
            Worth::IfLog if is_data => Worth::Never,
            worth => worth,
        },
        Action::Other => {
            let mut spaced = String::new();
            for (before, c) in std::iter::once(' ').chain(call.tool.chars()).zip(call.tool.chars())
            {
                spaced.extend((before.is_lowercase() && c.is_uppercase()).then_some(' '));
                spaced.push(if c == '_' { ' ' } else { c });
            }
            let words = Words::new(&spaced);
            let is_records = start.starts_with(['[', '{']) && !words.has("get|show|describe");
            if words.has(READING_TOOLS) && !words.has("log|logs") || words.has("derot") {
                Worth::Never
            } else if words.has(RUNNING_TOOLS) || is_records {
                Worth::Always
            } else {
                Worth::IfLog
            }
        }
        _ => Worth::Never,
    }
}

fn of_command(command: &str, named_checks: &[String]) -> Worth {
    let mut worth = Worth::IfLog;
    for step in shell::understand(command, named_checks).steps {
        let Some(syntax::Node::Command(parsed)) = syntax::parse(&step.text) else {
            return Worth::Never;
        };
        let words: Vec<&str> = parsed.words.iter().map(|word| word.value.as_str()).collect();
        let inner = wrappers::unwrap(&words).words;
        let Some(call) = args::Call::new(&inner) else { continue };
        let is_silent = matches!(step.role, Role::Edit(_));
        let mut passed = inner.iter().skip(1).flat_map(|word| word.split_whitespace());
        let first = inner.get(1).copied().unwrap_or_default();
        let reads = among(call.program, SELECTORS)
            || among(call.program, REMOTES)
                && passed.any(|it| among(it, SELECTORS) || among(it, PRINTERS))
            || call.program == "tar"
                && (first == "--list" || !first.starts_with("--") && first.contains('t'))
            || call.program == "unzip" && among(first, "-l -p")
            || among(call.program, PRINTERS) && !step.wiring.filter
            || call.program == "git" && among(call.subcommand("-C -c").program, GIT_READERS);
        match step.role {
            Role::Check(_) | Role::Commit { .. } | Role::Push => worth = Worth::Always,
            _ if reads && !is_silent => return Worth::Never,
            _ => {}
        }
    }
    worth
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_diffs_and_searches_are_left_alone() {
        for (command, worth) in [
            ("cd api && cargo test 2>&1 | tail -500", Worth::Always),
            ("sed -i s/a/b/ x.py && pytest | tee log", Worth::Always),
            ("./deploy.sh", Worth::IfLog),
            ("cargo test | grep FAIL", Worth::Never),
            ("npm test; cat src/cart.js", Worth::Never),
            ("sudo git -C api diff", Worth::Never),
            ("bash -lc 'rg -n total'", Worth::Never),
            ("ssh web1 'cat /etc/app.conf'", Worth::Never),
            ("docker logs api", Worth::IfLog),
            ("tar -tzf a.tgz", Worth::Never),
            ("tar -xvf a.tar", Worth::IfLog),
            ("~/.cargo/bin/derot show 1a2b", Worth::Never),
        ] {
            assert_eq!(of_command(command, &[]), worth, "{command}");
        }
    }
}
