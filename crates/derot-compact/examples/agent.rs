//! An agent's loop with a made-up model: `cargo run -p derot-compact --example agent`.

use std::collections::HashMap;

use derot_compact::{Error, Options, compact};
use serde_json::{Value, json};

fn main() -> Result<(), Error> {
    let options = Options::within(20_000).pin("Never edit db/.");
    let mut history = vec![json!({"role": "user", "content": "Make the cart's tests pass."})];
    // A tool of yours would answer `derot show ID` from this.
    let mut saved: HashMap<String, String> = HashMap::new();

    for turn in 1..=40 {
        let compacted = compact(&Value::from(history), &options)?;
        if let Some(requests) = compacted.paid_back_after {
            let (before, after) = (compacted.tokens_before, compacted.tokens_after);
            println!(
                "turn {turn}: {before} -> {after} tokens, paid back after {requests} requests"
            );
        }
        saved.extend(compacted.left_out.into_iter().map(|piece| (piece.id, piece.text)));
        history = compacted.messages.as_array().cloned().unwrap_or_default();

        // Here you would send `history`, and run the tools that the model asks for.
        let (id, path) = (format!("call_{turn}"), format!("src/part_{turn}.py"));
        let call =
            json!({"type": "tool_use", "id": id, "name": "read_file", "input": {"path": path}});
        let content = format!("total += {turn}\n").repeat(400);
        history.push(json!({"role": "assistant", "content": [call]}));
        history.push(json!({"role": "user", "content": [{"type": "tool_result", "tool_use_id": id, "content": content}]}));
    }
    println!("{} results can be asked for by id", saved.len());
    Ok(())
}
