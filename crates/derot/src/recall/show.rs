//! `recall`'s hits, for people and agents alike.

use derot_app::terminal::{BOLD, DIM, GREEN, safe};
use derot_text::{text, time};
use derot_views::shrink;

use crate::recall::Hit;

/// Keeps the first hits that fit, and says how many did not.
pub fn fit(hits: &mut Vec<Hit>, tokens: u64) -> usize {
    let (all, mut size) = (hits.len(), 0);
    hits.retain(|hit| {
        size += plain(std::slice::from_ref(hit)).len() + 1;
        size <= shrink::bytes_in(tokens)
    });
    all - hits.len()
}

pub fn plain(hits: &[Hit]) -> String {
    text::plain(&render(hits)).into_owned()
}

pub fn render(hits: &[Hit]) -> String {
    hits.iter().map(one).collect::<Vec<_>>().join("\n")
}

fn one(hit: &Hit) -> String {
    let source = match (&hit.agent, &hit.session) {
        (Some(agent), Some(session)) => format!("{agent} {}", text::short_id(session)),
        _ if hit.kind == "output" => "saved".to_owned(),
        _ => safe(&hit.path),
    };
    let kind = match &*hit.kind {
        "superseded" => "superseded, no longer current".to_owned(),
        kind if hit.failed => format!("failed {kind}"),
        kind => kind.to_owned(),
    };
    let line = hit.line.map(|line| format!(" line {line}")).unwrap_or_default();
    let date = hit.time.and_then(time::date).map(|date| format!(" · {date}")).unwrap_or_default();
    let partial = match (hit.by_meaning, hit.partial) {
        (true, _) => " · by meaning",
        (_, true) => " · some of the words",
        _ => "",
    };
    let mut out =
        format!("{BOLD}{}{BOLD:#}  {kind}{DIM} · {source}{line}{date}{partial}{DIM:#}\n", hit.id);
    let lead = if hit.kind == "command" { "$ " } else { "" };
    for (lead, line) in [(lead, &hit.title), ("", &hit.text)] {
        out.extend((!line.is_empty()).then(|| format!("  {lead}{}\n", safe(line))));
    }
    if let Some(fix) = &hit.fix {
        let line = fix.line.map(|line| format!(" at line {line}")).unwrap_or_default();
        let after = match fix.steps {
            0 => "with no change in the log".to_owned(),
            n if n > fix.after.len() as u64 => format!("after {n} steps, the last being:"),
            _ => "after:".to_owned(),
        };
        if !fix.error.contains(&hit.text)
            && !hit.text.contains(fix.error.rsplit(": ").next().unwrap_or_default())
        {
            out += &format!("  {}\n", text::excerpt(&fix.error, 160));
        }
        out += &format!("  {GREEN}gone{GREEN:#} in {}{line}, {after}\n", safe(&fix.gone_in));
        out.extend(fix.after.iter().map(|step| format!("    {}\n", text::excerpt(step, 160))));
    }
    out
}
