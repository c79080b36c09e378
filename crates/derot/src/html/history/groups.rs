//! A rate for each project, model and agent.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use maud::{Markup, html};

use super::digest::{Digest, Tally};
use super::rates::{Measure, difference, is_sound};
use crate::html::Safe;
use crate::rate::Rate;

const ROWS: usize = 10;

pub fn render(sessions: &[Digest], measure: &Measure) -> Markup {
    let models = sessions.iter().flat_map(|it| &it.models).map(|(name, it)| (name.as_str(), it));
    let has_several_agents = sessions.iter().any(|it| it.agent != sessions[0].agent);
    html! {
        (by(measure, "Project", sessions.iter().map(|it| (it.project.as_str(), &it.total))))
        (by(measure, "Model", models))
        @if has_several_agents { (by(measure, "Agent", sessions.iter().map(|it| (it.agent.as_str(), &it.total)))) }
    }
}

fn by<'a>(
    measure: &Measure,
    heading: &str,
    tallies: impl Iterator<Item = (&'a str, &'a Tally)>,
) -> Markup {
    let mut groups = BTreeMap::<&str, Vec<&Tally>>::new();
    for (name, tally) in tallies.filter(|(_, tally)| (measure.chances)(tally) > 0) {
        groups.entry(name).or_default().push(tally);
    }
    let mut groups: Vec<_> = groups.into_iter().collect();
    groups.sort_by_key(|(_, all)| Reverse(all.iter().copied().map(measure.chances).sum::<u64>()));
    let rest = groups.split_off(if groups.len() > ROWS { ROWS - 1 } else { groups.len() });
    let row = |(name, members): (&'a str, Vec<&'a Tally>)| Some((name, measure.rate(members)?));
    let mut rows: Vec<(&str, Rate)> = groups.into_iter().filter_map(row).collect();
    rows.sort_by(|(_, a), (_, b)| is_sound(b).cmp(&is_sound(a)).then(b.value.total_cmp(&a.value)));
    let gap = rows.first().zip(rows.iter().rfind(|(_, rate)| is_sound(rate)));
    let gap = gap.filter(|(most, least)| difference(&most.1, &least.1).is_some());
    let gap = gap.map(|(most, least)| (most.0, least.0));
    rows.extend(row(("all others", rest.into_iter().flat_map(|(_, members)| members).collect())));
    html! {
        @if !rows.is_empty() {
            h3 { "By " (heading.to_lowercase()) }
            @if let Some((most, least)) = gap {
                p { "Per 100 " (measure.unit) ", there are more " (measure.subject) " with " strong { (Safe(most)) } " than with " strong { (Safe(least)) } ". The tasks may differ too." }
            }
            (measure.table(heading, &rows))
        }
    }
}
