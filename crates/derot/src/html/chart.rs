//! Context by source over a session's requests. Only the areas are SVG, so that text keeps its size
//! at any width.

use derot_app::session::timeline::{Column, Request, Timeline};
use derot_text::text::tokens;
use derot_text::time;
use maud::{Markup, html};

/// From the bottom up, each with the ledger's sources that it stands for.
const LAYERS: [(&str, &[&str]); 8] = [
    ("system and tools", &["system and tools", "injected text"]),
    ("prompts and summary", &["prompts", "summary", "derot"]),
    ("file reads", &["file reads"]),
    ("commands", &["commands"]),
    ("searches and other tools", &["searches", "other tools"]),
    ("edits", &["edits"]),
    ("replies", &["replies"]),
    ("not in the log", &["not in the log"]),
];

pub struct Limit {
    pub label: &'static str,
    pub tokens: u64,
    pub is_grave: bool,
}

pub struct Marker {
    pub number: usize,
    pub request: usize,
    pub class: &'static str,
}

/// `pushback` has the number of each such prompt, and the index of the request that it answered.
pub fn render(
    timeline: &Timeline,
    limits: &[Limit],
    markers: &[Marker],
    pushback: &[(usize, usize)],
) -> Markup {
    let requests = &timeline.requests;
    let peak = requests.iter().map(|it| it.tokens).max().unwrap_or(1).max(1);
    // A limit far above would flatten the curve.
    let limits: Vec<_> = limits.iter().filter(|it| it.tokens / 2 <= peak).collect();
    let top = limits.iter().map(|it| it.tokens).fold(peak, u64::max) as f64 * 1.1;
    let up = |size: u64| format!("{:.2}%", size as f64 / top * 100.0);
    let across = |at: f64| format!("{:.2}%", at / requests.len() as f64 * 100.0);
    let magnitude = 10f64.powf((top / 5.0).log10().floor()).max(1.0);
    let step = [1.0, 2.0, 5.0]
        .map(|it| it * magnitude)
        .into_iter()
        .find(|it| top / it <= 6.0)
        .unwrap_or(magnitude * 10.0);
    let ticks: Vec<u64> =
        (0..=(top / step) as u64).map(|n| n.saturating_mul(step as u64)).collect();
    let layers: Vec<_> = (0..LAYERS.len())
        .filter(|at| timeline.columns.iter().any(|it| layer(it, *at) > 0))
        .collect();
    let is_crowded = |at: usize| {
        limits
            .get(at + 1)
            .is_some_and(|next| (next.tokens.abs_diff(limits[at].tokens) as f64) < top * 0.09)
    };
    // Lines in one column would be drawn over each other.
    let mut cuts: Vec<_> = timeline.cuts.iter().enumerate().collect();
    cuts.dedup_by_key(|(_, next)| **next / timeline.column_width());
    let clock = |request: Option<&Request>| request?.time.and_then(time::date_time);
    html! {
        figure {
            div.plot role="img" aria-label={ "Context over " (requests.len()) " requests, peaking at " (tokens(peak)) " tokens" } {
                @for tick in &ticks {
                    span.grid style={ "bottom:" (up(*tick)) } {}
                    span.tick style={ "bottom:" (up(*tick)) } { (tokens(*tick)) }
                }
                svg viewBox={ "0 0 " (requests.len()) " 1000" } preserveAspectRatio="none" {
                    @for at in layers.iter().rev() {
                        path d=(area(timeline, *at, top)) style={ "fill:var(--s" (at) ")" } {}
                    }
                }
                @for (at, limit) in limits.iter().enumerate() {
                    span.limit.grave[limit.is_grave].under[is_crowded(at)] style={ "bottom:" (up(limit.tokens)) } {
                        b { (limit.label) " " (tokens(limit.tokens)) }
                    }
                }
                @for (index, next) in &cuts {
                    span.cut style={ "left:" (across(**next as f64)) } {
                        @if timeline.cuts.len() <= 12 { b { "C" (index + 1) } }
                    }
                }
                @for (index, marker) in markers.iter().enumerate() {
                    @let is_near = |other: &&Marker| other.request.abs_diff(marker.request) * 50 < requests.len();
                    @let below = markers[..index].iter().filter(is_near).count().min(5);
                    a class=(marker.class) href={ "#finding-" (marker.number) }
                        style={ "left:" (across(marker.request as f64 + 0.5)) ";bottom:calc(" (up(requests[marker.request].tokens)) " - " (below as f64 * 1.4) "rem)" }
                        { (marker.number) }
                }
                @for (number, request) in pushback {
                    a.pushback href={ "#pushback-" (number) } aria-label={ "Pushback " (number) } style={ "left:" (across(*request as f64 + 1.0)) } {}
                }
                span.along style="left:0" { "1" }
                span.along.last style="left:100%" { "request " (requests.len()) }
            }
            figcaption.legend {
                @for at in &layers { span { i style={ "background:var(--s" (at) ")" } {} (LAYERS[*at].0) } }
                @if !pushback.is_empty() { span { i.pushback {} "pushback" } }
            }
            p.legend {
                "The shares are estimates."
                @if let Some((first, last)) = clock(requests.first()).zip(clock(requests.last())) { " From " (first) " to " (last) "." }
            }
        }
    }
}

fn layer(column: &Column, at: usize) -> u64 {
    column
        .by_source
        .iter()
        .filter(|(source, _)| LAYERS[at].1.contains(source))
        .map(|(_, size)| size)
        .sum()
}

/// Up to the top of one layer.
fn area(timeline: &Timeline, at: usize, top: f64) -> String {
    let mut path = "M0 1000".to_owned();
    let runs = timeline.requests.chunks(timeline.column_width());
    for (column, requests) in timeline.columns.iter().zip(runs) {
        let size: f64 = (0..=at).map(|at| layer(column, at) as f64).sum();
        path += &format!("V{:.0}h{}", 1e3 - size / top * 1e3, requests.len());
    }
    path + "V1000Z"
}
