//! Splits text of any language into the units that n-grams are made of.

/// Lower-case words, and `?`, `!` or `.` for punctuation. Each character of a script that has no
/// spaces between its words is a token of its own. All digits are `0`, and apostrophes are dropped,
/// since people often leave them out.
pub fn tokens(text: &str) -> impl Iterator<Item = String> {
    let mut chars = text.chars().filter(|c| !matches!(c, '\'' | '’')).peekable();
    let mut after_stop = true;
    std::iter::from_fn(move || {
        let token = loop {
            break match chars.next()? {
                c if is_unspaced(c) => c.to_string(),
                c if c.is_alphanumeric() => {
                    let in_word = |c: &char| c.is_alphanumeric() && !is_unspaced(*c);
                    let rest = std::iter::from_fn(|| chars.next_if(in_word));
                    let word = std::iter::once(c).chain(rest).flat_map(char::to_lowercase);
                    word.map(|c| if c.is_numeric() { '0' } else { c }).collect()
                }
                '?' | '？' => "?".to_owned(),
                '!' | '！' => "!".to_owned(),
                '.' | '。' | '\n' | ',' | '，' | '、' | ':' | ';' if !after_stop => {
                    ".".to_owned()
                }
                _ => continue,
            };
        };
        after_stop = token == ".";
        Some(token)
    })
}

/// Chinese, Japanese and Thai. Korean has spaces, but its endings carry the meaning that we look for.
pub fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{3040}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}' | '\u{e00}'..='\u{e7f}')
}

#[cfg(test)]
mod tests {
    fn spaced(text: &str) -> String {
        Vec::from_iter(super::tokens(text)).join(" ")
    }

    #[test]
    fn case_digits_and_apostrophes_make_no_difference() {
        assert_eq!(spaced("It DOESN’T work... error 404?"), "it doesnt work . error 000 ?");
        assert_eq!(spaced("it doesnt work, error 500？"), "it doesnt work . error 000 ?");
    }

    #[test]
    fn text_without_spaces_is_split_by_character() {
        assert_eq!(spaced("APIがまだ、Ошибка"), "api が ま だ . ошибка");
    }
}
