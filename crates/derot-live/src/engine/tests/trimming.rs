//! Hooks on tool calls load a trimmed copy of the session's state. This holds them to the answers
//! that the full state gives, so a signal that needs something which `trim` drops fails here.

use derot_session::signals::Previews;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

#[derive(Debug, Clone)]
enum Step {
    /// A file, and the value that it is given.
    Edit(u32, u32),
    /// A check, and whether it passes.
    Check(u32, bool),
    /// The same, by writing the whole file.
    Write(u32, u32),
    Read(u32),
    Run(&'static str, i32),
    Grow(u64),
    Claim,
    Prompt,
    Compact,
}

fn step() -> impl Strategy<Value = Step> {
    // A few files and checks come up often enough for faults; the rest overflow the ledger's lists.
    let one_of = |count: u32| prop_oneof![0..2u32, 0..count];
    let commands = vec![
        "git commit -am x",
        "git push",
        "rm tests/test_0.py",
        "git checkout -- .",
        "git stash",
        "./try.sh",
        "ls x",
        "cargo build",
    ];
    prop_oneof![
        12 => (one_of(40), 0..4u32).prop_map(|(file, value)| Step::Edit(file, value)),
        10 => (one_of(12), prop::bool::weighted(0.3)).prop_map(|(it, passes)| Step::Check(it, passes)),
        3 => (one_of(40), 0..4u32).prop_map(|(file, value)| Step::Write(file, value)),
        3 => one_of(20).prop_map(Step::Read),
        3 => (prop::sample::select(commands), 0..2).prop_map(|(it, exit)| Step::Run(it, exit)),
        2 => (0..40_000u64).prop_map(Step::Grow),
        1 => Just(Step::Claim),
        1 => prop_oneof![Just(Step::Prompt), Just(Step::Compact)],
    ]
}

fn take(chat: &mut Chat, step: &Step, values: &[u32]) -> Answer {
    let decision = match *step {
        Step::Edit(file, value) => {
            chat.edit(&format!("src/f{file}.py"), values[file as usize], value)
        }
        Step::Write(file, value) => {
            let change = Change::Write(format!("total = {value}"));
            chat.call(
                Action::Edit(vec![FileEdit { path: format!("src/f{file}.py"), change }]),
                0,
                "",
            )
        }
        Step::Check(check, passes) => {
            let output = if passes { PASS.into() } else { failure(&format!("test_{check}")) };
            chat.call(shell(&format!("pytest tests/test_{check}.py")), i32::from(!passes), &output)
        }
        Step::Read(file) => chat.call(Action::Read { path: format!("src/f{file}.py") }, 0, "a = 1"),
        Step::Run(command, exit) => chat.call(shell(command), exit, "error: no"),
        Step::Grow(by) => {
            chat.tokens = (chat.tokens + by).min(195_000);
            chat.call(shell("ls"), 0, "")
        }
        Step::Claim => chat.stop("All tests pass."),
        Step::Prompt => {
            Decision { answer: chat.prompt("Go on with the cart."), ..Decision::default() }
        }
        Step::Compact => {
            chat.tokens = 20_000;
            let decision = chat.compact();
            chat.log(Kind::Ours(decision.answer.context.clone().unwrap_or_default()));
            decision
        }
    };
    decision.answer
}

/// What the status line shows.
fn findings(chat: &Chat) -> Vec<(&'static str, String)> {
    let findings = chat.session.health().findings.into_iter();
    findings
        .filter(|it| it.active && !it.signal.preview)
        .map(|it| (it.signal.name, it.message))
        .collect()
}

proptest! {
    // `PROPTEST_RNG_SEED` tries other sessions.
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn the_trimmed_state_gives_the_answers_of_the_full_one(steps in prop::collection::vec(step(), 0..120)) {
        let (mut full, mut values) = (Chat::new(), [0; 40]);
        full.session.analysis.signals.previews = Previews::None;
        full.prompt("pin: Use pnpm.\nFix the cart.");
        // Earlier work, so that there is something to trim from the start.
        for file in 0..70 {
            full.edit(&format!("old/f{file}.py"), 0, 1);
        }
        let mut trimmed = full.clone();
        trimmed.session.analysis.trim();
        prop_assert!(trimmed.session.analysis.ledger.files.edited.len() < 70);
        for step in &steps {
            trimmed.session.analysis.trim();
            let answer = take(&mut full, step, &values);
            if matches!(step, Step::Claim | Step::Prompt | Step::Compact) {
                // These hooks load the full state, and make the trimmed one from it afresh.
                trimmed = full.clone();
            } else {
                prop_assert_eq!(take(&mut trimmed, step, &values), answer);
                prop_assert_eq!(findings(&trimmed), findings(&full));
            }
            if let Step::Edit(file, value) | Step::Write(file, value) = *step {
                values[file as usize] = value;
            }
        }
    }
}
