//! Whether a prompt says, in any of the languages of `phrases.txt`, that it continues earlier work.

use derot_text::words;

use super::terms::{is_empty_word, is_hiragana, is_unspaced};

const PHRASES: &str = include_str!("phrases.txt");
/// People say so at the start. Further on, such words are part of a task or of a paste.
const SENTENCES: usize = 3;

/// From weakest to strongest.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cue {
    #[default]
    None,
    /// "still", "you added": something that happened before.
    Refers,
    /// "continue", which could also mean the present session.
    GoesOn,
    /// "where were we?"
    Recalls,
}

#[derive(Debug, Default)]
pub struct Cues {
    pub cue: Cue,
    /// The clause that holds the cue names no subject.
    pub is_bare: bool,
    /// "this branch", "the PR", "the merge conflicts": it points to what is on the branch.
    pub points: bool,
    /// "these changes", "commit it": it points to the latest edits.
    pub means_changes: bool,
    /// "start over", "something else".
    pub is_afresh: bool,
    /// The whole prompt is a greeting, or the like.
    pub is_filler: bool,
    /// The phrases that were found, fillers included. They are no part of a subject.
    pub found: Vec<&'static str>,
}

impl Cues {
    pub fn of(prompt: &str) -> Self {
        let mut cues = Self { is_filler: true, ..Self::default() };
        let sentences = words::sentences(prompt).flat_map(|it| it.split(['。', '？', '！']));
        let mut has_task = false;
        for sentence in sentences.take(SENTENCES).map(fold) {
            cues.is_afresh |= list("afresh").any(|phrase| sentence.contains(&fold(phrase)));
            // After a task, "the changes" are those that the task will make.
            cues.means_changes |=
                !has_task && list("changes").any(|phrase| sentence.contains(&fold(phrase)));
            has_task |= sentence.split_whitespace().count() > 3 && has_subject(&sentence);
            cues.points |= cues.means_changes;
            cues.points |= list("points").any(|phrase| sentence.contains(&fold(phrase)));
            // "Continue and leave db/ alone" names no subject to continue with.
            for clause in sentence.split(" and ").flat_map(|it| it.split(" but ")) {
                cues.read(format!(" {} ", clause.trim()));
            }
        }
        cues
    }

    fn read(&mut self, mut clause: String) {
        let mut cue = Cue::None;
        let kinds = [
            ("recalls", Cue::Recalls),
            ("goes on", Cue::GoesOn),
            ("refers", Cue::Refers),
            ("filler", Cue::None),
        ];
        for (heading, kind) in kinds {
            for phrase in list(heading) {
                let folded = fold(phrase);
                let Some((before, after)) = clause.split_once(&folded) else { continue };
                // "Add a continue button" is no cue. In other scripts the verb may come last.
                if kind != Cue::GoesOn || !phrase.is_ascii() || is_lead_in(before) {
                    clause = format!("{before} {after}");
                    cue = cue.max(kind);
                    self.found.push(phrase);
                }
            }
        }
        self.is_filler &= cue == Cue::None && clause.trim().is_empty();
        if cue > self.cue {
            (self.cue, self.is_bare) = (cue, !has_subject(&clause));
        }
    }
}

fn list(heading: &'static str) -> impl Iterator<Item = &'static str> {
    let section = PHRASES.split("\n# ").find_map(|section| section.strip_prefix(heading));
    section.unwrap_or_default().split([',', '\n']).map(str::trim).filter(|it| !it.is_empty())
}

/// Whether these are words such as "can you please", which may stand before the verb.
fn is_lead_in(words: &str) -> bool {
    words.split_whitespace().all(|word| list("filler").any(|filler| filler == word))
}

fn has_subject(rest: &str) -> bool {
    let signs = rest.chars().filter(|c| is_unspaced(*c) && !is_hiragana(*c)).count();
    let is_number = |word: &str| word.bytes().all(|b| b.is_ascii_digit());
    signs > 1 || rest.split_whitespace().any(|word| is_number(word) || !is_empty_word(word))
}

/// Lower-case words with a space on each side, so that a phrase matches whole words. In a script
/// without spaces, each sign is a word.
fn fold(text: &str) -> String {
    let mut folded = String::from(" ");
    for c in text.chars().filter(|c| !matches!(c, '\'' | '’')).chain([' ']) {
        let is_letter = c.is_alphanumeric() || c == '_';
        if (!is_letter || is_unspaced(c)) && !folded.ends_with(' ') {
            folded.push(' ');
        }
        if is_unspaced(c) {
            folded.extend([c, ' ']);
        } else if is_letter {
            folded.extend(c.to_lowercase());
        }
    }
    folded
}
