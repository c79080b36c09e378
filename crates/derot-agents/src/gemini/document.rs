//! The older log: one JSON document, rewritten on every change. One that is cut short gives the
//! messages before the cut.

use derot_session::event::Sink;

use super::chat::Chat;
use crate::Tally;
use crate::jsonl::{Format, Out, Understood};
use crate::prefix::{self, Fields};

pub fn read(text: &str, mut chat: Chat, sink: &mut dyn Sink) -> Tally {
    let mut tally = Tally::default();
    let document = Fields::of(text);
    chat.header(&document, &mut Out::new(sink, 1));
    tally.count(Understood::Yes, None);
    let messages = prefix::items(document.raw("messages").unwrap_or_default());
    for (line, message) in prefix::with_lines(text, 1, messages) {
        tally.count(chat.record(message, &mut Out::new(sink, line)), Some(line));
    }
    tally
}
