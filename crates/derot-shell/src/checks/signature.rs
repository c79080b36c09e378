//! A failure's identity: its name and values, without what changes from run to run.

use derot_text::{hash, text};

use super::{Failure, cause};

pub(super) fn failure(
    name: Option<&str>,
    message: &str,
    location: Option<&str>,
    vague: bool,
) -> Failure {
    // A test may be reported with or without its place; a diagnostic is known by its file.
    let file = location.and_then(|place| place.rsplit(['/', '\\']).next()?.split(':').next());
    let subject = hash::of(name.or(file).unwrap_or_default());
    Failure {
        name: name.map(|name| text::excerpt(name, 200)),
        message: text::excerpt(message, 200),
        location: location.map(|place| text::excerpt(place, 200)),
        signature: hash::chain(subject, steady(text::head(message, 2000))),
        environmental: if vague {
            cause::is_environmental(message)
        } else {
            cause::is_refusal(message)
        },
        vague,
    }
}

/// `message` with each passing detail replaced by `#`.
fn steady(message: &str) -> String {
    let mut out = String::with_capacity(message.len());
    let is_separator = |c: char| c.is_whitespace() || "\"'`()[]{}<>,;=".contains(c);
    let mut previous = "";
    for piece in message.split_inclusive(is_separator) {
        let word = piece.trim_end_matches(is_separator);
        push_word(word, previous, &mut out);
        out.push_str(piece[word.len()..].trim());
        if !word.is_empty() {
            out.push(' ');
            previous = word;
        }
    }
    out
}

fn push_word(word: &str, previous: &str, out: &mut String) {
    if word.bytes().all(|b| b.is_ascii_alphabetic()) {
        return out.push_str(word);
    }
    let temporary =
        ["/tmp/", "/var/folders/", "\\Temp\\"].iter().any(|folder| word.contains(folder));
    let is_number = word.starts_with(|c: char| c.is_ascii_digit());
    let labelled = ["line", "pid", "PID", "port", "goroutine", "took", "seed"]
        .contains(&previous.trim_end_matches(':'));
    let timed =
        previous == "after" || previous == "in" && (word.contains('.') || word.ends_with('s'));
    if temporary || is_number && (labelled || timed) || is_time(word) || is_random(word) {
        return out.push('#');
    }
    // A line and column after a file, or a port after a local host.
    let mut parts = word.split(':');
    let mut last = parts.next().unwrap_or_default();
    let mut after_place = false;
    out.push_str(last);
    for part in parts {
        let is_file =
            last.rsplit_once('.').is_some_and(|(_, end)| end.starts_with(char::is_alphabetic));
        after_place |= is_file || last.ends_with("localhost") || last.ends_with("127.0.0.1");
        out.push(':');
        out.push_str(if after_place {
            part.trim_start_matches(|c: char| c.is_ascii_digit())
        } else {
            part
        });
        last = part;
    }
}

/// A clock time such as `12:30:01.5`, or a measured duration such as `1.203s`.
fn is_time(word: &str) -> bool {
    let is_clock = |w: &[u8]| {
        w.iter().enumerate().all(|(i, b)| if i % 3 == 2 { *b == b':' } else { b.is_ascii_digit() })
    };
    let amount = word.strip_suffix('s').map(|rest| rest.trim_end_matches(['m', 'µ', 'n']));
    let is_measured = amount.and_then(|n| n.split_once('.')).is_some_and(|(whole, part)| {
        part.len() >= 2 && [whole, part].iter().all(|n| n.parse::<u64>().is_ok())
    });
    // A time on the minute is a test's own value.
    is_measured || word.as_bytes().windows(8).any(|w| is_clock(w) && !w.ends_with(b":00"))
}

/// An address or a UUID. A hash stays, since it may be the value under test.
fn is_random(word: &str) -> bool {
    let is_address = word
        .as_bytes()
        .windows(11)
        .any(|w| w.starts_with(b"0x") && w[2..].iter().all(u8::is_ascii_hexdigit));
    let is_uuid = |bytes: &[u8]| {
        bytes.iter().enumerate().all(|(i, b)| {
            if matches!(i, 8 | 13 | 18 | 23) { *b == b'-' } else { b.is_ascii_hexdigit() }
        })
    };
    // Java prints an object as its class and identity hash.
    let is_object = word.rsplit_once('@').is_some_and(|(_, id)| {
        (5..=8).contains(&id.len()) && id.bytes().all(|b| b.is_ascii_hexdigit())
    });
    is_address || is_object || word.as_bytes().windows(36).any(is_uuid)
}
