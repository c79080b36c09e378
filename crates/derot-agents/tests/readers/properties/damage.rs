//! Ways to damage a log: in its bytes, its lines and the values of its JSON.

use proptest::collection::vec;
use proptest::prelude::{Strategy, prop_oneof};
use proptest::sample::{Index, select};
use serde_json::{Value, json};

const BYTES: [&[u8]; 10] = [
    b"",
    b"\n",
    b"\n{\n",
    b"\"",
    b"\\",
    b"\\ud800",
    b"\0",
    b"\xff\xc3",
    b"99999999999999999999e999",
    "\u{feff}".as_bytes(),
];
const NUMBERS: [i128; 6] =
    [0, -1, u32::MAX as i128, i64::MAX as i128, i64::MIN as i128, u64::MAX as i128];
const TEXTS: [&str; 8] = ["é", "日本語", "👩‍👩‍👧", "İß", "e\u{301}", "\u{1b}[31m", "\r", "\n"];

#[derive(Debug, Clone)]
pub enum Damage {
    /// This many bytes give way to others.
    Splice(Index, usize, &'static [u8]),
    Truncate(Index),
    DropLine(Index),
    CopyLine(Index, Index),
    SwapLines(Index, Index),
    /// About one value in this many is changed, counted from an offset.
    Values(usize, usize, Change),
}

#[derive(Debug, Clone)]
pub enum Change {
    /// Only a number is replaced, so that its record stays readable.
    Number(i128),
    Type(Value),
    /// Goes into a string, this many times over.
    Text(&'static str, Index, usize),
}

pub fn any() -> impl Strategy<Value = Vec<Damage>> {
    let at = proptest::prelude::any::<Index>;
    let types = [json!(null), json!(true), json!(-1.5), json!(""), json!([[7]]), json!({"a": {}})];
    let values = |rarity: std::ops::Range<usize>, change| (rarity, 0..1_000_usize, change);
    let number = select(&NUMBERS).prop_map(Change::Number).boxed();
    let wrong = select(types.to_vec()).prop_map(Change::Type).boxed();
    let text = (select(&TEXTS), at(), select(&[1, 1, 70, 700]));
    let text = text.prop_map(|(text, at, times)| Change::Text(text, at, times)).boxed();
    let values = prop_oneof![values(1..4, number), values(10..200, wrong), values(3..30, text)];
    let one = prop_oneof![
        2 => (at(), 0..40_usize, select(&BYTES)).prop_map(|(at, n, new)| Damage::Splice(at, n, new)),
        1 => at().prop_map(Damage::Truncate),
        1 => at().prop_map(Damage::DropLine),
        1 => (at(), at()).prop_map(|(from, to)| Damage::CopyLine(from, to)),
        1 => (at(), at()).prop_map(|(a, b)| Damage::SwapLines(a, b)),
        6 => values.prop_map(|(rarity, offset, change)| Damage::Values(rarity, offset, change)),
    ];
    vec(one, 1..4)
}

/// The JSON values in a log, if that is all that it holds.
pub fn records(content: &[u8]) -> Option<Vec<Value>> {
    serde_json::Deserializer::from_slice(content).into_iter().map(Result::ok).collect()
}

impl Damage {
    pub fn all(damage: &[Self], content: &[u8]) -> Vec<u8> {
        damage.iter().fold(content.to_vec(), |content, damage| damage.apply(&content))
    }

    fn apply(&self, content: &[u8]) -> Vec<u8> {
        let mut lines: Vec<_> = content.split(|byte| *byte == b'\n').collect();
        let (line_count, places) = (lines.len(), content.len() + 1);
        match self {
            Self::Splice(at, length, new) => {
                let (before, rest) = content.split_at(at.index(places));
                return [before, new, rest.get(*length..).unwrap_or_default()].concat();
            }
            Self::Truncate(at) => return content[..at.index(places)].to_vec(),
            Self::DropLine(at) => _ = lines.remove(at.index(line_count)),
            Self::CopyLine(from, to) => lines.insert(to.index(line_count), *from.get(&lines)),
            Self::SwapLines(a, b) => lines.swap(a.index(line_count), b.index(line_count)),
            Self::Values(rarity, offset, change) => {
                if let Some(mut records) = records(content) {
                    let mut turns = (*offset..).map(|count| count % rarity == 0);
                    records.iter_mut().for_each(|record| change.apply(record, &mut turns));
                    return crate::laws::lines(&records).into_bytes();
                }
            }
        }
        lines.join(&b'\n')
    }
}

impl Change {
    fn apply(&self, value: &mut Value, turns: &mut impl Iterator<Item = bool>) {
        match (self, turns.next() == Some(true), &mut *value) {
            (Self::Type(other), true, _) => *value = other.clone(),
            (Self::Number(number), true, Value::Number(_)) => *value = json!(number),
            (Self::Text(text, at, times), true, Value::String(string)) => {
                let at = string.floor_char_boundary(at.index(string.len() + 1));
                string.insert_str(at, &text.repeat(*times));
            }
            (.., Value::Array(items)) => items.iter_mut().for_each(|item| self.apply(item, turns)),
            (.., Value::Object(fields)) => fields.values_mut().for_each(|v| self.apply(v, turns)),
            _ => {}
        }
    }
}
