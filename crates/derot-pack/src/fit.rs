//! Holds a pack to its budget.
//!
//! Invariant: choosing goes by estimates, but what is returned has been counted whole, as printed.

use serde::Serialize;

use crate::render::{BlockKind, Page};
use crate::{Error, Format, Pack, Request, Slice, tokens};

/// The content chosen for a pack, which can give up its least valuable parts.
pub trait Plan {
    fn page(&self) -> Page;

    /// Gives up about this many tokens, and at least one thing. False when there is nothing left
    /// to give up but the last of the content.
    fn trim(&mut self, tokens: usize) -> bool;
}

pub fn fit(mut plan: impl Plan, request: &Request) -> Result<Pack, Error> {
    loop {
        let pack = Pack::new(&plan.page(), request);
        let tokens = match request.format {
            Format::Json => tokens::count(&pack.printed(request)),
            Format::Markdown | Format::Xml => pack.tokens,
        };
        let extra_bytes = request.max_bytes.map_or(0, |most| pack.text.len().saturating_sub(most));
        match tokens.saturating_sub(request.budget).max(extra_bytes.div_ceil(5)) {
            0 => return Ok(pack),
            over if plan.trim(over) => {}
            _ => return Err(Error::Budget { budget: request.budget, needed: tokens }),
        }
    }
}

/// The tokens that are left for content.
pub fn room(frame: &Page, request: &Request) -> usize {
    request.budget.saturating_sub(tokens::count(&Pack::new(frame, request).printed(request)))
}

/// Fields may be added here, and never removed or redefined.
#[derive(Serialize)]
struct Document<'a> {
    schema: u32,
    budget: usize,
    tokens: usize,
    text: &'a str,
    slices: &'a [Slice],
}

impl Pack {
    fn new(page: &Page, request: &Request) -> Self {
        let text = page.text(request.format);
        let slices = page.blocks.iter().filter_map(|block| match &block.kind {
            BlockKind::Lines { path, lines, .. } => Some(Slice {
                path: derot_text::secrets::mask(path).into_owned(),
                start: lines.start + 1,
                end: lines.end,
            }),
            _ => None,
        });
        Self { tokens: tokens::count(&text), text, slices: slices.collect(), ..Self::default() }
    }

    /// What the command prints without `--json`.
    pub fn printed(&self, request: &Request) -> String {
        if request.format != Format::Json {
            return self.text.clone();
        }
        let Self { tokens, text, slices, .. } = self;
        let document = Document {
            schema: crate::SCHEMA,
            budget: request.budget,
            tokens: *tokens,
            text,
            slices,
        };
        serde_json::to_string(&document).unwrap_or_default() + "\n"
    }
}
