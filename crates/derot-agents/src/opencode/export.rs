//! What `opencode export` prints: `{"info": session, "messages": [{"info": …, "parts": […]}]}`.
//!
//! It is read one message at a time, so its size does not matter and a cut-off file still gives
//! what came before the cut.

use std::io::{self, BufRead, BufReader};
use std::path::Path;

use derot_session::event::Sink;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::OpenCode;
use super::messages::{Reader, Row};
use super::wire::Session;
use crate::files::Content;
use crate::{Error, Log, Tally, json, prefix};

/// A longer message is skipped, so that memory stays bounded.
const MAX_PIECE: usize = 128 << 20;

/// Printed on stderr before the document, and often captured with it.
const BANNER: &[u8] = b"Exporting session";

pub fn recognise(path: &Path, head: &[u8]) -> Option<Result<Log, Error>> {
    let head = head.trim_ascii_start();
    if !head.starts_with(b"{") && !head.starts_with(BANNER) {
        return None;
    }
    let mut pieces = Pieces::new(head);
    let first = pieces.next().ok()??;
    let session = match first.field {
        Field::Info => {
            let session = Session::parse(&json::repair(&first.bytes))?;
            pieces.next().ok()?;
            pieces.has_messages.then_some(session)?
        }
        _ => {
            serde_json::from_str::<Entry<'_>>(&json::repair(&first.bytes)).ok()?.parts.first()?;
            session(path).ok()??.0
        }
    };
    Some(Log::of_file(&OpenCode, path, session.id, session.parent))
}

pub fn read(path: &Path, sink: &mut dyn Sink) -> Result<Tally, Error> {
    let unreadable = |e: io::Error| Error::unreadable(path, e);
    let no_session = || Error::not_a_log(path, "it holds no OpenCode session");
    let (session, line) = session(path).map_err(unreadable)?.ok_or_else(no_session)?;
    let mut reader = Reader::start(&session, Some(line), sink);
    let mut pieces = open(path).map_err(unreadable)?;
    while let Some(piece) = pieces.next().map_err(unreadable)? {
        if piece.field == Field::Messages {
            message(&piece, &mut reader);
        }
    }
    Ok(reader.state.tally)
}

#[derive(Deserialize)]
struct Entry<'a> {
    #[serde(borrow)]
    info: Option<&'a RawValue>,
    #[serde(borrow, default)]
    parts: Vec<&'a RawValue>,
}

fn message(piece: &Piece, reader: &mut Reader<'_>) {
    let text = json::repair(&piece.bytes);
    let Ok(entry) = serde_json::from_str::<Entry<'_>>(&text) else {
        return reader.skip(Some(piece.line));
    };
    let parts = prefix::with_lines(&text, piece.line, entry.parts.iter().map(|part| part.get()));
    let parts =
        parts.map(|(line, json)| Row { json: json.into(), line: Some(line), ..Row::default() });
    let json = entry.info.map_or("", RawValue::get).into();
    reader.message(Row { json, line: Some(piece.line), ..Row::default() }, parts);
}

/// The session and its line. It comes first, unless a tool has reordered the keys.
fn session(path: &Path) -> io::Result<Option<(Session, u64)>> {
    let mut pieces = open(path)?;
    while let Some(piece) = pieces.next()? {
        if piece.field == Field::Info {
            return Ok(Session::parse(&json::repair(&piece.bytes)).map(|s| (s, piece.line)));
        }
    }
    Ok(None)
}

fn open(path: &Path) -> io::Result<Pieces<BufReader<Content>>> {
    Ok(Pieces::new(BufReader::with_capacity(1 << 16, Content::open(path)?)))
}

/// The session's object or one message's. Its bytes are empty if it is too long.
struct Piece {
    field: Field,
    line: u64,
    bytes: Vec<u8>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Field {
    Info,
    Messages,
}

/// Cuts the document into pieces by its brackets, and leaves judging them to the parser.
struct Pieces<R> {
    source: R,
    line: u64,
    depth: usize,
    /// The latest string directly inside the document, which before a bracket is a key.
    key: Vec<u8>,
    has_messages: bool,
    closed: bool,
}

impl<R: BufRead> Pieces<R> {
    fn new(source: R) -> Self {
        Self { source, line: 1, depth: 0, key: Vec::new(), has_messages: false, closed: false }
    }

    fn next(&mut self) -> io::Result<Option<Piece>> {
        while !self.closed
            && let Some(byte) = self.until(|b| b"\"{}[]".contains(&b), &mut Kept::up_to(0))?
        {
            let field = match (byte, self.depth, self.key.as_slice()) {
                (b'{', 1, b"info\"") => Some(Field::Info),
                (b'{', 2, b"messages\"") => Some(Field::Messages),
                _ => None,
            };
            if let Some(field) = field {
                return Ok(Some(Piece { field, line: self.line, bytes: self.object()? }));
            }
            match (byte, self.depth) {
                (b'{', _) | (b'[', 1..) => {
                    self.has_messages |= self.depth == 1 && self.key == b"messages\"";
                    self.depth += 1;
                }
                (_, 0) => {}
                (b'"', depth) => {
                    let mut string = Kept::up_to(16);
                    self.string(&mut string)?;
                    if depth == 1 {
                        self.key = string.bytes;
                    }
                }
                _ => {
                    self.depth -= 1;
                    self.closed = self.depth == 0;
                }
            }
        }
        Ok(None)
    }

    /// The object whose opening brace was just read, as far as it goes.
    fn object(&mut self) -> io::Result<Vec<u8>> {
        let mut kept = Kept::up_to(MAX_PIECE);
        kept.add(b"{");
        let mut open = 1_usize;
        while open > 0 {
            match self.until(|b| matches!(b, b'"' | b'{' | b'}'), &mut kept)? {
                Some(b'"') => self.string(&mut kept)?,
                Some(b'{') => open += 1,
                Some(_) => open -= 1,
                None => break,
            }
        }
        Ok(kept.bytes)
    }

    /// Reads to the closing quote. A string cannot span lines, so a lost quote costs one message.
    fn string(&mut self, kept: &mut Kept) -> io::Result<()> {
        while self.until(|b| matches!(b, b'"' | b'\\' | b'\n'), kept)? == Some(b'\\') {
            self.until(|_| true, kept)?;
        }
        Ok(())
    }

    /// Reads up to and including the next byte that `stop` accepts.
    fn until(&mut self, stop: impl Fn(u8) -> bool, kept: &mut Kept) -> io::Result<Option<u8>> {
        loop {
            let buffer = self.source.fill_buf()?;
            let found = buffer.iter().position(|byte| {
                self.line += u64::from(*byte == b'\n');
                stop(*byte)
            });
            let (length, byte) =
                found.map_or((buffer.len(), None), |at| (at + 1, Some(buffer[at])));
            kept.add(&buffer[..length]);
            self.source.consume(length);
            if byte.is_some() || length == 0 {
                return Ok(byte);
            }
        }
    }
}

/// Bytes that are all dropped once there are too many.
struct Kept {
    bytes: Vec<u8>,
    room: Option<usize>,
}

impl Kept {
    fn up_to(limit: usize) -> Self {
        Self { bytes: Vec::new(), room: Some(limit) }
    }

    fn add(&mut self, bytes: &[u8]) {
        self.room = self.room.and_then(|room| room.checked_sub(bytes.len()));
        match self.room {
            Some(_) => self.bytes.extend_from_slice(bytes),
            None => self.bytes = Vec::new(),
        }
    }
}
