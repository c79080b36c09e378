//! Carries a real log on from a pause: what writing records takes in any format.

use fastrand::Rng;
use jiff::SignedDuration;
use serde_json::Value;

use super::act::Act;
use super::{claude, codex};
use crate::eval::raw::Pause;

pub fn write(agent: &str, pause: &Pause, acts: &[Act], rng: Rng) -> String {
    let mut writer = Writer { now: pause.clone(), rng, text: String::new() };
    match agent {
        "claude" => claude::write(&mut writer, acts),
        _ => codex::write(&mut writer, acts),
    }
    writer.text
}

pub struct Writer {
    pub now: Pause,
    pub rng: Rng,
    text: String,
}

impl Writer {
    pub fn push(&mut self, mut record: Value) {
        self.now.time += SignedDuration::from_millis(self.rng.i64(200..6_000));
        record["timestamp"] = format!("{:.3}", self.now.time).into();
        self.text += &format!("{record}\n");
    }

    pub fn wait(&mut self, minutes: i64) {
        self.now.time += SignedDuration::from_mins(minutes);
    }

    /// The size of the next request.
    pub fn request(&mut self) -> u64 {
        self.now.tokens += self.rng.u64(80..400);
        self.now.tokens
    }

    pub fn id(&mut self, prefix: &str) -> String {
        prefix.chars().chain((0..24).map(|_| self.rng.alphanumeric())).collect()
    }

    pub fn uuid(&mut self) -> String {
        let hex = format!("{:032x}", self.rng.u128(..));
        [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-")
    }

    pub fn absolute(&self, path: &str) -> String {
        format!("{}/{path}", self.now.cwd)
    }
}
