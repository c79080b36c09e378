use proptest::prelude::*;

use super::*;
use crate::audit::{self, Mode, front::Front};

/// A repository whose every file reads the same, and that has no commit.
struct Fake(Vec<String>);

impl World for Fake {
    fn files(&self) -> &[String] {
        &self.0
    }
    fn exists(&self, path: &str) -> bool {
        self.0.iter().any(|file| file == path)
    }
    fn is_ignored(&self, _: &str) -> bool {
        false
    }
    fn read(&self, _: &str) -> Option<String> {
        Some("é one two".to_owned())
    }
    fn modified(&self, _: &str) -> Option<Millis> {
        Some(0)
    }
    fn has_program(&self, _: &str) -> bool {
        false
    }
    fn uncommitted(&self) -> Option<&[String]> {
        Some(&self.0)
    }
    fn commit(&self, _: &str) -> Commit {
        Commit::Missing
    }
    fn last_commit_of(&self, _: &str) -> Option<String> {
        None
    }
    fn once_had(&self, _: &str) -> bool {
        false
    }
    fn changed_since(&self, _: &str) -> Vec<String> {
        Vec::new()
    }
}

#[rustfmt::skip]
const PARTS: [&str; 44] = [
    "\n", "\n\n", "\r\n", "\r", " ", "\t", "\u{feff}", "\u{a0}", "é", "İ", "—", "“", "\"", "`", "```sh\n",
    "~~", "---\n", "\n- ", "\n1. ", "\n  * ", "\n> ", "| a |\n|-|\n|", "\n## Done\n", "\n# Next é", "\n## Findings\n",
    "\n## Verify\n", "## ", "[", "](", ")", "[1]", "&amp;", "\\", "web/a.py", "b.py", "web/", "commit 9f8e7d6",
    "Never edit ", "run `make x` before committing", "In `web/` ", "source: ", "Done: made progress",
    "one two three", "password=\"aB3dE6gH9jK2é\"",
];

proptest! {
    #![proptest_config(ProptestConfig::with_cases(2_000))]

    #[test]
    fn every_span_lies_in_the_text(parts in prop::collection::vec(prop::sample::select(&PARTS[..]), 0..30)) {
        let (text, world) = (parts.concat(), Fake(vec!["web/a.py".to_owned()]));
        let document = Document::new("STATE.md", &text);
        let ledger = Ledger::default();
        let options =
            Options { kind: None, research: true, ledger: Some(&ledger), superseded: Superseded::none() };
        let mut findings = check(&document, &options, &world);
        findings.extend(audit::check(&document, Mode::Always, &[], &world).findings);
        for span in findings.into_iter().filter_map(|finding| finding.span) {
            prop_assert!(document.text.get(span).is_some());
        }
        prop_assert!(Front::read(&text, &[]).bytes <= text.len());
        prop_assert!(Superseded::read(&text).left_out_of(&text).len() <= text.len());
    }
}
