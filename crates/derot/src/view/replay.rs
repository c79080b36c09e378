//! What hooks would have done in recent sessions: counts, and the latest examples.

use derot_app::app::App;
use derot_app::session::replay::{Act, Replayed};
use derot_app::terminal::{BOLD, DIM, PLAIN, Page};
use derot_live::Reason;
use derot_session::guard::Ground;
use derot_text::text::{self, count};

const EXAMPLES: usize = 2;
/// Each kind of action: the words before its count, the noun that is counted, and the words after
/// it.
const GROUPS: [(&str, &str, &str); 6] = [
    ("denied", "call", ""),
    ("stopped", "call", " that broke a rule of yours"),
    ("sent the agent back", "time", ""),
    ("told the agent of", "fault", ""),
    ("restored the rules and the state of the work after", "compaction", ""),
    ("given you", "notice", " of a filling context"),
];
const NOTICES: usize = 5;

pub fn render(app: &App, sessions: &[Replayed]) -> String {
    let span = match sessions.len() {
        0 => return String::new(),
        1 => "session".to_owned(),
        n => format!("{n} sessions"),
    };
    let cut = sessions.iter().any(|session| session.is_cut);
    let cut = if cut { " (only the start of a long one)" } else { "" };
    let lead = format!("In this project's last {span}{cut}, derot would have");
    let mut page = Page::new(&app.env);
    match sessions.iter().all(|session| session.acts.is_empty()) {
        true => page.line(PLAIN, &format!("{lead} had nothing to say.")),
        false => page.line(BOLD, &format!("{lead}:")),
    }
    for (group, (verb, noun, rest)) in GROUPS.into_iter().enumerate() {
        let acts = sessions
            .iter()
            .flat_map(|it| it.acts.iter().rev().map(move |act| (it, act.line, describe(act))));
        let acts: Vec<_> = acts.filter(|(.., (its_group, _))| *its_group == group).collect();
        if acts.is_empty() {
            continue;
        }
        page.markdown(&format!("- {verb} {}{rest}", count(acts.len(), noun)));
        let shown = if group == NOTICES { 1 } else { EXAMPLES };
        for (session, line, (_, fact)) in
            acts.iter().filter(|(.., (_, fact))| !fact.is_empty()).take(shown)
        {
            let line = line.map(|line| format!(", line {line}")).unwrap_or_default();
            let example = format!(
                "{}{line}: {}",
                session.name,
                text::shorten(&derot_app::terminal::safe(fact), 180)
            );
            page.styled_entry(("", PLAIN), 4, (&example, DIM));
        }
    }
    page.blank();
    page.finish()
}

/// Its place in `GROUPS`, and the fact behind it.
fn describe(act: &Act) -> (usize, String) {
    match &act.reason {
        Reason::Denied(denial) if denial.ground == Ground::Plain => {
            (1, format!("{}, after \"{}\"", text::shorten(&denial.what, 70), denial.rule))
        }
        Reason::Denied(denial) => {
            let require = denial
                .require
                .as_ref()
                .map(|it| format!(", when {} had not passed", text::code(it)));
            (0, denial.what.clone() + &require.unwrap_or_default())
        }
        Reason::SentBack(fact) => (2, fact.clone()),
        Reason::Fault(fault) => (3, fault.message.clone()),
        Reason::Restored => (4, act.lost.clone().unwrap_or_default()),
        Reason::Notice(fact) | Reason::Other(_, fact) => (NOTICES, fact.clone()),
    }
}
