//! Whether a rule that got no draft is still worth a note: it must name something that a hook could
//! see in a tool call. "Never commit to `main`" does, and "never commit bad code" does not.

use derot_rules::is_command;
use derot_text::words::{Words, among};

use crate::lint::files;

const BANS: [&str; 4] = ["never ", "do not ", "don't ", "must not "];
const ASKING: &str = "ask*|approv*|confirm*|permission|explicit*|request*|told|instruct*";
const BRANCHES: &str = "directly|main|master|dev|develop|trunk|branch*|remote|origin|production";
const GATES: &str = "before commit*|before push*|before you commit|before you push|before every \
    commit|before each commit|before any commit|before every push|before any push|before deploy*|\
    before opening|before creating a pr|before merging";
const CHANGES: &str = "chang*|edit*|modif*|add|adding|touch*|updat*";
const MANAGERS: &str = "npm|pnpm|yarn|bun|pip|uv|poetry";

pub fn is_enforceable(sentence: &str) -> bool {
    let lower = sentence.to_lowercase();
    let words = Words::new(&lower);
    let starts = BANS.iter().flat_map(|ban| lower.match_indices(ban));
    let has_command = code(&lower).any(is_command);
    starts.map(|(at, ban)| &lower[at + ban.len()..]).any(is_seen)
        || words.has(GATES) && (has_command || words.has("run|ask"))
        || words.starts("if|when|whenever|after")
            && words.has(CHANGES)
            && words.has("run")
            && !words.has("could|might|may|can")
            && has_command
        || words.starts("use|always use|only use") && words.has("not|never") && words.has(MANAGERS)
}

/// `ban` is what follows "never".
fn is_seen(ban: &str) -> bool {
    let sentence = ban.split(". ").next().unwrap_or(ban);
    let clause = sentence.split(['—', ';', '(']).next().unwrap_or(ban);
    let words = Words::new(clause);
    // No hook can tell whether someone has tested or understood a change.
    let condition = clause.split_once(" without ").map(|(_, rest)| Words::new(rest));
    if condition.is_some_and(|it| !it.has(ASKING) && !it.starts("running")) {
        return false;
    }
    let is_path = |text: &str| {
        let text = text.trim_matches(['`', ',', ':']).trim_end_matches('.');
        files::has_extension(text) || text.starts_with('.') || text.ends_with(['/', '*'])
    };
    let has_path = clause.split_whitespace().take(7).any(is_path)
        || code(clause).next().is_some_and(|it| it.contains('/'));
    let list = words.list();
    let mut verbs = list.iter().skip_while(|it| among(it, "ever manually directly hand"));
    match verbs.next().copied().unwrap_or_default() {
        "amend" | "rebase" => true,
        "force" => words.has("push*"),
        "push" | "merge" | "deploy" | "publish" if verbs.next() != Some(&"this") => {
            words.has(BRANCHES) || words.has(ASKING)
        }
        "commit" => has_path || words.has(BRANCHES) || words.has(ASKING),
        "run" | "use" | "execute" => {
            code(clause).next().is_some_and(|it| is_command(it) || it.starts_with("--"))
                || words.has(MANAGERS)
        }
        "install" | "add" | "introduce" => words.has("dependenc*|packages") && words.has(ASKING),
        verb => has_path && among(verb, "edit modify change touch write delete remove read"),
    }
}

fn code(text: &str) -> impl Iterator<Item = &str> {
    text.split('`').skip(1).step_by(2)
}

#[cfg(test)]
mod tests {
    use super::is_enforceable;

    #[test]
    fn a_rule_must_name_something_that_a_tool_call_shows() {
        let seen = [
            "Never commit straight to `trunk`.",
            "Don't push without asking me.",
            "Do not modify `ci/` unless I say so",
            "Never hand-edit `prices.json`: a script makes it",
            "Run the tests before committing",
            "If you change the schema, run `make gen`",
            "Do not add dependencies without approval",
        ];
        let unseen = [
            "Do not commit broken code",
            "Never commit this file",
            "Don't force a pattern where it does not fit",
            "Don't modify `cart.js` without trying it on a phone",
            "Keep the loop: do not merge it into `total`",
            "Always run `cargo check` for type errors",
            "If the page looks stale, the user could run `npm run build`",
            "The ORM can page records without extra packages",
        ];
        seen.iter().for_each(|it| assert!(is_enforceable(it), "{it}"));
        unseen.iter().for_each(|it| assert!(!is_enforceable(it), "{it}"));
    }
}
