//! The words of a query that say what it is about, each with what may stand in its place.

use derot_text::words::among;

use super::words::{is_unspaced, parts, related, words};

const MOST_TERMS: usize = 16;
/// A shorter word starts too many others.
const SHORTEST_PREFIX: usize = 4;
/// Words that phrase a question, and say nothing about its subject.
const FILLER: &str = "a about after again all also am an and any are as at be because been before being \
    but by can could did didn do does doesn doing don each else every for from get got had has have how i if \
    in into is isn it its just me must my no not of on or our out over rather should so some than that the \
    their them then there these they this those to too up us was wasn we were what when where whether which \
    while who why will with would yet you your";
/// In a question, these tell that something was said, and not what.
const SAYING: &str =
    "ask asked complain complained mention mentioned say said tell told want wanted";

#[derive(Debug, PartialEq)]
pub struct Term {
    /// The word or phrase in lower case, and for a name such as `addItem` its parts as well.
    pub forms: Vec<String>,
    pub related: Vec<String>,
}

impl Term {
    /// An FTS5 expression for the term itself.
    pub fn own(&self) -> String {
        format!("\"{}\"", self.forms.join("\" OR \""))
    }

    /// One for the words that start with it, as `authentication` does with `auth`.
    pub fn longer(&self) -> Option<String> {
        let word = self.forms.first().filter(|it| it.len() >= SHORTEST_PREFIX && !it.contains(' '));
        word.map(|word| format!("\"{word}\"*"))
    }

    /// One for each thing that may stand in its place.
    pub fn others(&self) -> impl Iterator<Item = String> {
        self.related.iter().map(|it| format!("\"{it}\"")).chain(self.longer())
    }
}

/// Of a word in lower case.
pub fn is_filler(word: &str, in_question: bool) -> bool {
    among(word, FILLER) || in_question && among(word, SAYING) || word.len() == 1
}

/// Numbers count only in prose: in an error they are times, lines and addresses.
pub fn of(text: &str, is_prose: bool, is_question: bool) -> Vec<Term> {
    // Leave room for repeats, and spare a pasted page the work.
    let all: Vec<&str> = ends(words(text).collect(), 8 * MOST_TERMS);
    let lower: Vec<String> = all.iter().map(|word| word.to_lowercase()).collect();
    let related = |phrase: &[&str]| if is_prose { related(phrase) } else { Vec::new() };
    let (mut terms, mut at) = (Vec::<Term>::new(), 0);
    let mut add = |forms: Vec<String>, related| {
        if terms.iter().all(|term| term.forms != forms) {
            terms.push(Term { forms, related });
        }
    };
    while let (Some(word), Some(own)) = (all.get(at), lower.get(at)) {
        at += 1;
        let pair = lower.get(at).map(|next| (format!("{own} {next}"), related(&[own, next])));
        if let Some((pair, related)) = pair.filter(|(_, related)| !related.is_empty()) {
            add(vec![pair], related);
            at += 1;
        } else if word.contains(is_unspaced) {
            pairs(own).into_iter().for_each(|pair| add(vec![pair], Vec::new()));
        } else if !is_filler(own, is_question) && (is_prose || !own.starts_with(char::is_numeric)) {
            let split = Some(parts(word).join(" ").to_lowercase()).filter(|it| !it.is_empty());
            add([own.clone()].into_iter().chain(split).collect(), related(&[own]));
        }
    }
    // With nothing else to go by, a related word would be a guess.
    if let [only] = &mut terms[..] {
        only.related.clear();
    }
    ends(terms, MOST_TERMS)
}

/// Of a long query both ends count: a traceback names its error last.
pub fn ends<T>(mut all: Vec<T>, most: usize) -> Vec<T> {
    if all.len() > most {
        all.drain(most / 2..all.len() - most / 2);
    }
    all
}

/// Unspaced text is searched by neighbouring characters, since most of its words have two.
fn pairs(text: &str) -> Vec<String> {
    let mut found: Vec<String> =
        text.split(is_unspaced).filter(|it| it.len() > 1).map(str::to_owned).collect();
    for run in text.split(|c| !is_unspaced(c)) {
        match &run.chars().collect::<Vec<_>>()[..] {
            [one] => found.push(one.to_string()),
            all => found.extend(all.windows(2).map(|pair| format!("{} {}", pair[0], pair[1]))),
        }
    }
    found
}

#[cfg(test)]
mod tests {
    fn terms(text: &str, is_prose: bool) -> Vec<String> {
        super::of(text, is_prose, is_prose).iter().map(|term| term.forms.join("/")).collect()
    }

    #[test]
    fn a_query_is_cut_to_its_subject() {
        assert_eq!(
            terms("Did I ask to turn off addItem in PR 12, in PR 12?", true),
            ["turn off", "additem/add item", "pr", "12"]
        );
        assert_eq!(terms("cart.py:12: asked for 3 items", false), ["cart", "py", "asked", "items"]);
        assert_eq!(terms("折扣码api错", true), ["api", "折 扣", "扣 码", "错"]);
    }
}
