//! What is said when a prompt continues an earlier session.

use derot_text::marks::SIGNATURE;
use derot_text::{text, time};
use derot_views::carry::Earlier;

/// How many sessions that fit are named.
const NAMED: usize = 3;
/// How many of the user's sentences follow a plan into its session.
const QUOTED: usize = 10;

pub const TAKEN_OVER: &str = "The user's prompt seems to continue an earlier session, so its brief \
    follows, and `derot resume` would add nothing. If the prompt is about other work, leave it aside.";

pub fn taken_over(earlier: &Earlier) -> String {
    format!("carrying on from {}", described(earlier))
}

pub fn rules_taken_over(earlier: &Earlier) -> String {
    format!("carrying on with the rules of {}, which made the plan", earlier.name())
}

pub fn said_while_planning(sentences: &[String]) -> Option<String> {
    let quoted =
        sentences.iter().take(QUOTED).map(|it| format!("\n- \"{}\"", text::excerpt(it, 300)));
    let quoted = Some(String::from_iter(quoted)).filter(|it| !it.is_empty())?;
    Some(format!("{SIGNATURE} In the session that made the plan, the user said:{quoted}"))
}

pub fn live(earlier: &Earlier) -> String {
    let id = text::short_id(&earlier.id);
    format!("{} is still live, so it was not loaded; `derot resume {id}` would", earlier.name())
}

pub fn several_for_user(fitting: &[&Earlier]) -> String {
    let named = Vec::from_iter(fitting.iter().take(NAMED).map(|it| described(it)));
    format!("nothing was loaded, as this could continue {}; say which", named.join(" or "))
}

/// It gives no titles, so that the model learns nothing of a session that is not wanted.
pub fn several(fitting: &[&Earlier]) -> String {
    let named = Vec::from_iter(fitting.iter().take(NAMED).map(|it| text::excerpt(&it.name(), 60)));
    format!(
        "{SIGNATURE} The prompt could continue session {}. None was loaded, and the user has been \
         told. Once they say which, `derot resume ID` prints its brief.",
        named.join(" or ")
    )
}

fn described(earlier: &Earlier) -> String {
    let age = time::span(earlier.age.max(0));
    format!("{} (\"{}\", {age} ago)", earlier.name(), earlier.subject.title)
}
