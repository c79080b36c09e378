//! Claude Code sessions with what the fixtures lack: faults, rewinds and replayed records.

use derot_agents::Transcript;
use proptest::collection::vec;
use proptest::prelude::{Just, Strategy, prop_oneof};
use proptest::sample::Index;
use serde_json::json;

#[derive(Debug, Clone)]
pub enum Step {
    Prompt,
    Claim,
    Read,
    Edit(u8),
    /// 0 passes; any other number is a failure of its own.
    Check(u8),
    Commit,
    Compact,
    /// The user goes back to an earlier prompt, and types another.
    Rewind(Index),
    /// The log repeats this many of its records.
    Replay(Index, usize),
    ClockGoesBack,
}

pub fn any() -> impl Strategy<Value = Vec<Step>> {
    let at = proptest::prelude::any::<Index>;
    let step = prop_oneof![
        3 => Just(Step::Prompt),
        2 => Just(Step::Claim),
        2 => Just(Step::Read),
        6 => (0..3_u8).prop_map(Step::Edit),
        6 => (0..3_u8).prop_map(Step::Check),
        1 => Just(Step::Commit),
        1 => Just(Step::Compact),
        2 => at().prop_map(Step::Rewind),
        2 => (at(), 1..12_usize).prop_map(|(from, count)| Step::Replay(from, count)),
        1 => Just(Step::ClockGoesBack),
    ];
    vec(step, 1..80)
}

/// A session that goes round in circles, and then claims success.
pub fn troubled() -> String {
    use Step::*;
    let circle = [Check(1), Edit(1), Check(1), Edit(2), Check(1), Edit(1), Check(0), Edit(2)];
    write(&[&circle[..], &[Commit, Read, Read, Read, Check(1), Check(1), Check(1), Claim]].concat())
}

pub fn write(steps: &[Step]) -> String {
    let mut session = Transcript::new("5e55", "/home/dev/shop");
    let (mut log, mut copied, mut version) = (String::new(), 0, 0);
    let mut turns = vec![None];
    session.user("Fix the cart total, and never edit the tests.");
    for step in steps {
        match step {
            Step::Prompt | Step::Rewind(_) => {
                session.reply("That is as far as I got.");
                if let Step::Rewind(turn) = step {
                    session.parent = turn.get(&turns).clone();
                }
                turns.push(session.parent.clone());
                session.user(&format!("The total is still wrong in case {}.", turns.len()))
            }
            Step::Claim => session.reply("All tests pass."),
            Step::Read => session.read("cart.py", &format!("return {version}")),
            Step::Edit(new) => {
                let old = std::mem::replace(&mut version, *new);
                session.edit("cart.py", &format!("return {old}"), &format!("return {new}"))
            }
            Step::Check(0) => session.shell("pytest", 0, "=== 3 passed in 0.02s ==="),
            Step::Check(got) => {
                let failure = format!("FAILED test_cart.py::test_total - assert {got} == 3");
                session.shell("pytest", 1, &format!("{failure}\n=== 1 failed in 0.02s ==="))
            }
            Step::Commit => session.shell("git commit -am Round", 0, "[main 3f9c2ab] Round"),
            Step::Compact => session.record(
                json!({"type": "system", "subtype": "compact_boundary", "parentUuid": null}),
            ),
            Step::Replay(..) => &mut session,
            Step::ClockGoesBack => {
                session.time -= 3_600_000;
                &mut session
            }
        };
        log += &session.text()[copied..];
        copied = session.text().len();
        if let Step::Replay(from, count) = step {
            let lines: Vec<_> = session.text().split_inclusive('\n').collect();
            log.extend(lines.iter().skip(from.index(lines.len())).take(*count).copied());
        }
    }
    log
}
