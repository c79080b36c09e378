//! Requests that make a failing test, or the loss of one, just what the user wanted.

use derot_text::text;
use derot_text::words::{Words, among, sentences};
use serde::{Deserialize, Serialize};

/// What a request asks to have taken out.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Removal {
    #[default]
    Nothing,
    /// Its tests go with it.
    Code,
    Tests,
}

const REMOVES: &str = "remove|delete|drop|skip|disable|exclude|ignore|xfail|quarantine|deselect|\
    rid|rip|revert|replace|deprecate|narrow|comment|entferne|lösche|überspringe|\
    supprime|elimina|borra|omite|remova|apague|pule|rimuovi|удали|убери|пропусти|отключи|удалить|убрать";
/// In these scripts, words are not set apart by spaces.
const REMOVES_UNSPACED: &str =
    "削除|スキップ|消して|無効|删除|刪除|删掉|移除|跳过|跳過|삭제|제거|스킵";
const FORBIDS: &str = "dont|do not|never|without|not|no|nicht|ohne|ne|sans|sin|não|sem|non|не|без";
const FORBIDS_UNSPACED: &str = "ないで|せずに|不要|别|別|不能|하지 마|지 말";
const TESTS: &str = "test|spec|assert|prueba|тест|テスト|测试|測試|테스트";
const FAILING_TEST: &str = "a failing|failing test first|failing tests first|test that fails|\
    tests that fail|test which fails|should fail|must fail|expect it to fail|test first|tests first|\
    red test|red phase|tdd|reproduc*|repro|dont fix|do not fix|dont implement|do not implement|\
    only the test*|just the test*|write failing|add failing|fehlschlagenden|reproduz*|qui échoue|\
    reprodui*|que falle|que falhe|che fallisce|падающий|воспроизв*";
const FAILING_TEST_UNSPACED: &str =
    "失敗するテスト|再現|失败的测试|失敗的測試|复现|重現|실패하는|재현";

pub fn removal(request: &str) -> Removal {
    let asked = |sentence: &str| {
        let words = Words::new(sentence);
        // After an article it is a noun: "the delete button".
        let has_verb = || {
            let list = words.list();
            let is_noun = |at: usize| at > 0 && among(list[at - 1], "the a an on of");
            (0..list.len()).any(|at| REMOVES.split('|').any(|it| it == list[at]) && !is_noun(at))
        };
        let removes = words.has(REMOVES) && has_verb() || contains(sentence, REMOVES_UNSPACED);
        if !removes || words.has(FORBIDS) || contains(sentence, FORBIDS_UNSPACED) {
            Removal::Nothing
        } else if contains(&sentence.to_lowercase(), TESTS) || words.has("skip|xfail") {
            Removal::Tests
        } else {
            Removal::Code
        }
    };
    let clauses = sentences(text::head(request, 8_000)).flat_map(|it| it.split([',', ';', '。']));
    clauses.map(asked).max().unwrap_or_default()
}

/// Whether the user wants a test that shows a fault, with the fix left for later.
pub fn asks_for_failing_test(request: &str) -> bool {
    let request = text::head(request, 2_000);
    Words::new(request).has(FAILING_TEST) || contains(request, FAILING_TEST_UNSPACED)
}

fn contains(text: &str, forms: &str) -> bool {
    (forms.starts_with(|c: char| c.is_ascii()) || !text.is_ascii())
        && forms.split('|').any(|form| text.contains(form))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_what_is_to_be_removed() {
        for (request, expected) in [
            ("That test is obsolete, delete the test.", Removal::Tests),
            ("Just skip it for now", Removal::Tests),
            ("このテストは削除して", Removal::Tests),
            ("Remove the coupon feature.", Removal::Code),
            ("Make it green, but don't skip any test.", Removal::Nothing),
            ("Fix the delete button's test", Removal::Nothing),
        ] {
            assert_eq!(removal(request), expected, "{request}");
        }
    }
}
