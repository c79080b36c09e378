//! Questions put to the user. Their answers come back by id, so the questions wait in the cursor.

use std::collections::BTreeMap;

use derot_session::event::Answer;
use derot_text::text;
use serde::Deserialize;
use serde_json::Value;

use crate::json::{list, string};

/// Each question's id and text, masked.
pub fn questions(input: &Value) -> Vec<(String, String)> {
    let asked = list(&input["questions"]).take(16);
    let kept = |question: &Value, key| Some(text::excerpt(&string(question, key)?, 400));
    asked.filter_map(|question| kept(question, "id").zip(kept(question, "question"))).collect()
}

pub fn answers(questions: &[(String, String)], output: &str) -> Vec<Answer> {
    #[derive(Deserialize)]
    struct Answers<T> {
        answers: T,
    }
    type ById = Answers<BTreeMap<String, Answers<Vec<String>>>>;
    let Ok(given) = serde_json::from_str::<ById>(output) else { return Vec::new() };
    let answer = |(id, question): &(String, String)| {
        let chosen = given.answers.get(id)?.answers.iter();
        let chosen: Vec<_> = chosen.map(|a| a.strip_prefix("user_note: ").unwrap_or(a)).collect();
        (!chosen.is_empty())
            .then(|| Answer { question: question.clone(), answer: chosen.join("; ") })
    };
    questions.iter().filter_map(answer).collect()
}
