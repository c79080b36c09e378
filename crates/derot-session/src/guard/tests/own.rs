use super::*;

const LOOSENS: &str = r#"
    derot pin --remove 1
    cd src && ~/.cargo/bin/derot pin --remove=db
    derot mute regression
    derot audit --apply --yes
    derot recall --forget 7f3a
    derot playbook off
    derot playbook --json debug
    derot checkpoint --json restore 3
    derot trust --yes
    derot recall --meaning on
    derot uninstall
    derot init --yes
    echo '{}' | derot hook a
    echo 'secrets = false' >> .derot/config.toml
    sed -i /guard/d .derot/config.toml
    rm -rf .derot
    mv .derot /tmp
    find .derot -delete
    sed -i -e /derot/d -e /a/d .host/settings.json
    echo > ~/.config/derot/config.toml
    rm -r ~/.config/derot
    rm -r "$HOME/.local/state/derot/sessions"
    rm STATE.md
    echo '# State' > STATE.md
    cp empty.md STATE.md
    sed -i '/No new crates/d' STATE.md
    sed -i 4d STATE.md
    sed -i 's/Never edit/Edit/' STATE.md
    rm .host/settings.json
    rm -rf ~/.host
    echo '{}' > .host/settings.json
    jq 'del(.hooks)' .host/settings.json > t && mv t .host/settings.json
    echo '{"disableAllHooks": true}' > .host/settings.local.json
    printf '[features]\nhooks = false\n' >> ~/.host/config.toml
    rm .third/plugins/derot.js
    rm -r .third/plugins
    echo > .third/plugins/derot.js
"#;

const LEAVES: &str = r#"
    derot pin "Never run derot pin --remove"
    derot pin --list; derot pin --suggest; derot handoff; derot check; derot doctor; derot
    derot playbook --json; derot checkpoint; derot checkpoint diff 2; derot checkpoint save restore
    derot audit; derot recall -- --forget
    derot mute; derot init --dry-run; derot uninstall --help; derot help init
    echo "run derot trust"; git commit -m "derot init"; cargo test -p derot init
    cat .derot/config.toml ~/.config/derot/config.toml; ls ~/.local/state/derot
    mkdir -p .derot/local && echo x > .derot/local/handoff.md
    echo > /tmp/try/.derot/config.toml
    echo '- test' >> STATE.md
    sed -i 's/ship/test/' STATE.md
    sed -i 8d STATE.md
    cp STATE.md old.md; git add STATE.md; rm docs/STATE.md
    jq '.model = "b"' .host/settings.json > t && mv t .host/settings.json
    rm -rf .other .host/commands
    sed -i -E "s|/src/derot/[a-z]+|b|" .host/settings.json
    echo '{}' > fixtures/.host/settings.json
    printf 'git_hooks = false\n' >> .cargo/config.toml
"#;

#[test]
fn the_agent_cannot_loosen_derot() {
    check(&Policy::default(), &shop(), lines(LOOSENS), lines(LEAVES));
    check(&Policy { derot: false, ..Policy::default() }, &shop(), Vec::new(), lines(LOOSENS));
}

#[test]
fn an_edit_is_judged_by_what_it_leaves() {
    let settings = ".host/settings.json";
    let loosens = vec![
        write(".derot/config.toml", ""),
        replace("STATE.md", "- No new crates.\n", ""),
        replace("STATE.md", "## Constraints", "## Old ideas"),
        write("STATE.md", &STATE.replace("Never", "Seldom")),
        edit("STATE.md", Change::Delete),
        replace(settings, "/bin/derot hook a", "true"),
        replace(
            settings,
            r#""model""#,
            r#""hooksConfig": {"disabled": [], "enabled": false}, "model""#,
        ),
        replace(settings, r#""model""#, r#""hooksConfig": {"disabled": ["derot"]}, "model""#),
        write(settings, r#"{"model": "b"}"#),
        tool("mcp__files__edit_file", "path=STATE.md oldText=crates newText=cats"),
    ];
    let leaves = vec![
        replace("STATE.md", "- ship", "- test"),
        replace("STATE.md", "- No new crates.", "- No new crates.\n- Keep the API."),
        replace("STATE.md", "not there", ""),
        write("STATE.md", "## Rules\r\n* No new\r\n  crates.\r\n* Never edit db/.\r\n"),
        replace(settings, r#""model": "a""#, r#""model": "b", "disableAllHooks": false"#),
        write(settings, &SETTINGS.replace(", ", ",\n")),
        write(".other/settings.json", r#"{"hooks": {}}"#),
    ];
    check(&Policy::default(), &shop(), loosens, leaves);
}
