use super::*;

fn shown(ban: &Ban) -> String {
    format!("{ban:?}").replace(['"', '[', ']'], "")
}

/// The rules in force after these prompts. One that starts with `agent:` is the agent's question.
fn after(prompts: &[&str]) -> String {
    let (mut rules, mut asked) = (PlainRules::default(), "");
    for words in prompts {
        if let Some(question) = words.strip_prefix("agent:") {
            asked = question;
            continue;
        }
        let speech = Speech::Typed { words, asked: std::mem::take(&mut asked), line: None };
        rules.hear(speech);
        let once = rules.clone();
        rules.hear(speech);
        assert_eq!(rules, once, "hearing {words:?} again changed something");
    }
    rules.in_force().map(|rule| shown(&rule.ban)).collect::<Vec<_>>().join(" + ")
}

/// Each line of the file is a prompt, or several joined by ` >> `, under the rules that they leave.
#[test]
fn prompts_leave_the_rules_that_they_state() {
    let (mut expected, mut wrong) = ("", Vec::new());
    for line in
        include_str!("cases.txt").lines().filter(|it| !it.is_empty() && !it.starts_with("//"))
    {
        if let Some(rules) = line.strip_prefix('=') {
            expected = rules.trim();
            continue;
        }
        let line = line.replace("\\n", "\n");
        let found = after(&line.split(" >> ").collect::<Vec<_>>());
        wrong.extend(
            (found != expected).then(|| format!("{line:?} left {found:?}, not {expected:?}")),
        );
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn only_the_ends_of_a_long_prompt_are_the_users() {
    let paste = "The cart sums its lines.\n".repeat(80);
    assert_eq!(after(&[&format!("Look.\n{paste}Don't commit.\n{paste}")]), "");
    assert_eq!(after(&[&format!("Look.\n{paste}\nDon't commit.")]), "Taking(Commit)");
    assert_eq!(after(&[&format!("{paste}\nRules:\n- Don't commit\n\n{paste}")]), "Taking(Commit)");
}

#[test]
fn what_is_asked_for_by_name_is_an_exception() {
    let mut rules = PlainRules::default();
    for words in
        ["Leave docs/ alone. No new deps.", "Read docs/a.md and update docs/b.md. Use zod."]
    {
        rules.hear(Speech::Typed { words, asked: "", line: None });
    }
    let exceptions: Vec<_> = rules.in_force().map(|rule| rule.exceptions.join(" ")).collect();
    assert_eq!(exceptions, ["docs/b.md", "zod"]);
}

#[test]
fn a_pin_that_was_lifted_in_words_stays_lifted() {
    let (mut rules, pins) = (PlainRules::default(), [(7, "Be brief. Don't push.")]);
    let mut count_after = |words| {
        rules.set_pins(&pins);
        rules.hear(Speech::Typed { words, asked: "", line: None });
        rules.in_force().count()
    };
    let counts = ["Fix it", "Push it", "Fix more", "You can push now", "Fix"].map(&mut count_after);
    assert_eq!(counts, [1, 0, 1, 0, 0]);
}

#[test]
fn a_manifest_gains_only_entries_that_are_new() {
    let added = |path, old, new| installers::added_to(path, old, new).join(" ");
    assert_eq!(
        added("package.json", "\"a\": \"1.0\"", "\"a\": \"2.0\",\n\"zod\": \"^3.1\""),
        "zod"
    );
    assert_eq!(added("package.json", "", "\"version\": \"1.2.0\",\n\"lint\": \"eslint .\""), "");
    assert_eq!(added("Cargo.toml", "", "edition = \"2024\"\nrand = { version = \"0.9\" }"), "rand");
    assert_eq!(added("pyproject.toml", "", "line-length = 100\n  \"httpx>=0.27\","), "httpx");
    assert_eq!(added("cart.json", "", "\"zod\": \"^3.1\""), "");
}
