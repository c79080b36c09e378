//! A probe's scores, as three tables and a conclusion.

use derot_app::app::App;
use derot_app::terminal::{BOLD, DIM, PLAIN, Page};
use derot_text::text::tokens;

use crate::probe::scores::{Length, Score, Scores};
use crate::probe::tasks::DEPTHS;

pub fn render(app: &App, scores: &Scores) -> String {
    let lengths = &scores.lengths;
    let share = |score: &Score| {
        score.shown().map_or("-".to_owned(), |(it, range)| format!("{it} ({range})"))
    };
    let right = |score: &Score| format!("{}/{}", score.right, score.answered);
    let row = |first: String, rest: &mut dyn Iterator<Item = String>| {
        [first].into_iter().chain(rest).collect::<Vec<_>>()
    };

    let overall = |(at, it): (usize, &Length)| {
        let kept = it.kept.filter(|_| at > 0).map(|kept| format!("{:.0}%", (kept * 100.0).floor()));
        let (state, counted) = ((at > 0).then(|| it.state.name()), it.server_tokens.map(tokens));
        let rest = [counted, Some(right(&it.score)), Some(share(&it.score)), kept, state];
        row(tokens(it.length), &mut rest.into_iter().map(Option::unwrap_or_default))
    };
    let heads = ["length", "counted as", "right", "accuracy (95% interval)", "kept", ""];
    let mut text = table(heads.map(str::to_owned).into(), lengths.iter().enumerate().map(overall));

    let answered = || lengths.iter().filter(|it| it.score.answered > 0);
    if answered().flat_map(|it| &it.by_depth).any(|part| part.score.answered > 0) {
        let by_depth = |it: &Length| {
            row(tokens(it.length), &mut it.by_depth.iter().map(|part| share(&part.score)))
        };
        text += &table(
            row("depth".into(), &mut DEPTHS.iter().map(|it| format!("{it}%"))),
            answered().map(by_depth),
        );
    }
    let tasks = lengths.iter().take(1).flat_map(|it| it.by_task.iter().enumerate());
    let by_task = tasks.map(|(at, part)| {
        row(part.of.name(), &mut answered().map(|it| right(&it.by_task[at].score)))
    });
    text += &table(row("task".into(), &mut answered().map(|it| tokens(it.length))), by_task);

    let (mut head, mut end) = (Page::new(&app.env), Page::new(&app.env));
    head.line(BOLD, &format!("{} at {}", scores.model, scores.url));
    end.blank();
    end.line(BOLD, &scores.headline());
    end.line(PLAIN, &scores.reason);
    head.finish() + &text + &end.finish()
}

/// The first column is set left, and the rest right.
fn table(head: Vec<String>, rows: impl Iterator<Item = Vec<String>>) -> String {
    let rows: Vec<_> = [head].into_iter().chain(rows).collect();
    let width = |at: usize| rows.iter().map(|row| row[at].chars().count()).max().unwrap_or(0);
    let mut text = "\n".to_owned();
    for (index, row) in rows.iter().enumerate() {
        let cell = |(at, cell): (usize, &String)| match at {
            0 => format!("{cell:0$}", width(0)),
            _ => format!("  {cell:>0$}", width(at)),
        };
        let style = if index == 0 { DIM } else { PLAIN };
        text += &format!(
            "{style}{}{style:#}\n",
            row.iter().enumerate().map(cell).collect::<String>().trim_end()
        );
    }
    text
}
