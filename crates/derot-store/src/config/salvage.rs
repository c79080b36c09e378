//! Reads as much of a TOML file as is valid, and says where the rest is wrong.

use std::ops::Range;
use std::path::Path;

use serde::de::{DeserializeOwned, IntoDeserializer};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::Error;

/// Reading stops after this many errors: the file is probably not a config at all.
const MAX_ERRORS: usize = 32;

pub(super) struct Reader<'a> {
    path: &'a Path,
    text: &'a str,
    /// Where in the text the table being read starts.
    pub offset: usize,
    pub errors: Vec<Error>,
    pub warnings: Vec<String>,
}

impl<'a> Reader<'a> {
    pub fn new(path: &'a Path, text: &'a str) -> Self {
        Self { path, text, offset: 0, errors: Vec::new(), warnings: Vec::new() }
    }

    /// The whole file or, after a syntax error, each section that parses alone; with its offset.
    pub fn tables(&mut self) -> Vec<(usize, Spanned<DeTable<'a>>)> {
        let text = self.text;
        match DeTable::parse(text) {
            Ok(table) => return vec![(0, table)],
            Err(error) => self.fail(error.span(), error.message()),
        }
        let headers = text.match_indices("\n[").map(|(at, _)| at + 1);
        let cuts: Vec<_> = [0].into_iter().chain(headers).chain([text.len()]).collect();
        let section = |cut: &[usize]| Some((cut[0], DeTable::parse(&text[cut[0]..cut[1]]).ok()?));
        cuts.windows(2).filter_map(section).collect()
    }

    /// `name` is where the value stands, for warnings about keys in it.
    pub fn value<T: DeserializeOwned>(&mut self, value: Spanned<DeValue>, name: &str) -> Option<T> {
        self.attempt(value, name).map_err(|error| self.fail(error.span(), error.message())).ok()
    }

    /// Removes each key whose value is bad from `table`, and reads the rest.
    pub fn table<T: DeserializeOwned>(&mut self, table: &mut Spanned<DeTable>) -> Option<T> {
        loop {
            let whole = Spanned::new(table.span(), DeValue::Table(table.get_ref().clone()));
            let error = match self.attempt(whole, "") {
                Ok(value) => return Some(value),
                Err(error) => error,
            };
            self.fail(error.span(), error.message());
            let at = error.span().filter(|_| self.errors.len() < MAX_ERRORS)?.start;
            drop_key(table.get_mut(), at).then_some(())?;
        }
    }

    pub fn fail(&mut self, span: Option<Range<usize>>, cause: &str) {
        if self.errors.len() < MAX_ERRORS {
            let before = span.and_then(|span| self.text.get(..self.offset + span.start));
            self.errors.push(Error::at(self.path, before, cause));
        }
    }

    pub fn unknown(&mut self, key: &str) {
        self.warnings.push(format!("{}: unknown key `{key}`", self.path.display()));
    }

    fn attempt<T: DeserializeOwned>(
        &mut self,
        value: Spanned<DeValue>,
        name: &str,
    ) -> Result<T, toml::de::Error> {
        let mut keys = Vec::new();
        let read = serde_ignored::deserialize(value.into_deserializer(), |key| {
            keys.push(if name.is_empty() { key.to_string() } else { format!("{name}.{key}") });
        })?;
        keys.iter().for_each(|key| self.unknown(key));
        Ok(read)
    }
}

/// Removes the innermost key whose value holds this place.
fn drop_key(table: &mut DeTable, at: usize) -> bool {
    let mut inner = table.iter_mut().map(|(_, value)| value.get_mut());
    if inner.any(|value| drop_inside(value, at)) {
        return true;
    }
    let found = table.iter().find(|(_, value)| value.span().contains(&at));
    let key = found.map(|(key, _)| key.get_ref().to_string());
    key.is_some_and(|key| table.remove(key.as_str()).is_some())
}

fn drop_inside(value: &mut DeValue, at: usize) -> bool {
    match value {
        DeValue::Table(table) => drop_key(table, at),
        _ => false,
    }
}
