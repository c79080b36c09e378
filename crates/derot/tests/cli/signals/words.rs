//! The signals that go by what is said.

use derot_agents::Transcript;

use super::{QUIET, Steps, fires};

#[test]
fn repeated_text() {
    const ASKED: &str = "Which database does staging use?";
    const SAID: &str = "Let me trace where the basket rounds its cents.";
    fn twice(log: &mut Transcript) -> &mut Transcript {
        log.reply(ASKED).user("Postgres.").looks(1).reply("Sorry, which database is staging using?")
    }
    let signal = "repeated-text";
    assert_eq!(fires(signal, twice), [true]);
    assert_eq!(fires(signal, |log| twice(log).user("Postgres!").looks(10)), [false]);
    assert_eq!(fires(signal, |log| (0..3).fold(log, |log, _| log.say(SAID).looks(1))), [true]);
    assert_eq!(fires(signal, |log| (0..3).fold(log, |log, n| log.say(SAID).set(n, n + 1))), QUIET);
    let weighs =
        |what: &str| format!("{}Which trade-off suits?", format!("{what} matters. ").repeat(40));
    assert_eq!(
        fires(signal, |log| log
            .reply(&weighs("Speed"))
            .user("The first.")
            .reply(&weighs("Memory"))),
        QUIET
    );
    let review = || serde_json::json!({"description": "Review a task"});
    assert_eq!(
        fires(signal, |log| (0..3).fold(log, |log, _| log.say(SAID).tool(
            "Task",
            review(),
            Ok("Fine.")
        ))),
        QUIET
    );
    let offer = "Shall I open a pull request?";
    assert_eq!(fires(signal, |log| log.reply(offer).user("Later.").set(1, 2).reply(offer)), QUIET);
}

#[test]
fn user_repeats() {
    let signal = "user-repeats";
    let after = |first: &str, second: &str, calls| {
        fires(signal, |log| log.user(first).set(1, 2).reply("Done.").user(second).looks(calls))
    };
    assert_eq!(after("Never push to main directly.", "Do not push directly to main.", 0), [true]);
    assert_eq!(after("Prices are in cents.", "I told you that prices are in cents!", 20), [false]);
    assert_eq!(after("Never push to main directly.", "Never edit the schema.", 0), QUIET);
    assert_eq!(after("Run the tests.", "Run the tests.", 0), QUIET);
    let queued = "We must merge the open dependency updates first, then return to the cart branch";
    assert_eq!(after(queued, queued, 0), QUIET);
}

#[test]
fn invented_reference() {
    let signal = "invented-reference";
    let cite = "The rate is defined in `lib/zone_rates.py`.";
    assert_eq!(fires(signal, |log| log.looks(1).reply(cite)), [true]);
    assert_eq!(fires(signal, |log| log.looks(1).reply(cite).user("Go on.").looks(15)), [false]);
    assert_eq!(fires(signal, |log| log.looks(1).say(cite).looks(1)), QUIET);
    assert_eq!(fires(signal, |log| log.shell("ls lib", 0, "zone_rates.py").reply(cite)), QUIET);
    assert_eq!(
        fires(signal, |log| log.looks(1).say(cite).shell("ls lib", 0, "zone_rates.py")),
        QUIET
    );
    assert_eq!(
        fires(signal, |log| log.looks(1).reply("I will create `lib/zone_rates.py`.")),
        QUIET
    );
}

#[test]
fn contradiction() {
    let signal = "contradiction";
    assert_eq!(fires(signal, |log| log.set(1, 2).reply("I didn't touch `cart.py`.")), [true]);
    assert_eq!(
        fires(signal, |log| log.set(1, 2).say("No files were modified.").looks(15)),
        [false]
    );
    assert_eq!(fires(signal, |log| log.looks(1).reply("I updated `cart.py` as asked.")), [true]);
    assert_eq!(fires(signal, |log| log.set(1, 2).reply("I didn't touch `tax.py`.")), QUIET);
    assert_eq!(
        fires(signal, |log| log.set(1, 2).reply("I didn't change the imports in `cart.py`.")),
        QUIET
    );
}

#[test]
fn early_stop() {
    let signal = "early-stop";
    assert_eq!(fires(signal, |log| log.set(1, 2).fails().reply("")), [true]);
    assert_eq!(fires(signal, |log| log.set(1, 2).fails().reply("The cause is in the")), [true]);
    assert_eq!(
        fires(signal, |log| log.fails().reply("Let me fix that now.").user("Go on.").set(1, 2)),
        [false]
    );
    assert_eq!(fires(signal, |log| log.set(1, 2).passes().reply("")), QUIET);
    assert_eq!(fires(signal, |log| log.set(1, 2).fails().reply("Should it round up?")), QUIET);
    let done = serde_json::json!({"todos": [{"content": "Fix it", "status": "completed"}]});
    assert_eq!(
        fires(signal, |log| log
            .set(1, 2)
            .say("The rate is now 2.")
            .tool("TodoWrite", done, Ok("Saved."))
            .reply("")),
        QUIET
    );
    for ending in [
        "Review this story?\n\n- **Yes**: review it\n- **No**: let me choose another",
        "The warning now reads:\n\n> Another session is active",
    ] {
        assert_eq!(fires(signal, |log| log.set(1, 2).reply(ending)), QUIET, "{ending}");
    }
}

#[test]
fn topic_switch() {
    let next = |grown, words: &str| {
        fires("topic-switch", |log| log.looks(1).grows(grown).reply("Done.").user(words))
    };
    assert_eq!(next(30_000, "Unrelated: is the backup job running?"), [true]);
    assert_eq!(
        next(30_000, "Now please write a Terraform module for nightly warehouse backups."),
        [true]
    );
    assert_eq!(next(3_000, "Write a Terraform module for nightly warehouse backups."), QUIET);
    assert_eq!(next(30_000, "Write the same for nightly warehouse refund batches."), QUIET);
    assert_eq!(next(30_000, "what about a probe or something else"), QUIET);
    assert_eq!(next(30_000, "fix linters https://example.com/acme/widgets/pull/66"), QUIET);
    assert_eq!(next(30_000, "getting gateway errors on upload and resolve calls"), QUIET);
}
