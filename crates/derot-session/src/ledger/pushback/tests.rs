use super::*;
use crate::event::{Action, Kind, Meta, Sink, Status, ToolResult};
use crate::moment::Moment;
use crate::tests::{Log, PASS};

const REPORT: &str = "The cart total is wrong when I add a coupon: it shows 0.";

/// The agent has made its first fix for a problem that the session began with.
fn fixed_once() -> Log {
    let mut log = Log::default();
    log.user(REPORT).edit("cart.py", "total = 0", "total = 1").reply("Fixed the rounding.");
    log
}

fn kinds(log: &Log) -> Vec<PushbackKind> {
    log.ledger().pushback.all.iter().map(|it| it.kind).collect()
}

fn failed_fixes(log: &Log) -> usize {
    log.ledger().pushback.symptoms.in_loop().map_or(0, |symptom| symptom.rounds.len())
}

#[test]
fn a_failed_fix_is_found_in_many_languages() {
    for words in [
        "nope, the total is still zero",
        "that didn't help, same thing with the coupon",
        "sigue saliendo cero en el total",
        "o total continua errado",
        "die Summe ist immer noch falsch",
        "le total est toujours faux, ça ne marche pas",
        "сумма всё ещё неправильная",
        "总价还是不对",
        "合計がまだ直っていません",
        "합계가 아직도 안 맞아요",
    ] {
        assert_eq!(failed_fixes(fixed_once().user(words)), 1, "{words}");
    }
}

#[test]
fn a_correction_is_found_in_many_languages() {
    for words in [
        "no, I meant the shipping fee, not the coupon",
        "why did you change the tax code? I didn't ask for that",
        "no te pedí que cambiaras los impuestos",
        "Nein, ich meinte die Versandkosten",
        "я не просил трогать налоги",
        "不是，我说的是运费",
        "そうじゃなくて、送料のことです",
    ] {
        assert_eq!(kinds(fixed_once().user(words)), [PushbackKind::Correction], "{words}");
    }
}

#[test]
fn ordinary_prompts_are_no_pushback() {
    for words in [
        "is the old coupon table still needed?",
        "great, now add a page for gift cards",
        "commit and push",
        "Thanks. Now log an error if the cart is still empty.",
        "Show \"Payment failed, try again\" on error.",
        "add error handling for when the payment fails",
        "no need for a migration, go ahead",
        "/review it still fails",
        "次はクーポンの一覧画面を追加してください",
    ] {
        assert_eq!(kinds(fixed_once().user(words)), [], "{words}");
    }
}

#[test]
fn nobody_pushes_back_before_the_agent_has_worked_or_as_a_subagent() {
    assert_eq!(kinds(Log::default().user("it's still broken, same error")), []);
    let mut log = fixed_once();
    assert_eq!(kinds(log.meta(Meta::Parent("main".into())).user("still broken, same error")), []);
}

#[test]
fn each_round_holds_its_fix_and_what_the_user_said_of_it() {
    let mut log = fixed_once();
    log.user("still zero").edit("coupon.py", "a", "b").reply("It was the cache.");
    log.user("commit it").reply("Committed.").user("tried it, the total is still wrong");
    let symptom = log.ledger().pushback.symptoms.in_loop().unwrap();
    assert_eq!(symptom.report.as_ref().unwrap().text, REPORT);
    let told = symptom.rounds.iter().map(|it| {
        (it.attempt.paths.join(" "), it.attempt.account.as_str(), it.verdict.text.as_str())
    });
    assert_eq!(
        Vec::from_iter(told),
        [
            ("cart.py".to_owned(), "Fixed the rounding.", "still zero"),
            ("coupon.py".to_owned(), "It was the cache.", "tried it, the total is still wrong"),
        ]
    );
}

#[test]
fn adding_to_a_report_is_no_new_round_and_a_withdrawn_one_goes() {
    let mut log = fixed_once();
    log.user("still zero").event(Kind::Interrupted).user("still zero, same as before");
    assert_eq!(failed_fixes(&log), 1);
    let (mut log, first) = (Log::default(), "the page crashes:\n```\nTypeError: x is null\n```");
    log.user("Add a cart page.").edit("cart.js", "a", "b").reply("Added.").user(first);
    assert_eq!(failed_fixes(log.event(Kind::Interrupted).user(&format!("{first}\nin Safari"))), 0);
    let mut log = fixed_once();
    log.user("still zero").event(Kind::Withdrawn { line: 5 });
    assert_eq!((failed_fixes(&log), log.ledger().pushback.failures), (0, 0));
}

#[test]
fn a_loop_is_no_good_time_to_stop_until_it_works_or_the_user_moves_on() {
    let mut log = fixed_once();
    log.user("still zero").edit("cart.py", "a", "b").shell("pytest", 0, PASS).reply("Fixed.");
    assert!(Moment::of(log.ledger()).why.contains("fix loop"));
    assert!(Moment::of(log.clone().user("that works now, thanks").ledger()).good);
    log.user("add a page for gift cards").reply("Added.");
    assert_eq!(failed_fixes(&log), 1);
    assert_eq!(failed_fixes(log.user("now write the release notes")), 0);
}

#[test]
fn only_a_run_that_could_show_the_symptom_tries_a_fix() {
    let is_untried = |said: &str, command: &str| {
        let mut log = fixed_once();
        log.user(said).edit("cart.ts", "a", "b").shell(command, 0, "ok");
        log.ledger().pushback.symptoms.has_untried_fix()
    };
    for command in ["git diff", "npx tsc --noEmit", "npx eslint .", "git commit -am fix"] {
        assert!(is_untried("still zero", command), "{command}");
    }
    for command in ["npm test", "node repro.js", "curl localhost:3000/cart"] {
        assert!(!is_untried("still zero", command), "{command}");
    }
    assert!(!is_untried("the build still fails", "npx tsc --noEmit"));
}

#[test]
fn a_refusal_with_a_reason_is_a_correction_of_that_call() {
    let reason = Some("no, I told you not to push to main".to_owned());
    let push = Action::Shell { command: "git push".into(), cwd: None };
    let mut log = fixed_once();
    log.call(push, ToolResult { status: Status::Rejected, reason, ..ToolResult::default() });
    let answered = &log.ledger().pushback.all[0].answered;
    assert_eq!(*answered, Some(Answered::Call("`git push`".into())));
}

#[test]
fn a_foreseen_prompt_keeps_the_scores_that_it_was_given() {
    let mut analysis = crate::analysis::Analysis::default();
    let add = |analysis: &mut crate::analysis::Analysis, kind| {
        analysis.event(crate::event::Event {
            place: Place::default(),
            origin: Default::default(),
            kind,
        });
    };
    add(&mut analysis, Kind::Reply("Done.".into()));
    let scores = Scores { failure: -9.0, correction: 9.0, again: -9.0, solved: -9.0, problem: 0.0 };
    analysis.ledger.foresee_as("a page\n\nfor gift cards", scores);
    add(&mut analysis, Kind::Prompt("a page for gift cards".into()));
    assert_eq!(analysis.ledger.pushback.corrections, 1);
}
