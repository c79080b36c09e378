use derot_notes::outline::Outline;

use super::*;
use crate::lint::mentions;

fn read(file: &str) -> String {
    let reader = Reader::new(&mentions::find(&Outline::new(file)));
    let line = file.lines().next().unwrap();
    match reader.read(line, "", line) {
        Reading::Prose => "prose".to_owned(),
        Reading::Undrafted => "undrafted".to_owned(),
        Reading::Drafted(guard) => describe(&guard).replace('`', ""),
    }
}

#[test]
fn a_draft_says_what_its_line_says() {
    let cases = [
        ("Never edit files in `vendor/`.", "deny changing vendor/**"),
        ("Never edit generated files in `src/gen/`", "deny changing src/gen/**"),
        ("**NEVER** modify Cargo.lock by hand", "deny changing Cargo.lock"),
        ("Do not read `.env` or `secrets/`", "deny reading .env, secrets/**"),
        ("Never run `git reset --hard` — it loses work", "deny running git reset --hard"),
        ("Never run git push --force", "deny running git push --force"),
        ("Don't force-push.", "deny running git push --force"),
        ("Never push directly to main", "deny running git push * main"),
        ("Never commit `.env`", "deny running git add .env"),
        ("Never use `--no-verify`", "deny running git commit --no-verify, git push --no-verify"),
        ("Stage paths only, and never edit `gen/**`.", "deny changing gen/**"),
        ("No force pushes.", "deny running git push --force"),
        ("Force-pushing is strictly forbidden", "deny running git push --force"),
        ("Never force-push or leak a token.", "deny running git push --force"),
        ("Never push with `--force`", "deny running git push --force"),
        ("Never force-push `main`", "deny running git push --force * main"),
        ("No `reset --hard`.", "deny running git reset --hard"),
        ("Never do a hard reset", "deny running git reset --hard"),
        (
            "Never use destructive commands like `git reset --hard` or `git clean -fd`",
            "deny running git reset --hard, git clean -fd",
        ),
        ("`src/api.ts` is generated from `api.yml` — do not edit it", "deny changing src/api.ts"),
        ("`schema.json` (auto-generated, never edit by hand)", "deny changing schema.json"),
        ("Never edit generated files (`gen/`, `api.ts`)", "deny changing gen/**, api.ts"),
        ("`api.ts` is generated and should not be edited manually", "deny changing api.ts"),
        ("Use uv, not pip.", "deny running pip install"),
        (
            "Always run `cargo test` before committing",
            "hold git commit back until cargo test has passed",
        ),
        ("Before you push, run `make ci`.", "hold git push back until make ci has passed"),
        ("Never push without running `pytest`", "hold git push back until pytest has passed"),
        (
            "Always run the tests before pushing\n\nTest: `go test ./...`",
            "hold git push back until go test ./... has passed",
        ),
    ];
    for (file, expected) in cases {
        assert_eq!(read(file), expected, "{file}");
    }
}

#[test]
fn nothing_is_drafted_that_would_deny_what_the_line_allows() {
    let cases = [
        ("Never edit `db/` unless asked", "undrafted"),
        ("Never run `pytest` directly; use `uv run pytest`", "undrafted"),
        ("Never edit generated files in `src/`", "undrafted"),
        ("Never modify files in `db/migrations/`", "undrafted"),
        ("Never commit secrets", "undrafted"),
        ("Never push directly.", "undrafted"),
        ("Never commit either.", "undrafted"),
        ("Never run `git`", "undrafted"),
        ("If you change the schema, run `make gen` before committing", "undrafted"),
        ("Never edit existing files in `db/`", "undrafted"),
        ("Never run `npm install` in the root", "undrafted"),
        ("Never force-push or rebase on shared branches", "undrafted"),
        ("Never run `git reset --hard` or wipe caches as a fix", "undrafted"),
        ("The client is built from `api.yml`; never hand-edit it", "prose"),
        ("`api.ts` is generated; don't edit its tests", "prose"),
        ("Never use `any`", "prose"),
        ("Do not modify `user.name`", "prose"),
        ("The server must never write to `data/`", "prose"),
        ("Never \"just now\": give the time", "prose"),
        ("Always be concise", "prose"),
    ];
    for (file, expected) in cases {
        assert_eq!(read(file), expected, "{file}");
    }
}

#[test]
fn a_ban_may_refer_to_the_sentence_before_it() {
    let (reader, ban) = (Reader::new(&[]), "Do not edit it by hand.");
    let read = |first: &str| match reader.read(ban, "", &format!("{first} {ban}")) {
        Reading::Drafted(guard) => guard.deny_write.concat(),
        _ => String::new(),
    };
    assert_eq!(read("- `db/types.ts` is **generated** by `make types`."), "db/types.ts");
    assert_eq!(read("`db/types.ts` imports the schema."), "");
}
