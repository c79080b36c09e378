//! Drives any reader of a log with one JSON record a line, and owns its cursor.
//!
//! Invariants: only complete records are consumed; a bad record is skipped, and the rest is still
//! read; a file is read at most twice, however often its session was rewound.

mod plan;
mod records;

use std::collections::VecDeque;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;

use derot_session::event::{Call, Event, Kind, Meta, Origin, Place, Reach, Sink, ToolResult};
use derot_text::hash;
use derot_text::time::Millis;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};

use crate::files::Content;
use crate::{Cursor, Error, Extent, Progress, Tally, json};
use plan::Plan;
use records::Records;

/// One agent's records. `Self` is the state between them: small, bounded and free of secrets.
pub trait Format: Default + Serialize + DeserializeOwned {
    fn record(&mut self, text: &str, out: &mut Out<'_>) -> Understood;

    /// Forgets what only a long rewind would need, for a sink that follows the latest events.
    fn trim(&mut self) {}
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Understood {
    /// Also for known bookkeeping that gives no event.
    Yes,
    UnknownType,
    Invalid,
}

/// Where a format puts the events of one record.
pub struct Out<'a> {
    sink: &'a mut dyn Sink,
    line: u64,
    /// For the events that follow; starts as `None` with each record.
    pub time: Option<Millis>,
    /// For the events that follow; starts as `Own` with each record.
    pub origin: Origin,
    rewound: bool,
    /// Set when the start of the log was skipped, so that its lines have no known number.
    unnumbered: bool,
    may_reread: bool,
    request: Option<Request>,
}

enum Request {
    Rewind(u64),
    Reread,
}

impl<'a> Out<'a> {
    /// For a record that starts at `line` of a log which is read without this driver.
    pub fn new(sink: &'a mut dyn Sink, line: u64) -> Self {
        Self {
            sink,
            line,
            time: None,
            origin: Origin::Own,
            rewound: false,
            unnumbered: false,
            may_reread: true,
            request: None,
        }
    }

    pub fn line(&self) -> u64 {
        self.line
    }

    pub fn wants_extensions(&self) -> bool {
        self.sink.wants_extensions()
    }

    pub fn emit(&mut self, kind: Kind) {
        self.emit_at(self.line, kind);
    }

    pub fn emit_all(&mut self, kinds: impl IntoIterator<Item = Kind>) {
        kinds.into_iter().for_each(|kind| self.emit(kind));
    }

    /// Emits those of these facts that the record states.
    pub fn facts(&mut self, facts: impl IntoIterator<Item = Option<Meta>>) {
        self.emit_all(facts.into_iter().flatten().map(Kind::Meta));
    }

    /// Emits a call together with its result, which gets the call's id.
    pub fn finished(&mut self, call: Call, result: ToolResult) {
        let id = call.id.clone();
        self.emit_all([Kind::Call(call), Kind::Result(ToolResult { id, ..result })]);
    }

    /// For a fact that this record confirms, but whose text is on an earlier line.
    pub fn emit_at(&mut self, line: u64, kind: Kind) {
        let origin = match (self.rewound, self.origin) {
            (false, origin) => origin,
            (true, Origin::Own) => Origin::Rewound,
            (true, _) => return,
        };
        let place = Place { line: (!self.unnumbered).then_some(line), time: self.time, file: None };
        self.sink.event(Event { place, origin, kind });
    }

    /// Passes on an event of another file, as when a fork takes in its parent's history.
    pub fn forward(&mut self, event: Event) {
        self.sink.event(event);
    }

    /// Declares the lines from `first` up to this one a rewound branch.
    pub fn rewind(&mut self, first: u64) {
        self.request = Some(Request::Rewind(first));
    }

    /// False when the sink has no time for `reread`, and the format must do its best.
    pub fn may_reread(&self) -> bool {
        self.may_reread
    }

    /// Asks for a read from the start, because the saved state cannot judge this record. With no
    /// time for one, it marks what is read as partial.
    pub fn reread(&mut self) {
        self.request = Some(Request::Reread);
    }
}

/// Implements `Agent::read` for a format. `start` gives its state before the first record.
pub fn read<F: Format>(
    path: &Path,
    cursor: Option<&Cursor>,
    sink: &mut dyn Sink,
    start: impl Fn() -> F,
) -> Result<Progress, Error> {
    let fresh = |rewound: Vec<Range<u64>>| State { format: start(), rewound, ..State::default() };
    let unreadable = |e: io::Error| Error::unreadable(path, e);
    let mut content = Content::open(path).map_err(unreadable)?;
    let plan = Plan::new(&content, sink.reach()).map_err(unreadable)?;
    let saved = cursor.and_then(|cursor| serde_json::from_str::<State<F>>(cursor.get()).ok());
    let holds = |state: &State<F>| {
        plan.keeps(state.offset, state.jumped, state.guessed)
            && seal(&content, state.offset).ok().flatten() == Some(state.seal)
    };
    let mut state = saved.filter(holds).unwrap_or_else(|| {
        if cursor.is_some() {
            sink.reset();
        }
        let offset = plan.start();
        State { offset, jumped: offset > 0, mid_record: offset > 0, ..fresh(Vec::new()) }
    });
    let mut known = state.rewound.clone();
    let end = loop {
        let end = state.advance(&mut content, sink, &plan).map_err(unreadable)?;
        let rewound = state.rewound != known;
        if rewound && !plan.may_rewind() {
            state.guessed = true;
        }
        if end != End::Reread && !(rewound && plan.may_rewind()) {
            break end;
        }
        sink.reset();
        known = state.rewound;
        state = fresh(known.clone());
        // A compressed log cannot seek back to its start.
        content = Content::open(path).map_err(unreadable)?;
    };
    let extent = match end {
        End::Allowance => Extent::Behind,
        _ if state.jumped || state.guessed => Extent::Partial,
        _ => Extent::Whole,
    };
    if matches!(sink.reach(), Reach::Latest(_)) {
        state.format.trim();
    }
    let mut tally = state.tally.clone();
    if end == End::MidRecord {
        tally.count(Understood::Invalid, Some(state.lines + 1));
    }
    let cursor = seal(&content, state.offset).map_err(unreadable)?.and_then(|seal| {
        state.seal = seal;
        serde_json::value::to_raw_value(&state).ok()
    });
    Ok(Progress { cursor, tally, extent })
}

/// The records at the start of a file, for telling whose it is. The last may be cut short.
pub fn first_records(head: &[u8]) -> impl Iterator<Item = String> {
    let mut records = Records::new(head);
    std::iter::from_fn(move || {
        let record = records.next().ok()??;
        Some(json::repair(record.text.unwrap_or_default()).into_owned())
    })
    .filter(|text| text.starts_with('{'))
}

/// Adds to a queue in a format's state, which keeps only its latest `limit` items.
pub fn remember<T>(queue: &mut VecDeque<T>, item: T, limit: usize) {
    if queue.len() >= limit {
        queue.pop_front();
    }
    queue.push_back(item);
}

impl Tally {
    pub(crate) fn count(&mut self, understood: Understood, line: Option<u64>) {
        self.records += 1;
        match understood {
            Understood::Yes => return,
            Understood::UnknownType => self.unknown += 1,
            Understood::Invalid => self.invalid += 1,
        }
        if self.skipped_at.len() < 5 {
            self.skipped_at.extend(line);
        }
    }
}

#[derive(Default, Serialize, Deserialize)]
struct State<F> {
    offset: u64,
    lines: u64,
    seal: u64,
    tally: Tally,
    /// Sorted and disjoint.
    rewound: Vec<Range<u64>>,
    /// The start of the log was skipped.
    jumped: bool,
    mid_record: bool,
    /// A record called for a second read, and there was no time.
    guessed: bool,
    format: F,
}

/// Where a pass over the log stopped.
#[derive(Clone, Copy, PartialEq)]
enum End {
    Log,
    MidRecord,
    Allowance,
    Reread,
}

impl<F: Format> State<F> {
    fn advance(
        &mut self,
        content: &mut Content,
        sink: &mut dyn Sink,
        plan: &Plan,
    ) -> io::Result<End> {
        let (resumed, stop) = (self.offset > 0, plan.stop(self.offset));
        if let Content::Plain(file) = content {
            file.seek(SeekFrom::Start(self.offset))?;
        }
        let compressed = matches!(content, Content::Compressed(_));
        let mut records = Records::new(content);
        loop {
            let record = match records.next() {
                Ok(Some(_)) if self.offset >= stop => return Ok(End::Allowance),
                Ok(Some(record)) => record,
                Ok(None) => return Ok(End::Log),
                // A cut-off archive still gives what came before the cut.
                Err(_) if compressed && self.offset > 0 => {
                    return Ok(End::MidRecord);
                }
                Err(e) => return Err(e),
            };
            let text = record.text.map(json::repair);
            let line = self.lines + 1;
            if !std::mem::take(&mut self.mid_record) && text.as_deref() != Some("") {
                let whole = |text: &str| {
                    text.ends_with('}') && serde_json::from_str::<IgnoredAny>(text).is_ok()
                };
                if !record.ended && !text.as_deref().is_some_and(whole) {
                    return Ok(End::MidRecord);
                }
                let may_reread = plan.may_reread();
                let (rewound, unnumbered) = (self.is_rewound(line), self.jumped);
                let mut out = Out { rewound, unnumbered, may_reread, ..Out::new(sink, line) };
                let understood = match &text {
                    Some(text) if text.starts_with('{') => self.format.record(text, &mut out),
                    _ => Understood::Invalid,
                };
                match out.request {
                    Some(Request::Rewind(first)) => self.rewind(first..line),
                    Some(Request::Reread) if !may_reread => self.guessed = true,
                    Some(Request::Reread) if resumed => return Ok(End::Reread),
                    _ => {}
                }
                self.tally.count(understood, Some(line));
            }
            self.offset += record.bytes;
            self.lines += record.lines;
        }
    }

    fn is_rewound(&self, line: u64) -> bool {
        let next = self.rewound.partition_point(|range| range.end <= line);
        self.rewound.get(next).is_some_and(|range| range.contains(&line))
    }

    fn rewind(&mut self, mut lines: Range<u64>) {
        if lines.is_empty() {
            return;
        }
        let from = self.rewound.partition_point(|range| range.end < lines.start);
        let to = self.rewound.partition_point(|range| range.start <= lines.end);
        for touching in &self.rewound[from..to] {
            lines = lines.start.min(touching.start)..lines.end.max(touching.end);
        }
        self.rewound.splice(from..to, [lines]);
    }
}

/// A fingerprint of both ends of what was read, to notice a file that was rewritten and not only
/// appended to. `None` when reading cannot go on from `offset`.
fn seal(content: &Content, offset: u64) -> io::Result<Option<u64>> {
    const SPAN: u64 = 1024;
    let Some(mut file) = content.plain() else { return Ok(None) };
    let span = offset.min(SPAN);
    let mut part = |from: u64, seed: u64| -> io::Result<Option<u64>> {
        let mut bytes = Vec::with_capacity(SPAN as usize);
        file.seek(SeekFrom::Start(from))?;
        file.take(span).read_to_end(&mut bytes)?;
        Ok((bytes.len() as u64 == span).then(|| hash::chain(seed, bytes)))
    };
    let Some(start) = part(0, offset)? else { return Ok(None) };
    part(offset - span, start)
}
