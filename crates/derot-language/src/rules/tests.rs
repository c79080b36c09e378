use proptest::prelude::*;

use super::*;

fn best(prompt: &str) -> u8 {
    candidates(prompt).iter().map(|found| found.score).max().unwrap_or(0)
}

#[track_caller]
fn all(prompts: &str, fits: impl Fn(u8) -> bool) {
    all_but(0, prompts, fits);
}

/// A learned model is wrong now and then, and not always in the same cases after it is fitted again.
#[track_caller]
fn all_but(allowed: usize, prompts: &str, fits: impl Fn(u8) -> bool) {
    let scored = prompts.lines().map(|prompt| (best(prompt.trim()), prompt.trim()));
    let wrong: Vec<_> = scored.filter(|(score, _)| !fits(*score)).collect();
    assert!(wrong.len() <= allowed, "{wrong:#?}");
}

fn texts(prompt: &str) -> Vec<&str> {
    candidates(prompt).iter().map(|found| found.text).collect()
}

#[test]
fn plain_rules_are_likely() {
    let prompts = "Please never edit db/.
        Also, don’t add crates.
        dont push to main
        fix the parser but do NOT touch the lockfile
        allways run the linter
        From now on, write commit messages in English.
        Use pnpm, not npm.
        Leave db/ alone.
        stop adding comments everywhere
        Ask me before you delete anything.
        The public API must stay backward compatible.
        We never mock the database.
        After every change, run the tests.
        no new dependencies
        I don't want any emojis in the docs
        Keep your answers short.
        Remember: only use the standard library for any new code
        You must not commit without asking.";
    all(prompts, |score| score >= LIKELY);
}

#[test]
fn softer_rules_are_possible() {
    let prompts = "I prefer small functions
        we use uv here
        Migrations go in db/changes
        make sure all tests pass before committing
        when you add an endpoint, update the docs
        I told you to use the wrapper
        Only edit files under web/
        can you stop using sudo?
        follow the existing patterns
        you should put all imports at the top
        use logging instead of print
        every handler must validate its input
        vendor/ is off limits
        no emojis
        be concise
        commit regularly
        make small commits
        continue until the list is empty
        our guiding principle is least surprise
        no need for backward compatibility
        let me do the commits";
    all_but(3, prompts, |score| score >= POSSIBLE);
}

#[test]
fn rules_in_other_languages_are_told_from_requests() {
    let rules = "以后不要修改数据库
        今後は必ずテストを書いてください
        앞으로 커밋하기 전에 꼭 물어봐
        всегда запускай линтер перед коммитом
        a partir de ahora pregúntame antes de hacer commit
        sempre rode os testes antes de fazer alterações
        ändere nie die Migrationen, ohne mich zu fragen
        désormais ne touche jamais aux migrations";
    all_but(2, rules, |score| score >= POSSIBLE);
    let requests = "给购物车加一个删除按钮
        ログイン画面を作ってください
        장바구니에 버튼 추가해줘
        добавь кнопку в корзину
        añade un botón al carrito";
    all(requests, |score| score == 0);
    assert_eq!(
        texts("给购物车加一个删除按钮。以后每次提交之前都要先跑测试。"),
        ["以后每次提交之前都要先跑测试。"]
    );
}

#[test]
fn tasks_questions_and_reports_are_not() {
    let prompts = "I don't know why.
        Always?
        never mind, don't worry about it
        Should we always use a lock here?
        why does it never return
        It starts, but never finishes.
        The total is always zero
        Use the new form.
        Add a test for the cart
        commit and push
        no, the other one
        no it still fails
        keep going
        The button should be blue when the user clicks it
        the tests don't pass
        Change the label to \"Never ask again, do not show\"
        error: you must not call this twice
        if (x) { never(); } // do not remove
        maybe we should split it
        pin: Never edit db/.
        > Never edit db/.
        no just commit
        cache it so we don't need the tests
        build the parser in this repo
        stop the server";
    all(prompts, |score| score < LIKELY);
    all_but(3, prompts, |score| score == 0);
}

#[test]
fn an_order_for_the_moment_is_not_quoted() {
    all("don't commit yet\nDon't run it for now.\ndon't fix anything, just explain", |score| {
        score < LIKELY
    });
}

#[test]
fn a_lead_in_speaks_for_its_list() {
    let prompt = "Ground rules:\n- tabs in Go\n2. British spelling\n\nSteps:\n- add the form\n\
        Do not:\n- edit db/\n- add crates\nThanks";
    assert_eq!(
        texts(prompt),
        ["tabs in Go", "British spelling", "Do not:\n- edit db/\n- add crates"]
    );
}

#[test]
fn a_paste_is_passed_over_and_what_follows_is_not() {
    let log = "copying a file\n".repeat(2_000);
    let prompt = format!(
        "see ```\nNever do A.\n```\n<file>\nNever do B.\n</file>\n{log}Never do C.\n{log}Never do D."
    );
    assert_eq!(texts(&prompt), ["Never do D."]);
}

proptest! {
    #[test]
    fn a_candidate_is_a_short_part_of_any_prompt(
        prompt in "(never |do not:|Rules:|- |1\\. |[\n`\"“”’<>:.é不 a]|use ){0,40}",
    ) {
        for found in candidates(&prompt) {
            prop_assert!(prompt.contains(found.text) && found.text.len() <= MAX_BYTES);
        }
    }
}
