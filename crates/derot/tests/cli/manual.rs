//! The references, which are made from the binary, and the links between pages.

use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;
use serde_json::Value;

use crate::sandbox::{Sandbox, has, put};

pub fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// Holds a file of the repository to `text`, or with `INSTA_UPDATE=always` writes it.
#[track_caller]
pub fn generated(path: &str, text: &str) {
    if std::env::var("INSTA_UPDATE").is_ok_and(|it| it == "always") {
        put(&root().join(path), text);
    }
    let is_current = fs::read_to_string(root().join(path)).is_ok_and(|it| it == text);
    assert!(is_current, "{path} is out of date; run the tests with INSTA_UPDATE=always");
}

/// The help of a command, and of each below it.
fn helps(sandbox: &Sandbox, command: &[&str]) -> Vec<(String, String)> {
    let help = sandbox.run(&[command, &["-h"]].concat()).ok();
    let lists = help
        .split("\n\n")
        .filter(|it| !["Options:", "Arguments:", "Usage:"].iter().any(|head| it.starts_with(head)));
    let lines = lists.flat_map(|list| list.lines().skip(1));
    let names = lines
        .filter_map(|line| line.strip_prefix("  ")?.split(' ').next().filter(|it| !it.is_empty()));
    let below: Vec<_> =
        names.flat_map(|name| helps(sandbox, &[command, &[name]].concat())).collect();
    [vec![([&["derot"], command].concat().join(" "), help)], below].concat()
}

#[test]
fn the_command_reference_and_the_man_pages_have_every_command() {
    let sandbox = Sandbox::new();
    sandbox.run(&["man", "-o", "man"]).ok();
    let mut page = "# Command reference\n\nMade from `derot COMMAND -h`. Every command also takes `--profile` and `--help`.\n".to_owned();
    let common = Regex::new(r"(?m)^ +(--profile|-h, --help).*\n( {8,}[^ -].*\n)*").unwrap();
    for (name, help) in helps(&sandbox, &[]) {
        has(&sandbox.read(&format!("man/{}.1", name.replace(' ', "-"))), &[".TH", "SYNOPSIS"]);
        let help =
            if name == "derot" { help.as_str().into() } else { common.replace_all(&help, "") };
        let lines: Vec<_> = help
            .trim_end()
            .trim_end_matches("Options:")
            .trim_end()
            .lines()
            .map(str::trim_end)
            .collect();
        page += &format!("\n## {name}\n\n```text\n{}\n```\n", lines.join("\n"));
    }
    generated("docs/reference/commands.md", &page);
    assert_eq!(sandbox.run(&["man", "task", "add"]).ok(), sandbox.read("man/derot-task-add.1"));
    has(&sandbox.run(&["man", "tusk"]).refused(), &["no command `tusk`"]);
}

#[test]
fn bash_completes_a_command_and_a_flag() {
    let sandbox = Sandbox::new();
    sandbox.write("derot.bash", sandbox.run(&["completions", "bash"]).ok());
    let script = r#". derot.bash; try() { COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _derot derot "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}"; }
        try derot han; try derot probe --len"#;
    let output = sandbox.command("bash").args(["-c", script]).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stdout), "handoff\n--lengths\n", "{output:?}");
    for shell in ["zsh", "fish"] {
        has(&sandbox.run(&["completions", shell]).ok(), &["handoff", "lengths"]);
    }
}

#[test]
fn the_config_reference_has_every_key() {
    let schema = Sandbox::new().run(&["schema"]).json();
    let about =
        |it: &Value| it["description"].as_str().expect("a key needs a comment").replace('\n', " ");
    let table = |keys: Vec<(&String, &Value)>| {
        let row = |(name, it): (&String, &Value)| {
            let choices = it["enum"].as_array().map(|all| {
                all.iter()
                    .map(|it| format!("`{}`", it.as_str().unwrap()))
                    .collect::<Vec<_>>()
                    .join(", ")
            });
            let kind =
                it["title"].as_str().or(it["type"].as_str()).or(it["type"][0].as_str()).unwrap();
            format!("| `{name}` | {} | {} |\n", choices.unwrap_or(kind.to_owned()), about(it))
        };
        let rows: String = keys.into_iter().map(row).collect();
        if rows.is_empty() {
            rows
        } else {
            format!("\n| Key | Value | Sets |\n|---|---|---|\n{rows}")
        }
    };
    let is_table =
        |(_, it): &(&String, &Value)| it["type"] == "object" || it["items"]["type"] == "object";
    let (tables, keys): (Vec<_>, _) =
        schema["properties"].as_object().unwrap().iter().partition(is_table);
    let mut page = "# Config reference\n\nMade from `derot schema`. [Config](../config.md) says where the files are, and how values are written.\n".to_owned();
    page += &table(keys);
    for (name, it) in tables {
        let (head, inner) = if it["type"] == "array" {
            (format!("[{name}]"), &it["items"])
        } else {
            (name.clone(), it)
        };
        let keys = inner["properties"].as_object().into_iter().flatten().collect();
        page += &format!("\n## `[{head}]`\n\n{}\n{}", about(it), table(keys));
    }
    generated("docs/reference/config.md", &page);
}

#[test]
fn every_link_leads_to_a_page_and_its_heading() {
    let link = Regex::new(r"\]\(([^)#:]*)(?:#([^)]*))?\)").unwrap();
    let pages =
        ["docs", "docs/reference"].iter().flat_map(|it| fs::read_dir(root().join(it)).unwrap());
    let pages =
        pages.map(|it| it.unwrap().path()).filter(|it| it.extension().is_some_and(|it| it == "md"));
    let anchor = |heading: &str| {
        heading
            .trim_start_matches('#')
            .trim()
            .to_lowercase()
            .replace(' ', "-")
            .replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
    };
    let mut broken = Vec::new();
    for page in pages.chain([root().join("README.md")]) {
        for found in link.captures_iter(&fs::read_to_string(&page).unwrap()) {
            let target =
                if found[1].is_empty() { page.clone() } else { page.with_file_name(&found[1]) };
            let text = fs::read_to_string(&target).unwrap_or_default();
            let has_heading =
                |name: &str| text.lines().any(|line| line.starts_with('#') && anchor(line) == name);
            if !target.exists() || found.get(2).is_some_and(|it| !has_heading(it.as_str())) {
                broken.push(format!("{}: {}", page.file_name().unwrap().display(), &found[0]));
            }
        }
    }
    assert_eq!(broken, [""; 0]);
}
