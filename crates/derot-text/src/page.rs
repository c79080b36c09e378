//! Fits items into a size: whole items only, the most needed first, and the rest counted.

use crate::label::{Label, Role};

/// What goes first when there is no room for all.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Need {
    Vital,
    High,
    Normal,
    Low,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Item {
    pub text: String,
    pub need: Need,
    /// How many things it stands for when it is left out.
    pub weight: usize,
    /// Set on the lines that derot must know again when it reads the page back.
    pub label: Option<Label>,
}

impl Item {
    pub fn new(need: Need, text: impl Into<String>) -> Self {
        Self { text: text.into(), need, weight: 1, label: None }
    }

    /// A line of derot's `lead`, then someone else's `words`, then derot's `tail`.
    pub fn labelled(need: Need, role: Role, [lead, words, tail]: [&str; 3]) -> Self {
        let label = Some(Label::new(role, lead, tail));
        Self { label, ..Self::new(need, [lead, words, tail].concat()) }
    }
}

/// A group's items that fit, in their order, and the weight of those that do not.
#[derive(Debug, Default)]
pub struct Fitted<'a> {
    pub kept: Vec<&'a str>,
    pub left_out: usize,
}

/// Each item costs its characters and `per_item`; a group that loses any costs `per_note` more.
pub fn fit<'a>(
    groups: &[&'a [Item]],
    room: usize,
    per_item: usize,
    per_note: usize,
) -> Vec<Fitted<'a>> {
    let cost = |item: &Item| item.text.chars().count() + per_item;
    let mut order: Vec<(usize, usize)> = Vec::new();
    for (group, items) in groups.iter().enumerate() {
        order.extend((0..items.len()).map(|index| (group, index)));
    }
    // Within one need the groups take turns, so that a long one cannot starve the rest.
    let rank = |&(group, index): &(usize, usize)| {
        let need = groups[group][index].need;
        (need, groups[group][..index].iter().filter(|item| item.need == need).count())
    };
    order.sort_by_cached_key(rank);

    let everything: usize = groups.iter().flat_map(|items| items.iter().map(cost)).sum();
    let notes = per_note * groups.iter().filter(|items| !items.is_empty()).count();
    let mut room = if everything <= room { room } else { room.saturating_sub(notes) };
    let mut kept: Vec<Vec<bool>> = groups.iter().map(|items| vec![false; items.len()]).collect();
    for (group, index) in order {
        if let Some(left) = room.checked_sub(cost(&groups[group][index])) {
            kept[group][index] = true;
            let complete = kept[group].iter().all(|kept| *kept);
            room = left + if complete { per_note } else { 0 };
        }
    }
    let split = |(items, kept): (&&'a [Item], Vec<bool>)| {
        let mut fitted = Fitted::default();
        for (item, kept) in items.iter().zip(kept) {
            match kept {
                true => fitted.kept.push(&item.text),
                false => fitted.left_out += item.weight,
            }
        }
        fitted
    };
    groups.iter().zip(kept).map(split).collect()
}

/// Names joined into lines of about `width` characters, each an item that starts with `lead`.
pub fn list(lead: &str, names: &[String], width: usize, need: Need) -> Vec<Item> {
    let mut items: Vec<Item> = Vec::new();
    for name in names {
        match items.last_mut().filter(|item| item.text.len() + name.len() < width) {
            Some(item) => {
                item.text.extend([", ", name]);
                item.weight += 1;
            }
            None => items.push(Item::new(need, format!("{lead}{name}"))),
        }
    }
    items
}

/// The first few names, and a count of the rest.
pub fn some(names: &[String], shown: usize) -> String {
    let more = names.len().saturating_sub(shown);
    let first = names[..names.len() - more].join(", ");
    if more == 0 { first } else { format!("{first} and {more} more") }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn never_overflows_and_counts_what_it_drops(
            sizes in prop::collection::vec(prop::collection::vec((0..4usize, 1..90usize), 0..9), 1..6),
            room in 120..900usize,
        ) {
            let needs = [Need::Vital, Need::High, Need::Normal, Need::Low];
            let item = |(need, size): &(usize, usize)| Item::new(needs[*need], "x".repeat(*size));
            let groups: Vec<Vec<Item>> = sizes.iter().map(|g| g.iter().map(item).collect()).collect();
            let slices: Vec<&[Item]> = groups.iter().map(Vec::as_slice).collect();
            let mut used = 0;
            for (fitted, items) in fit(&slices, room, 3, 20).iter().zip(&groups) {
                prop_assert_eq!(fitted.kept.len() + fitted.left_out, items.len());
                used += fitted.kept.iter().map(|text| text.len() + 3).sum::<usize>();
                used += if fitted.left_out > 0 { 20 } else { 0 };
            }
            prop_assert!(used <= room);
        }
    }
}
