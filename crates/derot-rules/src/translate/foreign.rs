//! "Don't commit" and its like in other languages, as fixed phrases.
//!
//! Later prompts in those languages are not understood, so such a rule holds for its own request only.

use derot_text::words::among;

use crate::ban::{Ban, Span, Step, Translation};

const COMMIT: &str = "コミットしないで|コミットはしないで|コミットはまだしないで|コミットは不要|コミット禁止|commitしないで|\
    不要提交|别提交|別提交|不用提交|不要commit|别commit|커밋하지마|커밋하지마세요|не коммить|не коммитить|не коммитьте|\
    не делай коммит|nicht committen|kein commit|ne commit pas|ne commite pas|ne fais pas de commit|\
    no hagas commit|não faça commit|non fare commit";
const PUSH: &str = "プッシュしないで|プッシュはしないで|プッシュはまだしないで|プッシュは不要|pushしないで|pushはしないで|\
    不要推送|别推送|不要push|别push|푸시하지마|푸시하지마세요|не пушь|не пушить|не делай пуш|nicht pushen|\
    ne push pas|ne pousse pas|no hagas push|não faça push|non fare push";
const CHANGE: &str = "コードは変更しないで|コードを変更しないで|実装しないで|実装はしないで|実装はまだしないで|不要修改代码|\
    不要改代码|别改代码|不要写代码|不要修改程式碼|不要改code|코드수정하지마|ничего не меняй|не меняй код|\
    не пиши код|nichts ändern|ändere nichts|ne modifie rien|ne change rien|no cambies nada|\
    no modifiques nada|não altere nada|non modificare nulla";
/// Words such as "please", "but" and "yet", which may stand around a phrase.
const AROUND: &str = "まだ でも ただし ください 下さい です ね 请 請 先 但是 但 暂时 暫時 还 아직 пожалуйста пока но только \
    bitte noch aber mais encore pero todavía aún mas ainda ma ancora";
/// In these scripts a word for "if" is joined to its neighbours.
const JOINED_IFS: [&str; 11] =
    ["たら", "なら", "場合", "れば", "とき", "時は", "如果", "若", "的话", "的話", "면"];
const IFS: &str = "если когда wenn falls si quand cuando se quando";

/// For a sentence whose last clause is such a phrase, with no condition before it.
pub fn translate(sentence: &str) -> Option<Vec<Translation>> {
    let sentence = sentence.trim_end_matches(['.', '!', '。', '！', ' ']);
    let (before, clause) = sentence.rsplit_once([',', '、', '，']).unwrap_or(("", sentence));
    let clause = Some(clause).filter(|it| it.len() <= 80)?.to_lowercase();
    // Every sentence of every prompt comes here, and nearly all are English.
    if clause.is_ascii()
        && !clause.split(' ').any(|word| among(word, "nicht kein pas rien hagas nada non"))
    {
        return None;
    }
    let clause = clause.replace(' ', "");
    let is_filler = |rest: &str| {
        AROUND.split(' ').fold(rest.to_owned(), |it, word| it.replace(word, "")).is_empty()
    };
    let is_it = |phrase: &str| {
        clause
            .split_once(&phrase.replace(' ', ""))
            .is_some_and(|it| is_filler(it.0) && is_filler(it.1))
    };
    let bans = [
        (COMMIT, Ban::Taking(Step::Commit)),
        (PUSH, Ban::Taking(Step::Push)),
        (CHANGE, Ban::ChangingAnything { docs: false }),
    ];
    let (_, ban) = bans.into_iter().find(|(phrases, _)| phrases.split('|').any(is_it))?;
    let has_condition = JOINED_IFS.iter().any(|it| before.contains(it))
        || before.to_lowercase().split([' ', ',']).any(|word| among(word, IFS));
    (!has_condition).then(|| vec![Translation { ban, span: Span::Request, has_exception: false }])
}
