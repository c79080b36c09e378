//! Whether a text is in English, the only language whose headings and hedges the rules can read.

use derot_text::words::{Words, among};

const ENGLISH: &str = "the and of to is for with not are this that on it";
/// Common words of other languages in the Latin script, none of which is also English.
const OTHER: &str = "el la los las que del con para por una não uma com dos les des est pour dans \
    une und der das nicht mit für ist il che della per het een niet och att för og til på yang dan \
    untuk và của không ve için bir się nie jest";

pub fn is_english(text: &str) -> bool {
    let letters = text.chars().filter(|c| c.is_alphabetic());
    let (ascii, other) =
        letters.fold(
            (0, 0),
            |(ascii, other), c| {
                if c.is_ascii() { (ascii + 1, other) } else { (ascii, other + 1) }
            },
        );
    let words = Words::new(text);
    let count = |list| words.list().into_iter().filter(|word| among(word, list)).count();
    other * 8 <= ascii && count(OTHER) <= count(ENGLISH).max(2)
}
