//! The visible text wins over the stamp: what people edit, add and remove.

use super::*;

/// The note without the line that holds `part`.
fn without(note: &str, part: &str) -> String {
    note.split_inclusive('\n').filter(|line| !line.contains(part)).collect()
}

/// The brief of an edited note of `busy()`, which must carry the same after a refresh.
fn brief_of(edited: &str) -> String {
    let (before, after) = (brief(edited), brief(&refreshed("s1", &busy(), edited)));
    assert_eq!(carried(&before), carried(&after));
    assert_eq!(section(&before, "Latest error"), section(&after, "Latest error"));
    before
}

#[test]
fn edited_words_are_the_ones_that_are_carried() {
    let edit = |text: &str| {
        text.replace("Fix the total.", "Fix the subtotal.")
            .replace("the tax.\"", "the tax.\" Only VAT.")
            .replace("cart small", "cart tiny")
    };
    let note = handoff(&busy());
    // In the handoff, or in a brief before it is pasted.
    for brief in [brief_of(&edit(&note)), edit(&brief(&note))] {
        let Carried { goal, request, pins, .. } = carried(&brief);
        assert_eq!(goal.unwrap(), "\"Fix the subtotal. Never round it.\"");
        assert_eq!(request.unwrap(), "\"Now the tax.\" Only VAT.");
        assert_eq!(pins, ["Keep the cart tiny."]);
    }
}

#[test]
fn a_goal_that_was_written_by_hand_is_carried_whole() {
    let note = without(&handoff(&busy()), "started with");
    let note = note.replace("## Goal\n", "## Goal\n- Ship (by Friday): the totals\n");
    assert_eq!(carried(&brief_of(&note)).goal.unwrap(), "Ship (by Friday): the totals");
}

#[test]
fn a_removed_line_is_not_carried() {
    let note = ["started with", "Pinned", "Still failing"].into_iter();
    let brief = brief_of(&note.fold(handoff(&busy()), |note, part| without(&note, part)));
    lacks(&brief, &["Fix the total", "cart small", "assert 4 == 3"]);
    let Carried { goal, pins, rules, .. } = carried(&brief);
    assert_eq!((goal.unwrap(), pins.len()), ("\"Now the tax.\"".into(), 0));
    assert_eq!(Vec::from_iter(rules.iter().map(|rule| &rule.0)), ["Never round it."]);
}

#[test]
fn derot_s_own_remark_never_becomes_the_goal() {
    let mut log = Log::default();
    for n in 0..9 {
        log.user(&format!("Port module {n}.")).reply("Ported.");
    }
    let note = without(&handoff(&log), "started with");
    has(&note, &["Not shown"]);
    assert_eq!(carried(&brief(&note)).goal.unwrap(), "\"Port module 5.\"");
}

/// An agent may have written it, so it must not come back as something that the user said.
#[test]
fn an_added_rule_travels_in_the_note_and_is_not_quoted_as_the_user_s() {
    let note = handoff(&busy()).replace("## Rules\n", "## Rules\n- No new tables\n");
    let first = brief_of(&note);
    let second = brief(&refreshed("s2", &started_on(&first), &note));
    for brief in [first, second] {
        has(section(&brief, "Rules"), &["> - No new tables"]);
        assert_eq!(brief.matches("No new tables").count(), 1);
    }
}

#[test]
fn an_annotated_error_is_the_latest_until_it_is_fixed() {
    let note = handoff(&busy()).replace("== 3\".", "== 3\". Flaky?");
    has(section(&brief_of(&note), "Latest error"), &["== 3\". Flaky?"]);
    let note = refreshed("s1", &busy(), &note);
    assert_eq!(section(&note, "What was tried").matches("== 3").count(), 1);

    let note = refreshed("s1", busy().edit("tax.py", "b", "c").shell("pytest", 0, PASS), &note);
    has(section(&note, "Earlier notes"), &["Flaky?"]);
    lacks(section(&brief(&note), "Latest error"), &["== 3"]);
}

#[test]
fn an_error_can_be_added_by_hand() {
    let note = handoff(Log::default().user("Fix the total."));
    let note = note + "## What was tried and failed\n- Still failing: the export\n";
    has(section(&brief(&note), "Latest error"), &["> Still failing: the export"]);
}

#[test]
fn another_session_does_not_inherit_a_hand_written_goal() {
    let note = handoff(&busy()).replace("## Goal\n", "## Goal\n- Ship by Friday\n");
    let note = refreshed("s2", Log::default().user("Write the docs."), &note);
    lacks(section(&note, "Goal"), &["Friday", "Fix the total"]);
    has(section(&note, "Earlier notes"), &["- Ship by Friday"]);
}

#[test]
fn other_bullets_and_line_ends_change_nothing() {
    let note = handoff(&busy());
    let reformatted = note.replace("\n- ", "\n*   ").replace('\n', "\r\n");
    assert_eq!(carried(&brief_of(&reformatted)), carried(&brief(&note)));
    assert_eq!(refresh(&draft("s1", &busy()), &reformatted, None).unwrap().kept, 0);
}
