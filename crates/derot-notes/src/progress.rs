//! Places entries in the progress note: newest last, in a section for each track where there are tracks.

use derot_text::text;

use crate::Section;

const TITLE: &str = "# Progress\n";
const TRACK: &str = "Track: ";

/// Keeps every byte of `note`. Adding an entry twice equals adding it once.
pub fn with_entry(note: Option<&str>, track: Option<&str>, entry: &str) -> String {
    match note.filter(|note| note.replace("\r\n", "\n").contains(entry)) {
        Some(note) => note.to_owned(),
        None => with_new_entry(note, track, entry),
    }
}

pub(crate) fn with_new_entry(note: Option<&str>, track: Option<&str>, entry: &str) -> String {
    let note = note.filter(|note| !note.trim().is_empty()).unwrap_or(TITLE);
    let end = if note.contains("\r\n") { "\r\n" } else { "\n" };
    let entry = entry.replace('\n', end);
    let sections = crate::sections(note);
    let (at, heading) = match track.map(|track| (track, of_track(&sections, track).last())) {
        Some((_, Some(last))) => (last.span.end, String::new()),
        Some((track, None)) => (note.len(), format!("## {TRACK}{}{end}{end}", name(track))),
        None => (note.len(), String::new()),
    };
    let (before, after) = note.split_at(at);
    let blank = before.chars().rev().take_while(|c| c.is_whitespace()).filter(|c| *c == '\n');
    let gap = end.repeat(2usize.saturating_sub(blank.count()));
    [before, &gap, &heading, &entry, if after.is_empty() { "" } else { end }, after].concat()
}

/// The part of a note that holds a track's entries.
pub fn track_in<'a>(note: &'a str, track: &str) -> Option<&'a str> {
    let sections = crate::sections(note);
    let own = of_track(&sections, track);
    note.get(own.first()?.span.start..own.last()?.span.end)
}

pub(crate) fn of_track<'s, 'a>(sections: &'s [Section<'a>], track: &str) -> &'s [Section<'a>] {
    let is_it = |section: &Section<'_>| {
        let title = section.title.trim();
        section.level == 2
            && title.strip_prefix(TRACK).unwrap_or(title).eq_ignore_ascii_case(&name(track))
    };
    let Some(start) = sections.iter().position(is_it) else { return &[] };
    let below = sections[start + 1..].iter().take_while(|section| section.level > 2).count();
    &sections[start..=start + below]
}

fn name(track: &str) -> String {
    text::excerpt(track, 80).trim_matches(['#', ' ']).to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entries_go_to_their_track_once_and_keep_line_ends() {
        let mut note = "# Log\r\nmine".to_owned();
        for (track, entry) in
            [("api", "### 1\n"), ("ui", "### 2\n"), ("api", "### 3\n"), ("ui", "### 2\n")]
        {
            note = with_entry(Some(&note), Some(track), entry);
        }
        let expected = "# Log\nmine\n\n## Track: api\n\n### 1\n\n### 3\n\n## Track: ui\n\n### 2\n";
        assert_eq!(note, expected.replace('\n', "\r\n"));
        assert!(track_in(&note, "api").unwrap().ends_with("### 3\r\n\r\n"));
    }
}
