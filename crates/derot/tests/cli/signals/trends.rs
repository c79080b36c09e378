//! The signals that go by rates, sizes and times.

use derot_agents::Transcript;
use serde_json::{Value, json};

use super::{QUIET, Steps, fires};
use crate::sandbox::Sandbox;

/// Every other read fails.
fn gropes(log: &mut Transcript, times: usize) -> &mut Transcript {
    (0..times).fold(log, |log, _| {
        let input = json!({"file_path": format!("/{}.py", log.next_call_id())});
        log.tool("Read", input, Err("File does not exist.")).looks(1)
    })
}

/// The report after `steps`, which must have no finding.
fn figures(steps: impl FnOnce(&mut Transcript) -> &mut Transcript) -> Value {
    let sandbox = Sandbox::new();
    let report = sandbox.check(steps(sandbox.session("s1").user("Fix the total.")));
    assert_eq!(report["findings"], json!([]));
    report
}

#[test]
fn the_error_trend_is_a_figure() {
    let rising = figures(|log| gropes(log.looks(50), 12));
    assert_eq!(rising["errors"]["last_third"], json!({"calls": 24, "failed": 12}));
    assert_eq!(rising["errors"]["rising"], true);
    let steady = figures(|log| gropes(log, 40));
    let too_short = figures(|log| gropes(log.looks(12), 4));
    // Checks fail more often than reads, early or late.
    let other_calls = figures(|log| {
        (0..12).fold(log.fails().passes().looks(48), |log, _| log.fails().passes().user("Again."))
    });
    for errors in [steady, too_short, other_calls].map(|report| report["errors"].clone()) {
        assert_eq!((&errors["rise"], &errors["rising"]), (&Value::Null, &false.into()));
    }
}

#[test]
fn the_size_of_replies_is_a_figure() {
    fn turns<'a>(log: &'a mut Transcript, calls: usize, reply: &str) -> &'a mut Transcript {
        (0..4).fold(log, |log, _| log.user("Next.").looks(calls).reply(reply))
    }
    let full = "The discount now applies to each item.";
    let then = |calls| figures(|log| turns(turns(log, 3, full), calls, "Done."))["replies"].clone();
    assert_eq!(then(3), json!({"first_bytes": 38, "last_bytes": 5}));
    assert_eq!(then(1), Value::Null);
}

#[test]
fn token_spike() {
    let signal = "token-spike";
    assert_eq!(fires(signal, |log| log.looks(2).grows(40_000)), [true]);
    assert_eq!(fires(signal, |log| log.looks(2).grows(40_000).looks(10)), [false]);
    assert_eq!(fires(signal, |log| log.looks(2).grows(16_000)), QUIET);
    assert_eq!(fires(signal, |log| (0..8).fold(log.looks(1), |log, _| log.grows(9_000))), QUIET);
    assert_eq!(fires(signal, |log| log.looks(2).compacts().grows(40_000)), QUIET);
}

#[test]
fn long_session() {
    let paced = |minutes: i64| {
        fires("long-session", |log| {
            log.pace = minutes * 60_000;
            log.looks(7)
        })
    };
    assert_eq!((paced(4), paced(3), paced(90)), (vec![true], vec![], vec![]));
}

#[test]
fn a_preview_is_shown_on_request_and_moves_no_verdict() {
    let sandbox = Sandbox::new();
    let mut log = sandbox.session("s1");
    log.user("Fix the total.").set(1, 2).passes().reply("I didn't touch `cart.py`.");
    let report = sandbox.check(&log);
    assert_eq!(
        (&report["verdict"], &report["findings"][0]["points_to"]),
        (&"healthy".into(), &"clash".into())
    );
    sandbox.save(&log);
    assert_eq!(sandbox.run(&["check", "--json"]).json()["findings"], json!([]));
}
