use proptest::prelude::*;

use super::jsonc::{Document, Node, NodeKind};
use super::{StatusLine, Undo, Want, command};
use crate::installers;

const DEROT: &str = "/opt/bin/derot";
const NOTHING: Want<'_> = Want { this: DEROT, hooks: None, status_line: None };

fn format_of(agent: &str) -> &'static dyn super::Format {
    installers().find(|it| it.name() == agent).unwrap().format()
}

fn all(program: &str) -> Want<'_> {
    Want { this: program, hooks: Some(program), status_line: Some(program) }
}

fn edit(text: &str, want: &Want<'_>, undo: &mut Undo) -> String {
    format_of("claude").edit(Some(text), want, undo).unwrap().text
}

/// What may stand between two tokens.
fn gap() -> impl Strategy<Value = String> {
    let parts = [
        "",
        "",
        " ",
        "\n",
        "\n  ",
        "\n\t",
        "\n\n    ",
        " /* é, ] */",
        " // a, } \n",
        "//\n",
        "// c\r ",
        "\r ",
    ];
    prop::collection::vec(prop::sample::select(parts.to_vec()), 0..3).prop_map(|p| p.concat())
}

fn container(
    brackets: &'static str,
    items: impl Strategy<Value = Vec<String>>,
) -> impl Strategy<Value = String> {
    (items, prop::collection::vec(gap(), 12), any::<bool>()).prop_map(
        move |(items, gaps, comma)| {
            let spaced =
                items.iter().zip(gaps.chunks(2)).map(|(item, g)| format!("{}{item}{}", g[0], g[1]));
            let comma = if comma && !items.is_empty() { "," } else { "" };
            let inner = spaced.collect::<Vec<_>>().join(",");
            format!("{}{inner}{comma}{}{}", &brackets[..1], gaps[11], &brackets[1..])
        },
    )
}

fn member(
    key: &'static str,
    value: impl Strategy<Value = String>,
) -> impl Strategy<Value = Option<String>> {
    prop::option::of((gap(), value).prop_map(move |(gap, value)| format!("\"{key}\":{gap}{value}")))
}

fn settings() -> impl Strategy<Value = String> {
    let text = |text: &str| Just(text.to_owned());
    let hook = || text(r#"{"type": "command", "command": "lint hook claude 2>/dev/null || true"}"#);
    let list = |item: BoxedStrategy<String>| container("[]", prop::collection::vec(item, 0..3));
    let object = |members: Vec<BoxedStrategy<Option<String>>>| {
        container(
            "{}",
            members.prop_map(|m| m.into_iter().flatten().collect::<Vec<_>>()).prop_shuffle(),
        )
    };
    let event = || list(object(vec![member("hooks", list(hook().boxed())).boxed()]).boxed());
    let hooks =
        object(["Stop", "PreToolUse", "Setup"].map(|name| member(name, event()).boxed()).into());
    let root = object(vec![
        member("hooks", hooks).boxed(),
        member("model", text(r#""a \" // b""#)).boxed(),
        member("statusLine", hook()).boxed(),
    ]);
    let ends = prop::sample::select(vec!["", "\n", "// last"]);
    (any::<[bool; 2]>(), gap(), prop::option::weighted(0.9, root), gap(), ends).prop_map(
        |([bom, crlf], before, root, after, end)| {
            let bom = if bom { "\u{feff}" } else { "" };
            let text = format!("{bom}{before}{}{after}{end}", root.unwrap_or_default());
            if crlf { text.replace('\n', "\r\n") } else { text }
        },
    )
}

/// Every value with the keys that lead to it, in order.
fn values(text: &str) -> Vec<String> {
    fn walk(node: &Node, path: &str, found: &mut Vec<String>) {
        let path = format!("{path}/{}", node.key);
        found.extend(
            (!matches!(node.kind, NodeKind::Object | NodeKind::List))
                .then(|| format!("{path} {:?}", node.kind)),
        );
        node.items.iter().for_each(|item| walk(item, &path, found));
    }
    let mut found = Vec::new();
    Document::parse(text.to_owned())
        .unwrap()
        .root
        .iter()
        .for_each(|root| walk(root, "", &mut found));
    found
}

proptest! {
    #[test]
    fn removing_gives_back_the_original_bytes(original in settings(), moved in any::<bool>()) {
        let undo = &mut Undo::new();
        let mut installed = edit(&original, &all(DEROT), undo);
        let survey = format_of("claude").survey(Some(&installed), DEROT).unwrap();
        prop_assert_eq!((survey.programs, survey.missing), (vec![DEROT.to_owned()], vec![]));
        prop_assert_eq!(&edit(&installed, &all(DEROT), undo), &installed);
        if original.contains("\r\n") {
            prop_assert!(!installed.replace("\r\n", "").contains('\n'));
        }
        if moved {
            let again = edit(&installed, &all("/new/derot"), undo);
            prop_assert_eq!(&again, &installed.replace(DEROT, "/new/derot"));
            installed = again;
        }
        prop_assert_eq!(edit(&installed, &NOTHING, undo), original);
    }

    #[test]
    fn removing_with_no_record_keeps_every_value_and_comment(original in settings()) {
        let installed = edit(&original, &all(DEROT), &mut Undo::new());
        let removed = edit(&installed, &NOTHING, &mut Undo::new());
        prop_assert_eq!(values(&removed), values(&original));
        for comment in ["/* é", "//"] {
            prop_assert_eq!(removed.matches(comment).count(), original.matches(comment).count());
        }
    }

    #[test]
    fn no_text_causes_a_panic(text in settings(), cut in any::<prop::sample::Index>(), noise in "[\\PC\r\n]{0,3}") {
        let head = derot_text::text::head(&text, cut.index(text.len() + 1));
        let damaged = format!("{head}{noise}{}", &text[head.len()..]);
        for agent in installers() {
            let undo = &mut Undo::new();
            match agent.format().edit(Some(&damaged), &all(DEROT), undo) {
                Ok(edit) => prop_assert_eq!(&agent.format().edit(Some(&edit.text), &NOTHING, undo).unwrap().text, &damaged),
                Err(broken) => prop_assert!((1..=damaged.split(['\r', '\n']).count()).contains(&broken.line)),
            }
        }
    }

    #[test]
    fn any_path_is_read_back_from_its_command(folder in "\\PC*") {
        let path = format!("/{folder}/derot");
        let written = command::write(&path, "hook codex");
        prop_assert_eq!(command::program(&written, "hook codex", "/other"), Some(path));
    }
}

#[test]
fn only_a_plain_call_of_derot_is_ours() {
    let is_ours = |text| command::program(text, "hook claude", DEROT).is_some();
    for ours in
        ["derot hook claude", "\"/my tools/derot\" hook claude", "/x/derot-0.2.0 hook claude"]
    {
        assert!(is_ours(ours), "{ours}");
    }
    for theirs in [
        "other hook claude 2>/dev/null || true",
        "/derot/other hook claude",
        "/x/derot-wrapper hook claude",
        "echo /x/derot hook claude",
        "make;/x/derot hook claude",
        "derot hook claude | tee log",
        "derot check",
    ] {
        assert!(!is_ours(theirs), "{theirs}");
    }
}

#[test]
fn ours_is_taken_from_a_group_that_holds_others() {
    let text = "{\"hooks\": {\"Stop\": [{\"hooks\": [ // mine\n  HOOK{\"command\": \"b\"}]}]}}";
    let ours = text.replace("HOOK", "{\"command\": \"derot hook claude\"},");
    assert_eq!(edit(&ours, &NOTHING, &mut Undo::new()), text.replace("HOOK", ""));
}

#[test]
fn the_layout_of_the_file_is_followed() {
    let hooks = Want { status_line: None, ..all(DEROT) };
    let tabs = edit("{\n\t\"a\": 1, // one\n}\n", &hooks, &mut Undo::new());
    assert!(
        tabs.starts_with("{\n\t\"a\": 1, // one\n\t\"hooks\": {\n\t\t\"SessionStart\": [{"),
        "{tabs}"
    );
    assert!(tabs.ends_with("}]}]\n\t},\n}\n"), "{tabs}");
    let minified = edit("{\"a\":1}", &hooks, &mut Undo::new());
    assert!(
        minified.starts_with(
            "{\"a\":1,\"hooks\":{\"SessionStart\":[{\"hooks\":[{\"type\":\"command\","
        )
    );
    assert!(!minified.contains('\n'));
}

#[test]
fn an_update_keeps_the_user_s_timeout_and_drops_what_is_spare() {
    let hook = r#"{"hooks": [{"command": "/old/derot hook claude", "timeout": 77}]}"#;
    let text = format!(r#"{{"hooks": {{"Stop": [{hook}, {hook}], "Setup": [{hook}]}}}}"#);
    let updated = edit(&text, &all(DEROT), &mut Undo::new());
    assert_eq!(updated.matches("\"timeout\": 77").count(), 1, "{updated}");
    assert!(!updated.contains("/old/") && !updated.contains("Setup"), "{updated}");
    let survey = format_of("claude").survey(Some(&updated), DEROT).unwrap();
    assert_eq!(survey.status_line, StatusLine::Ours);
}

#[test]
fn the_plugin_names_the_binary_and_knows_itself() {
    let (format, path) = (format_of("opencode"), "/a \"b\"/derot");
    let text = format.edit(None, &all(path), &mut Undo::new()).unwrap().text;
    assert!(text.contains(r#"const DEROT = "/a \"b\"/derot""#));
    let survey = format.survey(Some(&text), DEROT).unwrap();
    assert_eq!((survey.programs, survey.missing), (vec![path.to_owned()], vec![]));
    assert_eq!(format.survey(Some(&format!("{text}more()\n")), DEROT).unwrap().missing.len(), 1);
    let newer = text.replacen("derot-plugin ", "derot-plugin 9", 1);
    assert!(format.survey(Some(&newer), DEROT).unwrap_err().cause.contains("newer derot"));
}
