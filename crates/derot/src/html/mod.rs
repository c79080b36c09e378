//! Reports as one page of HTML, with no script and nothing to fetch.
//!
//! maud escapes all text, and `Safe` also masks it and drops control characters.

mod chart;
pub mod history;
pub mod probe;
pub mod session;

use derot_app::terminal;
use maud::{DOCTYPE, Markup, PreEscaped, Render, html};

/// Text from a log.
struct Safe<'a>(&'a str);

/// The same, with what is between backticks set as code.
struct Prose<'a>(&'a str);

impl Render for Safe<'_> {
    fn render_to(&self, buffer: &mut String) {
        terminal::safe(self.0).render_to(buffer);
    }
}

impl Render for Prose<'_> {
    fn render(&self) -> Markup {
        let text = terminal::safe(self.0);
        html! {
            @if text.matches('`').count().is_multiple_of(2) {
                @for (index, part) in text.split('`').enumerate() {
                    @if index % 2 == 1 { code { (part) } } @else { (part) }
                }
            } @else { (text) }
        }
    }
}

fn page(title: &str, body: &Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                title { "derot: " (Safe(title)) }
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body {
                main { (body) }
                footer { "Made by derot " (env!("CARGO_PKG_VERSION")) ". Figures with ~ are estimates. Times are UTC." }
            }
        }
    };
    page.into_string() + "\n"
}

fn figures(figures: &[(&str, String)]) -> Markup {
    html! { dl.figures { @for (label, value) in figures { div { dt { (label) } dd { (value) } } } } }
}
