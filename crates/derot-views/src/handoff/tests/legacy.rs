//! Texts of release 5cd2f86, which `fixtures/formats/5cd2f86/make-texts` had it write.

use derot_session::carried;

use super::*;

const HANDOFF: &str = include_str!("../../../../../fixtures/formats/5cd2f86/handoff.md");
const BRIEF: &str = include_str!("../../../../../fixtures/formats/5cd2f86/brief.md");
const NEXT_HANDOFF: &str = include_str!("../../../../../fixtures/formats/5cd2f86/next-handoff.md");

#[test]
fn its_handoff_gives_the_same_brief_with_a_stamp() {
    let new = brief(HANDOFF);
    let stamp = new.find(" <!--").unwrap()..new.find('\n').unwrap();
    assert_eq!(new.replace(&new[stamp], ""), BRIEF);
    assert_eq!(carried(&new), carried(BRIEF));
}

#[test]
fn its_brief_in_a_log_gives_the_same_goal_and_rules() {
    let note = handoff(&started_on(BRIEF));
    assert_eq!(section(&note, "Goal"), section(NEXT_HANDOFF, "Goal"));
    assert_eq!(carried(&brief(&note)), carried(BRIEF));
    // That release quoted what it had carried with no date, and pins like any other rule.
    let (old, first) = (carried(&brief(NEXT_HANDOFF)), carried(BRIEF));
    assert_eq!((old.goal, old.request), (first.goal, first.request));
    let words = first.pins.into_iter().chain(first.rules.into_iter().map(|rule| rule.0));
    assert_eq!(old.rules, Vec::from_iter(words.map(|words| (words, carried::Dated(None)))));
    assert_eq!(carried::source(BRIEF), Some(("claude".into(), "s1".into())));
    assert_eq!(brief::span(BRIEF), Some(0..BRIEF.trim_end().len()));
}

#[test]
fn its_edited_lines_keep_their_roles_through_a_refresh() {
    let edited = HANDOFF.replace("cart small", "cart tiny").replace("== 3\".", "== 3\". Flaky?");
    let note = refreshed("s2", Log::default().user("Write the docs."), &edited);
    has(section(&note, "Earlier notes"), &["Flaky?"]);
    assert_eq!(carried(&brief(&note)).pins, ["Keep the cart tiny."]);
}

#[test]
fn its_placeholders_are_left_out_unless_someone_wrote_on_one() {
    lacks(&refreshed("s1", &busy(), HANDOFF), &["None recorded.", "## Open questions"]);
    let note =
        HANDOFF.replace("questions\n\nNone recorded.", "questions\n\nNone recorded. Ask Sam.");
    has(&brief(&refreshed("s1", &busy(), &note)), &["> None recorded. Ask Sam."]);
}
