//! Messages typed while the agent works. Those delivered in mid-turn get no `user` record: many
//! versions log them only as they enter the queue.

use derot_session::event::Kind;
use derot_text::{hash, text};
use serde::{Deserialize, Serialize};

use super::user;
use crate::jsonl::Out;

const MAX_WAITING: usize = 8;
const MAX_CHARS: usize = 2_000;

#[derive(Default, Serialize, Deserialize)]
pub struct Queue {
    /// Each with the line on which it entered the queue, since the later records hold no text.
    waiting: Vec<(String, u64)>,
    /// Delivered since the last response, so that a second record of one is passed over.
    delivered: Vec<u64>,
}

impl Queue {
    pub fn operation(&mut self, operation: &str, content: &str, out: &mut Out<'_>) {
        match operation {
            "enqueue" => match user::classify(content, true) {
                // Slash commands wait for the turn's end, and get a record then.
                Kind::Prompt(typed) if !typed.is_empty() && !typed.starts_with('/') => {
                    if self.waiting.len() < MAX_WAITING {
                        self.waiting.push((text::keep(&typed, MAX_CHARS), out.line()));
                    }
                }
                _ => out.emit_all(user::job_ended(content)),
            },
            "remove" => {
                self.delivered.extend(self.waiting.iter().map(|(typed, _)| key(typed)));
                self.delivered.drain(..self.delivered.len().saturating_sub(MAX_WAITING));
                self.waiting.drain(..).for_each(|(typed, at)| out.emit_at(at, Kind::Prompt(typed)));
            }
            "popAll" => self.waiting.clear(),
            _ => {}
        }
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
            let at = self.waiting.iter().position(|(waiting, _)| self::key(waiting) == key);
            self.waiting.remove(at.unwrap_or(0));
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
