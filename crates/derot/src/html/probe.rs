//! The report on a probe: accuracy against length, and heat maps by depth and task.

use derot_text::text::tokens;
use maud::{Markup, html};

use super::Safe;
use crate::probe::scores::{KEPT, Length, Score, Scores};
use crate::probe::tasks::DEPTHS;

pub fn page(scores: &Scores) -> String {
    let lengths = &scores.lengths;
    let sum = |of: fn(&Length) -> u64| lengths.iter().map(of).sum::<u64>();
    let tasks: Vec<_> =
        lengths.iter().take(1).flat_map(|it| &it.by_task).map(|it| it.of.name()).collect();
    let body = html! {
        p.soft { (Safe(&scores.model)) " at " (Safe(&scores.url)) }
        h1 { (scores.headline()) }
        p { (scores.reason) }
        (super::figures(&[
            ("Answers", sum(|it| it.score.answered).to_string()),
            ("Unanswered", sum(|it| it.unanswered).to_string()),
            ("Tokens asked", format!("~{}", tokens(sum(|it| it.score.answered * it.length)))),
            ("Seed", scores.seed.to_string()),
        ]))
        h2 { "Accuracy by length" }
        (curves(lengths, &tasks))
        h2 { "By the depth of the fact" }
        (heat(lengths, &DEPTHS.map(|it| format!("{it}%")), |it, row| it.by_depth[row].score))
        h2 { "By task" }
        (heat(lengths, &tasks, |it, row| it.by_task[row].score))
        p.legend { "Ranges are 95% intervals. A request that failed is left out, and is no wrong answer." }
        @for it in lengths { @if let Some(error) = &it.error { p.legend { "At " (tokens(it.length)) ": " (Safe(error)) } } }
    };
    super::page(&scores.model, &body)
}

fn curves(lengths: &[Length], tasks: &[String]) -> Markup {
    let across = |at: usize| (at as f64 + 0.5) / lengths.len() as f64 * 100.0;
    // A curve breaks at a length with no answer.
    let stretches = |score: &dyn Fn(&Length) -> Score| {
        let all: Vec<_> = lengths.iter().map(score).enumerate().collect();
        all.split(|(_, it)| it.answered == 0).map(<[_]>::to_vec).collect::<Vec<_>>()
    };
    let points = |stretch: &[(usize, Score)], value: fn(&Score) -> Option<f64>| {
        let point = |(at, it): &(usize, Score)| {
            Some(format!("{:.1},{:.1}", across(*at), 100.0 - value(it)? * 100.0))
        };
        stretch.iter().filter_map(point).collect::<Vec<_>>()
    };
    let band = |it: &[_]| {
        points(it, |it| it.high)
            .into_iter()
            .chain(points(it, |it| it.low).into_iter().rev())
            .collect::<Vec<_>>()
            .join(" ")
    };
    // With its first point twice, a lone one shows as a dot.
    let line = |it: &[_]| {
        [points(&it[..it.len().min(1)], |it| it.accuracy), points(it, |it| it.accuracy)]
            .concat()
            .join(" ")
    };
    let bar = lengths.first().and_then(|it| it.score.accuracy).map(|it| it * KEPT as f64);
    html! {
        figure {
            div.plot role="img" aria-label="Accuracy at each length; the tables below have the figures" {
                @for tick in [0, 25, 50, 75, 100] {
                    span.grid style={ "bottom:" (tick) "%" } {}
                    span.tick style={ "bottom:" (tick) "%" } { (tick) "%" }
                }
                svg.curves viewBox="0 0 100 100" preserveAspectRatio="none" {
                    @for at in 0..tasks.len() {
                        @for it in stretches(&|it| it.by_task[at].score) { polyline points=(line(&it)) style={ "stroke:var(--t" (at) ")" } {} }
                    }
                    @for it in stretches(&|it| it.score) { polygon points=(band(&it)) {} polyline.all points=(line(&it)) {} }
                }
                @if let Some(bar) = bar { span.limit style={ "bottom:" (format!("{bar:.1}%")) } {} }
                @for (at, it) in lengths.iter().enumerate() {
                    span.along style={ "left:" (format!("{:.1}%", across(at))) } { (tokens(it.length)) }
                }
            }
            figcaption.legend {
                span { i style="background:var(--ink)" {} "all, with its interval" }
                @for (at, task) in tasks.iter().enumerate() { span { i style={ "background:var(--t" (at) ")" } {} (task) } }
                span.watch { "dashed: " (KEPT) "% of the score at the shortest length" }
            }
        }
    }
}

fn heat(lengths: &[Length], rows: &[String], score: impl Fn(&Length, usize) -> Score) -> Markup {
    let cell = |score: Score| {
        html! {
            @if let Some(((accuracy, range), share)) = score.shown().zip(score.accuracy) {
                td style={ "--share:" (format!("{:.0}%", share * 100.0)) } title={ (score.right) " of " (score.answered) } {
                    (accuracy) small { (range) }
                }
            } @else { td.none { "–" } }
        }
    };
    html! {
        div.scrolls { table.heat {
            tr { th {} @for it in lengths { th { (tokens(it.length)) } } }
            @for (at, name) in rows.iter().enumerate() {
                tr { th { (name) } @for it in lengths { (cell(score(it, at))) } }
            }
            tr { th { "all trials" } @for it in lengths { (cell(it.score)) } }
        } }
    }
}
