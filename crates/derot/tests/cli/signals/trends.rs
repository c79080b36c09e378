//! The signals that go by rates, sizes and times.

use derot_agents::Transcript;

use super::{QUIET, Steps, fires};
use crate::sandbox::Sandbox;

/// Every other read fails.
fn gropes(log: &mut Transcript, times: usize) -> &mut Transcript {
    (0..times).fold(log, |log, _| {
        let input = serde_json::json!({"file_path": format!("/{}.py", log.next_call_id())});
        log.tool("Read", input, Err("File does not exist.")).looks(1)
    })
}

#[test]
fn error_trend() {
    let signal = "error-trend";
    assert_eq!(fires(signal, |log| gropes(log.looks(50), 12)), [true]);
    assert_eq!(fires(signal, |log| gropes(log.looks(200).compacts(), 10)), [true]);
    assert_eq!(fires(signal, |log| gropes(log, 40)), QUIET);
    assert_eq!(fires(signal, |log| gropes(log.looks(12), 4)), QUIET);
    // Checks fail more often than reads, early or late.
    assert_eq!(
        fires(signal, |log| (0..12)
            .fold(log.fails().passes().looks(48), |log, _| log.fails().passes())),
        QUIET
    );
}

#[test]
fn token_spike() {
    let signal = "token-spike";
    assert_eq!(fires(signal, |log| log.looks(2).grows(40_000)), [true]);
    assert_eq!(fires(signal, |log| log.looks(2).grows(40_000).looks(10)), [false]);
    assert_eq!(fires(signal, |log| log.looks(2).grows(16_000)), [false]);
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
    assert_eq!(sandbox.run(&["check", "--json"]).json()["findings"], serde_json::json!([]));
}
