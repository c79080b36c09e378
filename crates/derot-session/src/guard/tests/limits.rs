//! Lines that are too deep or too long to follow in full.

use super::rules::no_writes;
use super::*;

/// Lines past a limit, each of which ends by running `command`.
fn past_limits(command: &str) -> Vec<String> {
    let nested =
        |open: &str, close: &str| format!("{}{command}{}", open.repeat(14), close.repeat(14));
    vec![
        nested("echo $(", ")"),
        nested("echo \"$(", ")\""),
        nested("( ", " )"),
        nested("if true; then ", "; fi"),
        "true; ".repeat(9000) + command,
        "true && ".repeat(3000) + command,
        "true | ".repeat(3000) + command,
    ]
}

#[test]
fn a_rough_reading_still_finds_a_plain_breach() {
    for line in past_limits("cat .env") {
        let denial = shell(&line).ruling(&Policy::default(), &NoDisk).denial;
        assert_eq!(denial.map(|it| it.what).as_deref(), Some("reading .env"), "{}", &line[..20]);
    }
    for line in past_limits("rm db/a.sql") {
        let denial = shell(&line).ruling(&no_writes(), &NoDisk).denial;
        assert_eq!(
            denial.map(|it| it.what).as_deref(),
            Some("changing db/a.sql"),
            "{}",
            &line[..20]
        );
    }
}

#[test]
fn the_users_guards_deny_what_cannot_be_checked_and_the_defaults_report_it() {
    let others = ["eval ".repeat(20), "env ".repeat(20), "f() { f; }; f; ".into()];
    let braces = "rm ".to_owned() + &"{a,b}".repeat(9);
    for line in past_limits("ls").into_iter().chain(others.map(|it| it + "ls")).chain([braces]) {
        let by_default = shell(&line).ruling(&Policy::default(), &NoDisk);
        assert!(by_default.denial.is_none() && by_default.unread.is_some(), "{}", &line[..15]);
        let denial = shell(&line).ruling(&no_writes(), &NoDisk).denial;
        assert!(denial.is_some_and(|it| it.is_unchecked), "{}", &line[..15]);
    }
    let denial = shell(&past_limits("ls")[0]).ruling(&no_writes(), &NoDisk).denial;
    insta::assert_snapshot!(denial.unwrap().text(), @"[derot] Denied: this line cannot be checked against the user's guards, because it is nested too deeply. Split it into simpler commands.");
}

#[test]
fn a_syntax_error_or_a_long_plain_line_is_no_ground_for_denial() {
    let ruling = shell("ls; if true; then").ruling(&no_writes(), &NoDisk);
    assert_eq!((ruling.denial, ruling.unread), (None, Some("it does not parse as a shell line")));
    for line in ["ls; ".repeat(500), "for i in {1..1000}; do ls; done".into()] {
        assert_eq!(shell(&line).ruling(&no_writes(), &NoDisk), Ruling::default());
    }
}
