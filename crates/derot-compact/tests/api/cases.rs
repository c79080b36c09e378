//! Single requests for which there is one right answer.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use derot_compact::{Compacted, Options, compact};
use serde_json::{Value, json};

use crate::generate::{Conversation, Step, items};
use crate::validate::{Api, check};

fn reads(count: u8) -> Vec<Step> {
    (0..count).map(|file| Step::Calls(vec![(file + 4, 300)], false)).collect()
}

fn request(api: Api, parts: &[&[Step]]) -> Value {
    Conversation::of(api, &parts.concat()).request
}

#[track_caller]
fn within(budget: u64, api: Api, request: &Value) -> Compacted {
    let once = compact(request, &Options::within(budget)).unwrap();
    assert!(once.tokens_before > budget && once.tokens_after <= budget, "{}", once.tokens_after);
    assert_eq!(check(api, &once.messages), Ok(()));
    once
}

fn tokens(block: Value) -> u64 {
    let list = json!([{"role": "user", "content": [block]}]);
    compact(&list, &Options::within(u64::MAX)).unwrap().tokens_before
}

#[test]
fn thinking_stays_up_to_the_first_edit_and_the_rest_is_saved() {
    let input = request(Api::Anthropic, &[&reads(11)]);
    let once = within(9_000, Api::Anthropic, &input);
    let thinks = |item: &Value| item["content"][0]["type"].to_string().contains("thinking");
    let list = items(&once.messages);
    assert_eq!((0..list.len()).filter(|at| thinks(&list[*at])).collect::<Vec<_>>(), [1]);
    assert_eq!(list.len(), items(&input).len());
    assert!(once.left_out.iter().any(|piece| piece.text.contains("thought 11 ")));
}

#[test]
fn calls_that_came_with_thinking_wait_for_their_results() {
    let mut input = request(Api::Anthropic, &[&reads(11)]);
    input["messages"].as_array_mut().unwrap().pop();
    let once = compact(&input, &Options::within(9_000)).unwrap();
    assert!(once.is_postponed && once.messages == input);
}

#[test]
fn a_system_message_keeps_its_place_and_the_results_before_it() {
    let system = [Step::System(1)];
    let input = request(Api::Anthropic, &[&reads(3), &system, &reads(40), &system]);
    let once = within(2_500, Api::Anthropic, &input);
    let (list, old) = (items(&once.messages), items(&input));
    assert_eq!(list.iter().filter(|item| item["role"] == "system").count(), 2);
    assert_eq!(list.last(), old.last());
    let results = &list[list.len() - 2]["content"];
    assert_eq!(results[0], old[old.len() - 2]["content"][0]);
    assert!(results[1]["text"].as_str().unwrap().contains("Never edit db/."));
}

#[test]
fn a_programmatic_result_is_sent_alone_and_costs_nothing() {
    let mut input = request(Api::Anthropic, &[&reads(12), &[Step::Program(3)]]);
    let last = items(&input).len() - 1;
    input["messages"][last]["content"][0]["content"] = "row\n".repeat(50_000).into();
    let once = within(6_000, Api::Anthropic, &input);
    assert!(items(&once.messages).ends_with(&items(&input)[last - 4..]));
}

#[test]
fn a_signed_compaction_stays_first() {
    let mut input = request(Api::Anthropic, &[&reads(40)]);
    let block = json!({"type": "compaction", "content": "So far.", "signature": "a"});
    input["messages"]
        .as_array_mut()
        .unwrap()
        .insert(0, json!({"role": "assistant", "content": [block]}));
    // The first block was signed without the compaction before it.
    input["messages"][2]["content"].as_array_mut().unwrap().remove(0);
    within(3_000, Api::Anthropic, &input);
}

#[test]
fn outputs_for_a_stored_response_stay_whole_and_first() {
    let mut input = request(Api::Responses, &[&[Step::ToolSearch(false)], &reads(40)]);
    let output =
        json!({"type": "function_call_output", "call_id": "old", "output": "x ".repeat(900)});
    input["input"].as_array_mut().unwrap().insert(0, output.clone());
    let error = compact(&input, &Options::within(4_000)).unwrap_err().to_string();
    assert!(error.contains("`old` answers no call"), "{error}");

    input["previous_response_id"] = "resp_1".into();
    let once = within(4_000, Api::Responses, &input);
    assert_eq!(items(&once.messages)[0], output);
    assert!(items(&once.messages).iter().any(|item| item["type"] == "tool_search_output"));
    for alone in [
        json!({"conversation": "conv_1", "input": [output]}),
        json!({"input": [{"id": "fc_1"}, output]}),
        json!([output]),
        json!({"input": "Fix the cart."}),
    ] {
        assert_eq!(compact(&alone, &Options::within(1)).unwrap().messages, alone);
    }
}

#[test]
fn a_responses_list_of_plain_messages_gets_no_anthropic_blocks() {
    let say = |n: usize| match n % 2 {
        0 => json!({"role": "user", "content": "Go on."}),
        _ => json!({"role": "assistant", "content": "A long reply. ".repeat(300)}),
    };
    let list = Value::from_iter((0..21).map(say));
    let bare = compact(&list, &Options::within(3_000)).unwrap().messages;
    assert!(bare != list && check(Api::Responses, &json!({"input": bare})).is_ok());
    within(3_000, Api::Responses, &json!({"input": list}));
}

#[test]
fn a_compaction_trigger_stays_last() {
    let mut input = request(Api::Responses, &[&reads(12)]);
    input["input"].as_array_mut().unwrap().push(json!({"type": "compaction_trigger"}));
    let once = within(6_000, Api::Responses, &input);
    assert_eq!(items(&once.messages).last(), items(&input).last());
}

#[test]
fn broken_pairing_is_an_error_and_an_open_call_at_the_end_is_not() {
    for api in [Api::Chat, Api::Responses] {
        let mut list =
            items(&request(api, &[&[Step::Calls(vec![(1, 9)], true)], &reads(9)])).to_vec();
        list.pop();
        let compacted = compact(&list.clone().into(), &Options::within(3_000)).unwrap();
        assert_eq!(compacted.messages.as_array().unwrap().last(), list.last());
        assert!(compacted.tokens_after <= 3_000);
        list.remove(3);
        let error = compact(&list.into(), &Options::within(3_000)).unwrap_err().to_string();
        assert!(error.contains("`c1_0` before it has no result"), "{error}");
    }
}

#[test]
fn a_pdf_counts_by_its_pages_in_every_form() {
    let objects =
        format!("<</Type /Pages>>{}", "<</Type /Page>><</Type/Page/Parent 1 0 R>>".repeat(2));
    let packed = miniz_oxide::deflate::compress_to_vec_zlib(objects.as_bytes(), 6);
    let packed = [b"<</Type /ObjStm>>\nstream\r\n", &packed[..], b"\nendstream"].concat();
    for objects in [objects.as_bytes(), &packed] {
        let data = STANDARD.encode([b"%PDF-1.5\n", objects, &[7; 300_000]].concat());
        let url = format!("data:application/pdf;base64,{data}");
        for block in [
            json!({"type": "document", "source": {"type": "base64", "data": data}}),
            json!({"type": "input_file", "file_data": url}),
            json!({"type": "file", "file": {"file_data": url}}),
        ] {
            assert_eq!(tokens(block) / 100, 4 * 23);
        }
    }
}

#[test]
fn other_media_are_not_text_but_a_text_document_is() {
    let data = "QUJD".repeat(350_000);
    for block in [
        json!({"type": "image", "source": {"type": "base64", "data": data}}),
        json!({"type": "image_url", "image_url": {"url": data}}),
        json!({"type": "input_image", "image_url": data}),
        json!({"type": "input_audio", "input_audio": {"data": data, "format": "mp3"}}),
        json!({"type": "document", "source": {"type": "base64", "data": data}}),
    ] {
        assert!((500..2_500).contains(&tokens(block)));
    }
    let text = json!({"type": "document", "source": {"type": "text", "data": data}});
    assert_eq!(tokens(text) / 1_000, 400);
    let csv = json!({"type": "input_file", "file_data": format!("data:text/csv;base64,{data}")});
    assert_eq!(tokens(csv) / 1_000, 300);
}
