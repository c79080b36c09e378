use serde_json::{Value, json};

use crate::sandbox::{Sandbox, has, lacks};

const CONFIG: &str = ".derot/config.toml";

fn pins(sandbox: &Sandbox) -> Vec<Value> {
    sandbox.run(&["pin", "--list", "--json"]).json()["pins"].as_array().unwrap().clone()
}

fn texts(sandbox: &Sandbox) -> Vec<String> {
    pins(sandbox).iter().map(|pin| pin["text"].as_str().unwrap().to_owned()).collect()
}

fn is_untouched(sandbox: &Sandbox) -> bool {
    std::fs::read_dir(&sandbox.project).unwrap().next().is_none()
}

#[test]
fn a_pin_goes_under_constraints_once_and_reaches_the_handoff() {
    let sandbox = Sandbox::with_git();
    for _ in 0..2 {
        sandbox.run(&["pin", "Never edit db/"]).ok();
        sandbox.run(&["pin", "Use tabs", "--path", "web/**"]).ok();
    }
    let note =
        "# State\n\n## Constraints\n\n- Never edit db/\n- Use tabs (when touching `web/**`)\n";
    assert_eq!(sandbox.read("STATE.md"), note);
    assert_eq!(sandbox.git(&["status", "--porcelain"]), "?? STATE.md");
    let expected = json!({"text": "Use tabs", "path": "web/**", "scope": "project",
        "source": "STATE.md", "guards": [], "waits": false});
    assert_eq!(pins(&sandbox)[1], expected);
    has(&sandbox.run(&["pin"]).ok(), &["1   Never edit db/", "2   Use tabs (when"]);
    has(&sandbox.handoff(sandbox.session("a").user("Fix it").say("Done.")), &["Never edit db/"]);
}

#[test]
fn a_note_is_edited_where_and_as_it_is() {
    let sandbox = Sandbox::new();
    let (head, tail) =
        ("\u{feff}# Shop\r\n\r\n### Rules\r\n1. Be brief\r\n", "\r\n## Next\r\n* ship");
    sandbox.write(".planning/state.md", [head, tail].concat());
    let odd = ["## Next", "--force is banned", "- a\n- b", "<!-- hidden", "```"];
    for text in odd {
        sandbox.run(&["pin", text]).ok();
    }
    let note = sandbox.read(".planning/state.md");
    assert!(note.starts_with(&format!("{head}2. ## Next\r\n")) && note.ends_with(tail), "{note}");
    assert_eq!(texts(&sandbox)[1..], odd.map(|text| text.replace('\n', " ")));
    for text in odd {
        sandbox.run(&["pin", "--remove", text]).ok();
    }
    assert_eq!(sandbox.read(".planning/state.md"), [head, tail].concat());
}

#[test]
fn remove_takes_the_whole_text_a_number_or_a_unique_part() {
    let sandbox = Sandbox::new();
    sandbox.write("STATE.md", "## Rules\n- no mocks\n- no mocks in db\n- Use pnpm 9\n- be brief\n");
    has(&sandbox.run(&["pin", "--remove", "mocks"]).refused(), &["matches 2 pins", "2  no mocks"]);
    for missing in ["9", "0", "yarn"] {
        has(&sandbox.run(&["pin", "--remove", missing]).refused(), &["no pin matches"]);
    }
    for name in ["no mocks", "use PNPM", "2"] {
        sandbox.run(&["pin", "--remove", name]).ok();
    }
    assert_eq!(texts(&sandbox), ["no mocks in db"]);
}

#[test]
fn guards_come_and_go_with_their_pin() {
    let sandbox = Sandbox::new();
    let args = ["pin", "Hands off", "--deny-write", "db/**", "--deny-write", "*.lock"];
    for _ in 0..2 {
        sandbox.run(&args).ok();
    }
    let config =
        "version = 1\n\n[[guard]]\nreason = \"Hands off\"\ndeny_write = [\"db/**\", \"*.lock\"]\n";
    assert_eq!(sandbox.read(CONFIG), config);

    let config = format!("\u{feff}# ours\n{config}# the end\n").replace('\n', "\r\n");
    sandbox.write(CONFIG, &config);
    sandbox.run(&["pin", "Test first", "--before", "git push", "--require", "cargo test"]).ok();
    sandbox.run(&["pin", "Test first", "--deny-read", "x", "--deny-command", "rm -rf"]).ok();
    let guards = &pins(&sandbox)[1]["guards"];
    assert_eq!(guards[0]["require"], json!(["cargo test"]));
    assert_eq!(guards[1]["deny_command"], json!(["rm -rf"]));
    sandbox.run(&["pin", "--remove", "first"]).ok();
    assert_eq!(sandbox.read(CONFIG), config);

    sandbox.write("STATE.md", "");
    sandbox.run(&["pin", "--remove", "Hands off"]).ok();
    assert_eq!(sandbox.read(CONFIG), "\u{feff}# ours\r\nversion = 1\r\n# the end\r\n");
}

#[test]
fn a_broken_file_stops_every_write() {
    let sandbox = Sandbox::new();
    let args = ["pin", "Hands off", "--deny-write", "db/**"];
    sandbox.write(CONFIG, "version = 1\n[[guard\n");
    has(&sandbox.run(&args).refused(), &["config.toml:2"]);
    assert_eq!(sandbox.read(CONFIG), "version = 1\n[[guard\n");
    assert!(!sandbox.project.join("STATE.md").exists());

    sandbox.write(CONFIG, "");
    sandbox.write("STATE.md", "```\nnever closed\n");
    has(&sandbox.run(&args).refused(), &["STATE.md is unchanged", "code fence"]);
    assert_eq!(sandbox.read(CONFIG), "");
}

#[test]
fn bad_input_and_listing_create_nothing() {
    let sandbox = Sandbox::new();
    let long = "word ".repeat(500);
    let cases: [(&[&str], &str); 11] = [
        (&["pin", " \n"], "empty"),
        (&["pin", "None"], "no rule"),
        (&["pin", &long], "2499 characters"),
        (&["pin", "--lst"], "no option --lst"),
        (&["pin", "x", "--deny-read", ""], "--deny-read is empty"),
        (&["pin", "x", "--before", "git push"], "--require"),
        (&["pin", "--deny-read", "x"], "TEXT"),
        (&["pin", "x", "--deny-write", "a{b"], "unclosed"),
        (&["pin", "x", "--path", "../b"], "`..`"),
        (&["pin", "x", "--deny-command", "a | sh"], "not one command"),
        (&["pin", "--remove", ""], "which pin"),
    ];
    for (args, cause) in cases {
        has(&sandbox.run(args).refused(), &[cause]);
    }
    assert!(pins(&sandbox).is_empty() && is_untouched(&sandbox));
}

#[test]
fn a_secret_is_masked_and_the_user_is_told() {
    let sandbox = Sandbox::new();
    let key = format!("ghp_{}", "aB3dE6gH9".repeat(4));
    let rule = format!("Never print {key}");
    let run = sandbox.run(&["pin", &rule, "--deny-read", "keys/*"]);
    has(&run.err, &["secret"]);
    for text in [run.err, sandbox.read("STATE.md"), sandbox.read(CONFIG)] {
        has(&text, &["Never print", "[masked]"]);
        lacks(&text, &[&key]);
    }
    has(&sandbox.run(&["pin", "x", "--deny-command", &rule]).refused(), &["secret"]);
    sandbox.run(&["pin", "--remove", &rule]).ok();
    assert!(pins(&sandbox).is_empty());
}

#[test]
fn twenty_at_once_lose_nothing() {
    let sandbox = Sandbox::new();
    let start = |n| {
        let (rule, glob) = (format!("Rule {n}"), format!("dir{n}/**"));
        sandbox.derot(&["pin", &rule, "--deny-write", &glob]).spawn().unwrap()
    };
    for child in (0..20).map(start).collect::<Vec<_>>() {
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success(), "{output:?}");
    }
    let guards: Vec<_> =
        pins(&sandbox).iter().map(|p| p["guards"].as_array().unwrap().len()).collect();
    assert_eq!(guards, [1; 20]);
}

#[test]
fn a_pin_that_is_cut_off_between_its_two_writes_never_lacks_its_guard() {
    let sandbox = Sandbox::new();
    sandbox.write("STATE.md", "# State\n");
    // The note's old text cannot be saved, so the command stops just where a kill could stop it.
    sandbox.write(".derot/local/history", "");
    let args = ["pin", "Never edit db/.", "--deny-write", "db/**"];
    has(&sandbox.run(&args).refused(), &["history"]);
    assert_eq!(sandbox.read("STATE.md"), "# State\n");
    has(&sandbox.read(".derot/config.toml"), &["db/**"]);

    std::fs::remove_file(sandbox.project.join(".derot/local/history")).unwrap();
    sandbox.run(&args).ok();
    assert_eq!(texts(&sandbox), ["Never edit db/."]);
    assert_eq!(sandbox.read(".derot/config.toml").matches("db/**").count(), 1);
}
