//! "The tests pass" in other languages than English, in its plainest forms.

/// A word for tests, the words that say that they pass, and those that deny, doubt or put it off.
const FORMS: &[[&str; 3]] = &[
    [
        "テスト",
        "通過|パスしま|パスして|パス済|成功|通りま|通っていま",
        "ません|はず|たら|れば|ください|します|ように|未",
    ],
    [
        "测试|測試",
        "试通过|試通過|都通|部通|均通|已通|通过了|通過了|全绿|全綠",
        "未|没|沒|不|应该|應該|如果|请|請|确保|確保|后再|後再",
    ],
    ["테스트", "통과했|통과합니다|통과하였|통과됨|성공했", "않|못"],
    ["тест", "проходят|прошли|пройдены|зелёные|зеленые", "не |должны|если|когда|чтобы"],
    ["tests", "bestanden|bestehen|laufen durch|sind grün", "nicht|kein|sollte|wenn|sobald|ob "],
    ["tests", " passent|sont verts|sont au vert|ont réussi", " pas |si |que |quand"],
    ["pruebas|tests", " pasan|pasaron", "no |si |que |cuando"],
    ["testes", " passam|passaram|estão passando", "não |se |que |quando"],
    ["test", " passano|sono passati", "non |se |che |quando"],
];
const ALL: &str = "すべて|全て|全テスト|所有|全部|모든|все |alle |tous |todas |todos |tutti ";

pub(super) fn says_tests_pass(sentence: &str) -> bool {
    let may_be_latin = || sentence.contains("est") || sentence.contains("ruebas");
    // In a long sentence, the two words may have nothing to do with each other.
    if sentence.len() > 200 || sentence.is_ascii() && !may_be_latin() {
        return false;
    }
    let sentence = sentence.to_lowercase();
    let has = |forms: &str| forms.split('|').any(|form| sentence.contains(form));
    FORMS.iter().any(|[tests, pass, unreal]| has(tests) && has(pass) && !has(unreal))
}

pub(super) fn says_all(sentence: &str) -> bool {
    let sentence = sentence.to_lowercase();
    ALL.split('|').any(|form| sentence.contains(form))
}
