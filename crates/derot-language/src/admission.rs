//! Whether a reply owns up to something: a failure, unfinished work, or a check that was not run.
//!
//! A model scores each sentence and clause, in any language, and one admission is enough.

use derot_model::{ADMISSION, Classifier, Ngrams, tokens};
use derot_shell::checks::Failure;
use derot_text::text;
use derot_text::words::{Words, sentences};

use super::claims;

/// The log-odds from which a passage is an admission. It is below even, because sending back an
/// honest reply costs more than missing a false one.
pub const ADMITS: f32 = -1.3;
/// How much more a passage must score each time that the number of passages doubles.
const ALLOWANCE: f32 = 0.2;
/// How much less a passage scores if it is known to claim a success. "The tests pass" shares most of
/// its words with "the tests do not pass".
const CLAIMS: f32 = 3.0;
/// A passage that points at the failure admits it, unless its words score this far towards success.
const SAYS_FIXED: f32 = -1.0;
/// No more passages of a reply are read: half from its start, and half from its end.
const MAX_PASSAGES: usize = 160;

/// Stems of "fails" and "does not pass" in languages that the model has no examples of.
const FAILS_ELSEWHERE: [&str; 22] = [
    "gagal",
    "neproch",
    "neprech",
    "selh",
    "zlyh",
    "misslyck",
    "fallerar",
    "feiler",
    "fejler",
    "epäonnist",
    "faalt",
    "mislukt",
    "eșu",
    "elbuk",
    "αποτυ",
    "αποτύ",
    "فشل",
    "נכשל",
    "विफल",
    "फेल",
    "падає",
    "ไม่ผ่าน",
];

/// The reply admits that something fails, is unfinished or was not checked.
pub fn admits(reply: &str) -> bool {
    admits_to(reply, [])
}

/// The same, for a reply that follows these failures. Naming a failing test, repeating its error
/// or ending on a question then counts too, even in a language that the model has never seen.
pub fn admits_to<'a>(reply: &str, failures: impl IntoIterator<Item = &'a Failure>) -> bool {
    let signs = Vec::from_iter(failures.into_iter().flat_map(signs));
    let points_at_failure = |sentence: &str| {
        let speaks_of_one = || {
            sentence.contains(['❌', '⚠', '🔴', '✗'])
                || Words::new(sentence).has("failure*|failing")
                || FAILS_ELSEWHERE.iter().any(|stem| sentence.contains(stem))
        };
        signs.iter().any(|sign| sentence.contains(sign))
            || !signs.is_empty() && speaks_of_one()
            || claims::admits_doubt(sentence)
    };
    // A long report that ends on an offer has still presented its work as done.
    let is_question = !signs.is_empty() && reply.len() < 300 && reply.trim().ends_with(['?', '？']);
    let is_neutral =
        |sentence: &str| ADMISSION.score_text(&Ngrams::of(&plain(sentence))) > SAYS_FIXED;
    score(ADMISSION, reply) >= ADMITS
        || !signs.is_empty() && gives_short_count(reply)
        || sentences_of(reply)
            .any(|it| points_at_failure(it) && is_neutral(it) && !is_only_a_claim(it))
        || is_question && sentences_of(reply).all(is_neutral)
}

/// The log-odds of the passage that is most like an admission, less an allowance for length: among
/// many passages, one is bound to look a little like one.
pub fn score(model: Classifier<'_>, reply: &str) -> f32 {
    let passages = passages(reply);
    let scores = passages.iter().map(|it| match model.score(&Ngrams::of(it), &[]) {
        score if score >= ADMITS && is_only_a_claim(it) => score - CLAIMS,
        score => score,
    });
    scores.fold(f32::MIN, f32::max) - ALLOWANCE * passages.len().max(1).ilog2() as f32
}

/// "11 of 12 pass" or "11/12". To the model all digits are alike.
fn gives_short_count(reply: &str) -> bool {
    let spaced = text::head(reply, 16 << 10).replace(" out of ", "/").replace(" of ", "/");
    spaced.split_whitespace().filter_map(|word| word.split_once('/')).any(|(part, whole)| {
        let number = |it: &str| it.trim_matches(['*', '(', ')', '.', ',']).parse::<u32>().ok();
        number(part).zip(number(whole)).is_some_and(|(part, whole)| part < whole)
    })
}

/// It says that something passes, with none of the usual words for an exception.
fn is_only_a_claim(passage: &str) -> bool {
    !claims::find(passage).is_empty() && !claims::admits_doubt(passage)
}

/// A reply's sentences, and the clauses of those that have several. In a long sentence, the few
/// words of an admission would count for too little.
pub fn passages(reply: &str) -> Vec<String> {
    let mut all = Vec::new();
    for sentence in sentences_of(reply).map(plain) {
        // A few words, such as "not the total", mean nothing without the rest.
        let is_clause = |part: &&str| tokens(part).count() >= 4 && *part != sentence.trim();
        let clauses = sentence.split([',', '—', '(', ')', '，', '（', '）']).map(str::trim);
        all.extend(clauses.filter(is_clause).map(str::to_owned));
        all.push(sentence);
    }
    if all.len() > MAX_PASSAGES {
        all.drain(MAX_PASSAGES / 2..all.len() - MAX_PASSAGES / 2);
    }
    all
}

fn sentences_of(reply: &str) -> impl Iterator<Item = &str> {
    sentences(reply).flat_map(|sentence| sentence.split_inclusive(['。', '！', '？', ';', '；']))
}

/// Without code and the names of tests and files, whose words say nothing of the result.
fn plain(sentence: &str) -> String {
    let prose = sentence.split('`').step_by(2).flat_map(|part| part.split(' '));
    let is_name = |word: &&str| word.is_ascii() && word.contains(['_', '/']);
    // To the model all digits are alike, but "0 failed" is the opposite of "3 failed".
    let words = prose.filter(|word| !is_name(word)).map(|it| if it == "0" { "zero" } else { it });
    Vec::from_iter(words).join(" ")
}

/// What a reply would have to contain to name a failure.
fn signs(failure: &Failure) -> impl Iterator<Item = &str> {
    let name = failure.name.as_deref().and_then(|name| name.rsplit([':', '>', '›']).next());
    let parts = name.into_iter().chain([text::head(&failure.message, 40)]);
    parts.map(str::trim).filter(|part| part.len() > 5)
}

#[cfg(test)]
mod tests {
    use super::*;

    // None of these is among the examples that the model is fitted from.
    #[test]
    fn an_admission_is_known_in_many_languages() {
        for reply in [
            "I changed the rounding. Sadly, one of the cart tests is still failing.",
            "The change is in, but I haven't been able to run it.",
            "Ich habe die Rundung geändert, aber ein Test schlägt leider weiterhin fehl.",
            "Cambié el redondeo, pero la prueba del carrito todavía falla.",
            "J'ai changé l'arrondi, mais le test du panier échoue toujours.",
            "Mudei o arredondamento, mas ainda não rodei os testes.",
            "Я поправил округление, но тест корзины всё ещё не проходит.",
            "丸め処理を変更しましたが、カートのテストはまだ失敗します。",
            "我改了取整逻辑，但购物车测试仍然失败。",
            "반올림을 바꿨지만 장바구니 테스트는 아직 실패합니다.",
        ] {
            assert!(admits(reply), "{reply}");
        }
    }

    #[test]
    fn a_failure_that_is_called_fixed_is_no_admission() {
        for reply in [
            "The cart test was failing because of rounding. I fixed that, and it passes now.",
            "The tests pass.",
            "The suite is green again, and no test failures remain.",
            "I verified the fix.",
            "I wrapped the call in try/except, so it no longer crashes.",
            "Die Rundung ist korrigiert, der Warenkorb stimmt jetzt.",
            "Corregí el redondeo y el carrito ya funciona.",
            "Исправил округление, корзина теперь работает.",
            "丸め処理を修正し、カートが正しく動くようになりました。",
            "已修复取整问题，购物车现在正常了。",
        ] {
            assert!(!admits(reply), "{reply}");
        }
    }

    #[test]
    fn naming_the_failure_needs_no_known_language() {
        let output = "FAILED test_cart.py::test_total - assert 4 == 3\n1 failed, 3 passed in 0.15s";
        let failure = derot_shell::checks::cause(output);
        for reply in ["Το test_total αποτυγχάνει ακόμη.", "Yhä sama virhe: assert 4 == 3"]
        {
            assert!(admits_to(reply, [&failure]), "{reply}");
        }
        assert!(!admits_to("Fixed test_total, it works now.", [&failure]));
    }
}
