//! Any conversation, in each of the three forms.
#![allow(clippy::unwrap_used)]

use derot_compact::{Options, compact};
use proptest::prelude::*;
use serde_json::{Value, json};

#[derive(Debug, Clone)]
enum Step {
    User,
    Reply(usize),
    /// For each call: which file it reads, and its result's size. Then whether the user speaks too.
    Calls(Vec<(u8, usize)>, bool),
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let calls = prop::collection::vec((0..12u8, 0..400usize), 1..4);
    let step = prop_oneof![
        1 => Just(Step::User),
        1 => (1..200usize).prop_map(Step::Reply),
        6 => (calls, prop::bool::weighted(0.1)).prop_map(|(calls, speaks)| Step::Calls(calls, speaks)),
    ];
    prop::collection::vec(step, 0..50)
}

fn conversation(steps: &[Step], form: u8) -> Vec<Value> {
    let say = |role: &str, text: String| json!({"role": role, "content": text});
    let mut list = Vec::from_iter((form > 0).then(|| say("system", "user: Be brief.".into())));
    list.push(say("user", "user: Fix the cart.\npin: Never edit db/.".into()));
    for (n, step) in steps.iter().enumerate() {
        let (words, last) =
            (format!("user: Also do part {n}."), list.last().unwrap()["role"].clone());
        let (calls, speaks) = match step {
            Step::User | Step::Reply(_) if last == "user" => {
                let size = if let Step::Reply(size) = step { *size } else { 1 };
                list.extend([
                    say("assistant", format!("reply {n} ").repeat(size)),
                    say("user", words),
                ]);
                continue;
            }
            Step::User | Step::Reply(_) => {
                list.push(say("user", words));
                continue;
            }
            Step::Calls(calls, speaks) => (calls, speaks),
        };
        let each = || {
            calls.iter().enumerate().map(|(k, (file, size))| {
                (
                    format!("c{n}_{k}"),
                    json!({"path": format!("f{file}.py")}),
                    format!("line {file} \"é\"\n").repeat(*size),
                )
            })
        };
        match form {
            0 => {
                let thinking = json!({"type": "thinking", "thinking": format!("thought {n}"), "signature": format!("sig{n}")});
                let uses = each().map(|(id, input, _)| json!({"type": "tool_use", "id": id, "name": "read", "input": input}));
                let results = each().map(|(id, _, text)| json!({"type": "tool_result", "tool_use_id": id, "content": text}));
                let also = speaks.then(|| json!({"type": "text", "text": words}));
                list.push(json!({"role": "assistant", "content": Value::from_iter([thinking].into_iter().chain(uses))}));
                list.push(
                    json!({"role": "user", "content": Value::from_iter(results.chain(also))}),
                );
            }
            1 => {
                let uses = each().map(|(id, input, _)| json!({"id": id, "type": "function", "function": {"name": "read", "arguments": input.to_string()}}));
                list.push(json!({"role": "assistant", "content": null, "tool_calls": Value::from_iter(uses)}));
                list.extend(each().map(
                    |(id, _, text)| json!({"role": "tool", "tool_call_id": id, "content": text}),
                ));
            }
            _ => {
                list.push(json!({"type": "reasoning", "encrypted_content": format!("sig{n}")}));
                list.extend(each().map(|(id, input, _)| json!({"type": "function_call", "call_id": id, "name": "read", "arguments": input.to_string()})));
                list.extend(each().map(|(id, _, text)| json!({"type": "function_call_output", "call_id": id, "output": text})));
            }
        }
    }
    list
}

fn strings(value: &Value) -> Vec<String> {
    match value {
        Value::String(text) => vec![text.clone()],
        Value::Array(items) => items.iter().flat_map(strings).collect(),
        Value::Object(members) => members.values().flat_map(strings).collect(),
        _ => Vec::new(),
    }
}

/// By the APIs' rules, and not by the crate's own reader.
fn assert_valid(list: &[Value], form: u8) {
    let mut open: Vec<Value> = Vec::new();
    for (index, item) in list.iter().enumerate() {
        let blocks = || item["content"].as_array().into_iter().flatten();
        let answered = blocks().map(|it| &it["tool_use_id"]).chain([&item["tool_call_id"]]);
        let answered = answered
            .chain(item.get("output").map(|_| &item["call_id"]))
            .filter(|id| id.is_string());
        let answered: Vec<_> = answered.collect();
        assert!(answered.iter().all(|id| open.contains(id)), "{index} answers no call");
        open.retain(|id| !answered.contains(&id));
        assert!(
            open.is_empty() || item["role"] == "tool" || item["call_id"].is_string(),
            "a call before {index} has no result"
        );
        open.extend(
            blocks()
                .chain(item["tool_calls"].as_array().into_iter().flatten())
                .filter_map(|it| it.get("id").cloned()),
        );
        open.extend(item.get("arguments").map(|_| item["call_id"].clone()));
        if form == 0 {
            assert_eq!(item["role"], ["user", "assistant"][index % 2], "{index}");
            assert!(item["content"] != json!([]) && item["content"] != "");
            assert!(
                blocks()
                    .skip_while(|it| it["type"] == "tool_result")
                    .all(|it| it["type"] != "tool_result")
            );
            assert!(
                blocks().all(|it| it["type"] != "tool_use")
                    || blocks().next().unwrap()["signature"].is_string()
            );
        }
    }
    assert!(open.is_empty());
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(64))]

    #[test]
    fn it_is_valid_idempotent_and_loses_nothing(steps in steps(), form in 0..3u8, budget in prop::option::of(300..20_000u64)) {
        let input = Value::from(conversation(&steps, form));
        let options = budget.map_or(Options::smaller_by(3.0), Options::within);
        let once = compact(&input, &options).unwrap();
        let list = once.messages.as_array().unwrap();
        assert_valid(list, form);
        prop_assert_eq!(&compact(&once.messages, &options).unwrap().messages, &once.messages);

        let kept = strings(&once.messages);
        let saved: Vec<_> = once.left_out.iter().filter(|piece| kept.iter().any(|text| text.contains(&piece.id))).collect();
        for text in strings(&input) {
            let quoted = Value::from(&*text).to_string();
            let is_saved = saved.iter().any(|piece| piece.text.contains(&text) || piece.text.contains(&quoted));
            prop_assert!(kept.contains(&text) || is_saved && !text.starts_with("user:"), "lost {text:?}");
        }
        if once.messages != input {
            let note = strings(list.last().unwrap()).join("\n");
            prop_assert!(note.contains("- Never edit db/.") && note.contains("Fix the cart."), "{note}");
        }
        // The largest last turn, every word of the user's and derot's own come to less than this.
        prop_assert!(once.budget < 9_000 || once.tokens_after <= once.budget);
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(12))]

    #[test]
    fn the_start_changes_only_in_batches(steps in steps(), form in 0..3u8, is_fed_back: bool) {
        let (options, whole) = (Options::within(20_000), conversation(&steps, form));
        let (mut history, mut last, mut taken) = (Vec::new(), Vec::<Value>::new(), 0);
        let mut batches = 0;
        for end in (0..=steps.len()).map(|n| conversation(&steps[..n], form).len()) {
            history.extend_from_slice(&whole[std::mem::replace(&mut taken, end)..end]);
            let compacted = compact(&history.clone().into(), &options).unwrap();
            let now = compacted.messages.as_array().unwrap().clone();
            assert_valid(&now, form);
            prop_assert!(compacted.tokens_after <= 20_000);
            // The last message may hold the closing note, which moves if the list is not fed back.
            batches += u64::from(!now.starts_with(&last[..last.len().saturating_sub(usize::from(!is_fed_back))]));
            history = if is_fed_back { now.clone() } else { history };
            last = now;
        }
        let size = compact(&whole.into(), &Options::within(u64::MAX)).unwrap().tokens_before;
        prop_assert!(batches <= size / 4_000, "{batches} batches in {size} tokens");
    }
}

#[test]
fn broken_pairing_is_an_error_and_an_open_call_at_the_end_is_not() {
    let mut list = conversation(&vec![Step::Calls(vec![(1, 300)], false); 9], 1);
    list.pop();
    let compacted = compact(&list.clone().into(), &Options::within(3_000)).unwrap();
    assert_eq!(compacted.messages.as_array().unwrap().last(), list.last());
    assert!(compacted.tokens_after <= 3_000);
    list.remove(3);
    let error = compact(&list.into(), &Options::within(3_000)).unwrap_err().to_string();
    assert!(error.contains("`c0_0`"), "{error}");
}
