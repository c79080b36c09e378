//! `derot recall` on questions and single words, and its filters.

use std::fs;

use serde_json::Value;

use crate::sandbox::{Sandbox, has, put};

pub fn hits(s: &Sandbox, args: &[&str]) -> Vec<Value> {
    s.run(&[&["recall", "--json"], args].concat()).json()["hits"].as_array().unwrap().clone()
}

/// One field of each hit.
pub fn each(s: &Sandbox, args: &[&str], field: &str) -> Vec<String> {
    hits(s, args).iter().map(|hit| hit[field].as_str().unwrap_or_default().to_owned()).collect()
}

#[test]
fn a_word_finds_its_other_forms_and_the_names_that_hold_it() {
    let s = Sandbox::with_git();
    let mut log = s.session("aaaa1111");
    log.read("a.js", "let a;\nfunction applyDiscountCode() {}")
        .read("b.py", "def load_tax_rates():");
    s.save(log.reply("CodeRabbit wanted the totals rounded.").reply("Authentication is next."));
    for (query, text) in [
        ("discount", "function applyDiscountCode() {}"),
        ("apply_discount_code", "function applyDiscountCode() {}"),
        ("loadTaxRates", "def load_tax_rates():"),
        ("coderabbit", "CodeRabbit wanted the totals rounded."),
        ("rounding total", "CodeRabbit wanted the totals rounded."),
        ("auth", "Authentication is next."),
    ] {
        assert_eq!(each(&s, &[query], "text"), [text], "{query}");
    }
    assert_eq!(hits(&s, &["discounts"])[0]["partial"], false);
}

#[test]
fn a_word_of_an_unspaced_script_finds_its_sentence() {
    let s = Sandbox::with_git();
    let said = [
        "请把购物车里的折扣改成先用getRate计算",
        "税金の丸め方を変更しました",
        "장바구니에서 오류가 납니다",
    ];
    let mut log = s.session("aaaa1111");
    s.save(log.user(said[0]).reply(said[1]).user(said[2]).reply("扣除运费，再折叠列表"));
    for (query, at) in [
        ("折扣", 0),
        ("getrate", 0),
        ("购物车 折扣", 0),
        ("购物车的折扣怎么计算？", 0),
        ("丸め", 1),
        ("오류", 2),
    ] {
        assert_eq!(each(&s, &[query], "text"), [said[at]], "{query}");
    }
}

#[test]
fn a_question_finds_what_was_said_before_files_and_commands() {
    let s = Sandbox::with_git();
    let mut log = s.session("aaaa1111");
    log.reply("We picked Redis for the carts, since they expire by themselves.");
    for n in 0..8 {
        log.read(&format!("c{n}.py"), "# why did we choose redis\nchoose(redis, carts)");
        log.shell(&format!("redis-cli choose carts {n}"), 0, "OK");
    }
    s.save(&log);
    assert_eq!(each(&s, &["Why did we choose Redis for carts?"], "kind")[0], "reply");
    assert_eq!(each(&s, &["redis carts"], "kind")[0], "reply");
    assert_eq!(each(&s, &["redis-cli choose"], "kind")[0], "command");
    let partly = s.run(&["recall", "Why did we choose Redis for carts?"]);
    has(&partly.out, &["some of the words"]);
}

#[test]
fn related_words_count_and_the_user_s_own_words_come_first_when_asked_for() {
    let s = Sandbox::with_git();
    let mut log = s.session("aaaa1111");
    log.user("Please get rid of the modal on the cart page, nobody needs it.");
    s.save(&log);
    let mut log = s.session("bbbb2222");
    s.save(log.reply("The modal on the cart page is dropped, and its styles went with it."));
    assert_eq!(each(&s, &["did I ask to remove a dialog"], "kind"), ["prompt", "reply"]);
    assert!(hits(&s, &["dialog"]).is_empty());
}

#[test]
fn the_best_match_is_found_behind_thousands_of_later_ones() {
    let s = Sandbox::with_git();
    let mut log = s.session("aaaa1111");
    log.reply("Carts expire after a week.").shell("ls", 0, "carts");
    for n in 0..1_600 {
        log.reply(&format!(
            "Step {n} of the work on carts went as planned, and the next one follows."
        ));
    }
    s.save(&log);
    assert_eq!(each(&s, &["cart"], "text")[0], "Carts expire after a week.");
    assert_eq!(each(&s, &["when do carts expire"], "text")[0], "Carts expire after a week.");
}

#[test]
fn filters_choose_by_kind_agent_and_date() {
    let s = Sandbox::with_git();
    let mut log = s.session("aaaa1111");
    for n in 0..60 {
        log.user(&format!("ibex {n}"));
    }
    let path = s.save(log.shell("make", 0, "built the ibex and all that belongs to it"));
    let text = fs::read_to_string(&path).unwrap();
    let stamp = regex::Regex::new(r#""timestamp":"\d{4}-\d\d-\d\d"#).unwrap();
    put(&path, &*stamp.replace_all(&text, r#""timestamp":"2020-03-02"#));
    s.run(&["note", "decision", "Keep the ibex"]).ok();

    let kinds = |flags: &[&str]| each(&s, &[&["ibex", "--limit", "2"], flags].concat(), "kind");
    assert_eq!(kinds(&[]), ["decision", "prompt"]);
    assert_eq!(kinds(&["--kind", "command"]), ["command"]);
    assert_eq!(kinds(&["--kind", "command,decision"]), ["decision", "command"]);
    assert_eq!(kinds(&["--agent", "claude"]), ["prompt", "prompt"]);
    assert_eq!(kinds(&["--since", "7d"]), ["decision"]);
    assert_eq!(kinds(&["--since", "2020-03-02", "--before", "2020-03-03"]), ["prompt", "prompt"]);
    assert!(kinds(&["--before", "2020-03-02"]).is_empty());
    has(&s.run(&["recall", "ibex", "--agent", "codex"]).err, &["filters"]);
    has(&s.run(&["recall", "ibex", "--kind", "replies"]).refused(), &["reply"]);
    has(&s.run(&["recall", "ibex", "--since", "soon"]).refused(), &["2026-03-02"]);
}
