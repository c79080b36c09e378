//! Any conversation, in each of the three forms.

use derot_compact::{Options, compact};
use proptest::prelude::*;
use serde_json::Value;

use crate::generate::{Conversation, Step, apis, items, steps};
use crate::validate::{Api, check};

/// All the strings in a value, but for the signatures and types of thinking blocks.
fn strings(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text.as_str()],
        Value::Array(items) => items.iter().flat_map(strings).collect(),
        _ if value["type"] == "thinking" || value["type"] == "redacted_thinking" => {
            strings(&value["thinking"])
        }
        Value::Object(members) => members.values().flat_map(strings).collect(),
        _ => Vec::new(),
    }
}

proptest! {
    #[test]
    fn it_is_valid_idempotent_and_loses_nothing(
        steps in steps(), api in apis(), budget in prop::option::of(300..20_000u64),
    ) {
        let input = Conversation::of(api, &steps).request;
        prop_assert_eq!(check(api, &input), Ok(()), "the generator is wrong");
        let options = budget.map_or(Options::smaller_by(3.0), Options::within);
        let once = compact(&input, &options).unwrap();
        prop_assert_eq!(check(api, &once.messages), Ok(()));
        prop_assert_eq!(&compact(&once.messages, &options).unwrap().messages, &once.messages);

        let kept = strings(&once.messages);
        let is_named = |id: &str| kept.iter().any(|text| text.contains(id));
        let saved: Vec<_> = once.left_out.iter().filter(|piece| is_named(&piece.id)).collect();
        for text in strings(&input).into_iter().filter(|it| !it.is_empty() && !kept.contains(it)) {
            let quoted = Value::from(text).to_string();
            let is_saved = saved.iter().any(|it| it.text.contains(text) || it.text.contains(&quoted));
            prop_assert!(is_saved && !text.starts_with("user:"), "lost {text:?}");
        }
        if once.messages != input {
            let notes: Vec<_> = kept.iter().filter(|it| it.starts_with("[derot] Compacted")).collect();
            prop_assert_eq!(notes.len(), 1);
            prop_assert!(notes[0].contains("- Never edit db/.") && notes[0].contains("Fix the cart."));
        }
        // The last turns, the loaded tools, and the user's words and derot's come to less than this.
        prop_assert!(once.budget < 14_000 || once.tokens_after <= once.budget);
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(48))]

    #[test]
    fn masking_alone_is_valid(steps in steps(), api in apis(), budget in 300..20_000u64) {
        let input = Conversation::of(api, &steps).request;
        let output = compact(&input, &Options::within(budget).results_only()).unwrap().messages;
        prop_assert_eq!(check(api, &output), Ok(()));
        prop_assert_eq!(items(&output).len(), items(&input).len());
    }

    #[test]
    fn manual_thinking_stays(steps in steps(), budget in 300..20_000u64) {
        // Its rule is for a response that begins a turn, not for one that resumes a paused tool.
        let steps: Vec<_> = steps.into_iter().filter(|it| !matches!(it, Step::Program(_) | Step::ServerTool)).collect();
        let mut input = Conversation::of(Api::Anthropic, &steps).request;
        input["thinking"]["type"] = "enabled".into();
        let output = compact(&input, &Options::within(budget)).unwrap().messages;
        prop_assert_eq!(check(Api::Anthropic, &output), Ok(()));
    }

    /// New thinking is signed against the compacted history, as the API would sign it.
    #[test]
    fn every_request_of_a_loop_is_valid(steps in steps(), api in apis(), budget in 1_000..9_000u64) {
        let mut history = Conversation::of(api, &[]);
        for step in &steps {
            history = history.then(step);
            history.request = compact(&history.request, &Options::within(budget)).unwrap().messages;
            prop_assert_eq!(check(api, &history.request), Ok(()));
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(12))]

    #[test]
    fn the_start_changes_only_in_batches(steps in steps(), api in apis(), is_fed_back: bool) {
        let (mut history, mut last, mut batches) = (Conversation::of(api, &[]), Vec::new(), 0);
        for step in &steps {
            history = history.then(step);
            let compacted = compact(&history.request, &Options::within(20_000)).unwrap();
            prop_assert_eq!(check(api, &compacted.messages), Ok(()));
            prop_assert!(compacted.tokens_after <= 20_000);
            // If the list is not fed back, the closing note moves.
            let has_note = |item: &Value| strings(item).iter().any(|it| it.starts_with("[derot] Compacted"));
            let stable = last.iter().position(has_note).filter(|_| !is_fed_back).unwrap_or(last.len());
            batches += u64::from(!items(&compacted.messages).starts_with(&last[..stable]));
            last = items(&compacted.messages).to_vec();
            if is_fed_back {
                history.request = compacted.messages;
            }
        }
        let whole = Conversation::of(api, &steps).request;
        let size = compact(&whole, &Options::within(u64::MAX)).unwrap().tokens_before;
        prop_assert!(batches <= size / 4_000, "{batches} batches in {size} tokens");
    }
}
