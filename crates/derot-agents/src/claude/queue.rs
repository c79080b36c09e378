//! Messages typed while the agent works. Those delivered in mid-turn get no `user` record: many
//! versions log them only as they enter the queue.

use derot_session::event::Kind;
use derot_text::{hash, text};
use serde::{Deserialize, Serialize};

use super::user;

const MAX_WAITING: usize = 8;
const MAX_CHARS: usize = 2_000;

#[derive(Default, Serialize, Deserialize)]
pub struct Queue {
    waiting: Vec<String>,
    /// Delivered since the last response, so that a second record of one is passed over.
    delivered: Vec<u64>,
}

impl Queue {
    pub fn operation(&mut self, operation: &str, content: &str) -> Vec<Kind> {
        match operation {
            "enqueue" => match user::classify(content, true) {
                // Slash commands wait for the turn's end, and get a record then.
                Kind::Prompt(typed) if !typed.is_empty() && !typed.starts_with('/') => {
                    if self.waiting.len() < MAX_WAITING {
                        self.waiting.push(text::keep(&typed, MAX_CHARS));
                    }
                }
                _ => return user::job_ended(content).into_iter().collect(),
            },
            "remove" => {
                self.delivered.extend(self.waiting.iter().map(|typed| key(typed)));
                self.delivered.drain(..self.delivered.len().saturating_sub(MAX_WAITING));
                return self.waiting.drain(..).map(Kind::Prompt).collect();
            }
            "popAll" => self.waiting.clear(),
            _ => {}
        }
        Vec::new()
    }

    /// Notes a prompt that has a record of its own; false if it was already given.
    pub fn is_new(&mut self, typed: &str) -> bool {
        if self.waiting.is_empty() && self.delivered.is_empty() {
            return true;
        }
        let key = key(typed);
        if let Some(at) = self.delivered.iter().position(|known| *known == key) {
            self.delivered.remove(at);
            return false;
        }
        // A paste is expanded on its way out of the queue, so the text may differ.
        if !self.waiting.is_empty() {
            self.waiting.remove(self.waiting.iter().position(|w| self::key(w) == key).unwrap_or(0));
        }
        true
    }

    pub fn responded(&mut self) {
        self.delivered.clear();
    }
}

fn key(typed: &str) -> u64 {
    hash::of(text::excerpt(typed, 200))
}
