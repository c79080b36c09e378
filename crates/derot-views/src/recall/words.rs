//! The words of a text, the parts of its identifiers, and the words that mean nearly the same.

use std::collections::HashSet;

use rust_stemmers::{Algorithm, Stemmer};

const RELATED: &str = include_str!("related.txt");
/// A longer word with capitals in it is encoded data, and no name.
const LONGEST_NAME: usize = 64;

/// As the index splits them: at whatever is no letter or digit.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
}

/// Whether a script sets no spaces around its words: Chinese and Japanese. Korean counts too, since
/// it joins particles to them.
pub fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{3005}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}'
        | '\u{f900}'..='\u{faff}' | '\u{ff66}'..='\u{ff9f}' | '\u{20000}'..='\u{3ffff}')
}

/// The parts of `camelCase` or `HTTPServer`, and each character of an unspaced script. Empty for a
/// word of one part.
pub fn parts(word: &str) -> Vec<&str> {
    let has_capital = || word.bytes().skip(1).any(|b| b.is_ascii_uppercase());
    if word.is_ascii() && (word.len() > LONGEST_NAME || !has_capital()) {
        return Vec::new();
    }
    let (mut parts, mut start, mut before) = (Vec::new(), 0, None);
    for (at, c) in word.char_indices() {
        let starts_part = before.is_some_and(|before: char| {
            // The `S` of `HTTPServer` starts a part, but not the `L` of `URLs`.
            let small = || word[at..].chars().skip(1).take_while(|c| c.is_lowercase()).count();
            is_unspaced(before)
                || is_unspaced(c)
                || c.is_uppercase() && (before.is_lowercase() || small() > 1)
        });
        if starts_part {
            parts.push(&word[start..at]);
            start = at;
        }
        before = Some(c);
    }
    parts.extend((start > 0).then(|| &word[start..]));
    parts
}

/// What the index needs besides these texts, so that a part finds its word. Each word comes once.
pub fn all_parts(texts: [&str; 2]) -> String {
    let (mut all, mut seen) = (String::new(), HashSet::new());
    for word in texts.into_iter().flat_map(words) {
        let parts = parts(word);
        if !parts.is_empty() && seen.insert(word) {
            // A name inside a Chinese sentence must be found whole too.
            let names = word.split(is_unspaced).filter(|it| *it != word && !parts.contains(it));
            let names = names.filter(|name| !name.is_empty());
            all.extend(parts.iter().copied().chain(names).flat_map(|part| [part, " "]));
        }
    }
    all
}

/// Of a word in lower case.
pub fn stem(word: &str) -> String {
    Stemmer::create(Algorithm::English).stem(word).into_owned()
}

/// Whether two words in lower case differ only in their endings.
pub fn are_forms(one: &str, other: &str) -> bool {
    // Most words differ at once, and stemming is slow.
    one == other || one.bytes().take(2).eq(other.bytes().take(2)) && stem(one) == stem(other)
}

/// The words and phrases that may stand for this word or phrase, which is in lower case.
pub fn related(phrase: &[&str]) -> Vec<String> {
    let is_same = |entry: &str| {
        let mut words = entry.split('_');
        phrase.iter().all(|own| words.next().is_some_and(|word| are_forms(word, own)))
            && words.next().is_none()
    };
    let start = phrase.first().map_or("", |word| word.get(..2).unwrap_or(word));
    let groups = RELATED.lines().filter(|line| !line.starts_with('#') && line.contains(start));
    let groups = groups.filter(|group| group.split(' ').any(is_same));
    let others = groups.flat_map(|group| group.split(' ')).filter(|entry| !is_same(entry));
    let mut others: Vec<String> = others.map(|entry| entry.replace('_', " ")).collect();
    others.sort();
    others.dedup();
    others
}

#[cfg(test)]
mod tests {
    use super::{all_parts, parts, related};

    #[test]
    fn names_split_at_capitals_and_unspaced_text_at_each_character() {
        assert_eq!(parts("applyDiscountCode"), ["apply", "Discount", "Code"]);
        assert_eq!(parts("HTTPServer2Go"), ["HTTP", "Server2Go"]);
        assert_eq!(parts("größeÄndern"), ["größe", "Ändern"]);
        for whole in ["URLs", "README", "Cart", "sha256", "größe", "折", &"aB".repeat(40)] {
            assert!(parts(whole).is_empty(), "{whole}");
        }
        assert_eq!(all_parts(["a fooBar fooBar", "调用getId吧"]), "foo Bar 调 用 get Id 吧 getId ");
    }

    #[test]
    fn related_words_are_found_from_any_form_and_from_phrases() {
        assert!(related(&["dialogs"]).contains(&"modal".to_owned()));
        assert!(related(&["turned", "off"]).contains(&"disable".to_owned()));
        assert!(related(&["pr"]).contains(&"pull request".to_owned()));
        assert!(!related(&["dialogs"]).contains(&"dialog".to_owned()));
        assert!(related(&["okapi"]).is_empty() && related(&["changing", "things"]).is_empty());
    }
}
