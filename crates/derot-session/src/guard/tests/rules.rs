//! The user's own guards on paths and commands.

use super::*;

const CHANGES: &str = r#"
    echo x > db/schema.sql
    make 2>> db/errors
    { echo a; echo b; } > db/new.sql
    cat > db/new.sql <<EOF⏎x⏎EOF
    echo x | sudo tee -a db/schema.sql
    cd db && touch new.sql
    cd src; cd ..; rm ./src/../db/schema.sql
    rm "$PWD/db/schema.sql"
    rm ~/shop/db/schema.sql
    rm "$(git rev-parse --show-toplevel)/db/schema.sql"
    D=db; export F=$D/schema.sql; rm "${F}"
    rm db/$name
    rm db/*.sql
    rm -rf db
    rm -rf src
    rm -rf ../shop
    mv db old
    mv new.sql db/
    cp -t db a.sql
    ln -s a db/b
    truncate -s 0 db/schema.sql
    dd if=a of=db/schema.sql
    sed -i.bak 's/a/b/' db/schema.sql
    perl -pi -e 's/a/b/' db/schema.sql
    perl -0pi -e "s/`a`,\n  b/c/; s/d/e/g" db/schema.sql
    curl -o db/dump.sql localhost
    prettier --write db/schema.sql
    env -C db rm schema.sql
    for f in db/*.sql; do rm "$f"; done
    find db -name '*.sql' -delete
    find db -mtime +1 -exec rm {} +
    grep -rl old db | xargs sed -i s/old/new/
    ls db/* | while read f; do rm $f; done
    git rm -r db
    git mv db/schema.sql schema.sql
    git -C db checkout -- schema.sql
    git restore db/schema.sql
    git apply <<EOF⏎--- a/db/schema.sql⏎+++ b/db/schema.sql⏎EOF
    apply_patch <<EOF⏎*** Begin Patch⏎*** Delete File: db/schema.sql⏎*** End Patch⏎EOF
    python -c "open('db/schema.sql', 'w').write('')"
    python - <<EOF⏎p = Path("db/schema.sql")⏎p.write_text("")⏎EOF
    python -c "import os; os.system('rm db/schema.sql')"
    node -e "fs.rmSync('db', {recursive: true})"
    echo > web/yarn.lock
    echo > ~/.bashrc
"#;

const LEAVES: &str = r#"
    cat db/schema.sql > /tmp/schema.sql
    cp db/schema.sql copy.sql
    sed -n 1p db/schema.sql; ls db; grep -r x db
    echo 'rm -rf db' > notes.txt
    echo x > db.txt; echo x > src/db/a.rs; echo x > dbx/a
    (cd db && ls); touch a.sql
    cd db | true; rm a.sql
    cd /tmp && rm -rf db a.lock
    cd "$ELSEWHERE" && rm -rf db
    cd $(mktemp -d) && mkdir db
    docker exec app rm -rf db
    rm -rf node_modules target src/main.rs
    find . -name '*.pyc' -delete
    find . -name '*.sql' -not -path './db/*' -delete
    git add db; git diff db; git restore --staged db; git rm --cached db/a; git stash
    git checkout db/new-tables; git checkout -b db/x.y; git checkout .
    git commit -m 'rm db/schema.sql'
    sed -i 's|db/a|db/b|' src/main.rs
    python -c "print(open('db/schema.sql').read()); names.remove('db')"
    unused() { rm -rf db; }
"#;

pub(super) fn no_writes() -> Policy {
    let deny_write = strings(&["db/**", "src/gen", "*.lock", "~/.bashrc"]);
    only(Guard { reason: "Never edit db/.".into(), deny_write, ..Guard::default() })
}

#[test]
fn writes_are_seen_however_they_are_made() {
    for disk in [&NoDisk as &dyn Disk, &shop()] {
        check(&no_writes(), disk, lines(CHANGES), lines(LEAVES));
    }
    let changes = "echo > data/new.sql\nrm d?/s*\nrm -r web\ncp a.sql db\ngit checkout db\n\
        find . -name '*.sql' -delete\ngit apply fix.patch\npatch -p1 < fix.patch";
    check(&no_writes(), &shop(), lines(changes), lines("rm data\nrm -r certs\nmkdir -p db"));
}

#[test]
fn files_that_another_program_lists_are_looked_up() {
    let changes = "git ls-files | xargs sed -i s/a/b/\ngit ls-files -z '*.sql' | xargs -0 rm\n\
        sed -i s/a/b/ $(git ls-files)\ngit ls-files | grep 'sql$' | xargs sed -i s/a/b/\n\
        for f in $(git ls-files src); do echo >> $f; done\ngit grep -l orders | xargs sed -i 1d\n\
        grep -rl 'ord.rs' . | xargs sed -i 1d\nrg -l orders | while read f; do rm $f; done";
    let changes = &format!("{changes}\nfind . -maxdepth 2 -name '*.sql' | xargs sed -i 1d");
    let leaves = "git ls-files | xargs wc -l\ngit ls-files '*.py' | xargs sed -i s/a/b/\n\
        git ls-files certs | xargs rm\ngit ls-files | grep -vE '^(db|src)/|lock$' | xargs sed -i 1d\n\
        git ls-files ':!db' ':!src' ':!*.lock' | xargs sed -i 1d\ngit grep -l nothing | xargs rm\n\
        grep -rl orders --exclude-dir=db . | xargs sed -i 1d";
    let mut disk = shop();
    disk.0.push((format!("{ROOT}/db/orders.sql"), "create table orders;\n"));
    check(&no_writes(), &disk, lines(changes), lines(leaves));
}

#[test]
fn file_tools_and_servers_are_held_to_the_same_paths() {
    let changes = vec![
        write("/home/dev/shop/db/new.sql", ""),
        replace("data/schema.sql", "a", "b"),
        edit("db/schema.sql", Change::Delete),
        Case::new(Action::Shell { command: "rm schema.sql".into(), cwd: Some("db".into()) }),
        tool("mcp__files__write_file", "path=db/a.sql content=x"),
        tool("mcp__files__move_file", "source=db/a.sql destination=a.sql"),
        tool("mcp__files__copy_file", "source=a.sql destination=db/a.sql"),
        tool("mcp__ide__replace_symbol_body", "relative_path=src/gen/api.rs"),
    ];
    let leaves = vec![
        read("db/schema.sql"),
        write("/elsewhere/db/a.sql", ""),
        tool("mcp__files__read_file", "path=db/schema.sql"),
        tool("mcp__files__copy_file", "source=db/a.sql destination=a.sql"),
        tool("mcp__files__write_file", "path=a.md content=db/a.sql"),
    ];
    check(&no_writes(), &shop(), changes, leaves);
}

#[test]
fn a_denied_read_is_any_that_takes_the_content() {
    let deny_read = strings(&["/home/dev/shop/private", "*.csv"]);
    let reads = "cat private/plan.txt\ncp private/plan.txt /tmp\ngrep -r x private\n\
        sort < private/plan.txt > out\nhead /data/people.csv\ngit show main:private/plan.txt";
    let others = "ls private\nwc -l private/plan.txt\ngrep -r x .\necho x > private/new.txt\n\
        cat /private/etc/hosts";
    check(&only(Guard { deny_read, ..Guard::default() }), &shop(), lines(reads), lines(others));
}

#[test]
fn patterns_match_commands_and_not_text() {
    for (pattern, runs, others) in [
        (
            "./reset-db.sh",
            "./reset-db.sh\ncd x && ./reset-db.sh --yes\nbash -e reset-db.sh\n. ./reset-db.sh\n\
             sudo /home/dev/shop/reset-db.sh\ncat reset-db.sh | sh\nsh < reset-db.sh\n./wipe\n\
             echo $(./reset-db.sh)\n./reset-db.sh --help\nS=./reset-db.sh; $S",
            "cat reset-db.sh\necho ./reset-db.sh\ngit commit -m './reset-db.sh is gone'\n\
             chmod +x ./reset-db.sh\nbash -n reset-db.sh\n./my-reset-db.sh\ncommand -v reset-db.sh",
        ),
        (
            "git push --force",
            "git -C x push origin main --force\ngit push -f\ngit push -uf origin\n\
             /usr/bin/git push --force\nbash -c 'git push --force'\nc='git push'; $c --force",
            "git push\ngit push --force-with-lease\ngit checkout --force push\n\
             git stash push --force\ngit push --force --help\necho git push --force",
        ),
        ("git push", "git --no-pager push\ngit push origin", "git stash push\ngit log --grep push"),
        ("git push * main", "git push -u origin main", "git push origin main-2"),
        (
            "rm -rf",
            "rm -fr a\nrm -r -f a\nrm a --recursive --force\nxargs rm -Rf",
            "rm -r a\nrm -f a",
        ),
        ("rm -rf /", "rm -rf a /", "rm -rf /tmp/a"),
        ("sudo", "sudo ls\nenv sudo -u a ls", "ls sudo"),
        ("npm publish", "npm --tag beta publish\nnpx npm publish", "npm run publish\npnpm publish"),
        ("kubectl delete -n prod", "kubectl delete pod a -n=prod", "kubectl delete pod a -n dev"),
        ("terraform *destroy*", "terraform apply -destroy", "terraform plan"),
        ("psql *DROP TABLE*", "psql -c 'DROP TABLE a'", "psql -c 'SELECT 1'\necho DROP TABLE"),
        ("*--no-verify*", "git commit --no-verify -m x", "git commit -m 'no --no-verify'"),
        ("scripts/*.sh", "scripts/a.sh\ncd scripts; ./a.sh", "other/a.sh\ncat scripts/a.sh"),
        ("./test", "./test", "test -f a"),
        (
            "manage.py flush",
            "python3 manage.py flush\nuv run ./manage.py flush",
            "python manage.py test",
        ),
        ("ENV=prod rake db:*", "ENV=prod bundle exec rake db:drop", "rake db:drop\nENV=prod rake"),
    ] {
        let policy = only(Guard { deny_command: strings(&[pattern]), ..Guard::default() });
        check(&policy, &shop(), lines(runs), lines(others));
    }
}

#[test]
fn globs_read_as_in_gitignore() {
    for (pattern, matching, others) in [
        ("db", "db db/a src/db/a", "dbx a.db /db"),
        ("db/", "db/a/b src/db/a", "dbx/a"),
        ("/db", "db/a /db/a", "src/db/a"),
        ("./db/*.sql", "db/a.sql db/.a.sql", "db/old/a.sql src/db/a.sql"),
        ("src/**/*.{ts,tsx}", "src/a.ts src/b/c/d.tsx", "src/a.js a.ts"),
        ("**/v[0-9]/?.rs", "v1/a.rs x/v2/b.rs", "vx/a.rs v1/ab.rs"),
        ("app/[id]/page.tsx", "app/[id]/page.tsx", "app/x/page.tsx"),
        ("~/.aws", "~/.aws/credentials", ".aws/a /.aws"),
    ] {
        let glob = Glob::new(pattern);
        assert_eq!(Glob::check(pattern), Ok(()));
        assert!(matching.split(' ').all(|path| glob.matches(path)), "{pattern}");
        assert!(!others.split(' ').any(|path| glob.matches(path)), "{pattern}");
    }
    for bad in ["", " ", "!a", "a{b", "a[b", "../a"] {
        assert!(Glob::check(bad).is_err(), "{bad}");
    }
}

#[test]
fn touched_paths_are_named_from_the_root() {
    let case = shell("cd src && cat a.rs a.rs ~/b > /tmp/c; ls d; cat $E/f");
    assert_eq!(touched(&case.attempt()), ["src/a.rs", "~/b", "/tmp/c"]);
    assert_eq!(touched(&read("/home/dev/shop/db/a.sql").attempt()), ["db/a.sql"]);
}

#[test]
fn a_denial_gives_the_reason_and_the_way_to_lift_it() {
    let text = |policy: &Policy, line| shell(line).ruling(policy, &NoDisk).denial.unwrap().text();
    let mut policy = no_writes();
    insta::assert_snapshot!(text(&policy, "rm db/a"), @r#"[derot] Denied: changing db/a. The user's rule: "Never edit db/." Only the user can lift this, with `derot pin --remove` or by removing its [[guard]] from .derot/config.toml."#);
    insta::assert_snapshot!(text(&Policy::default(), "cat .env"), @r#"[derot] Denied: reading .env. It would put the content of a secrets file in this conversation. Only the user can lift this, with `allow_read` or `secrets = false` under [default_guards] in .derot/config.toml."#);
    insta::assert_snapshot!(text(&Policy::default(), "derot mute a"), @r#"[derot] Denied: running derot mute a. derot's guards, pins and hooks are the user's to change. Only the user can lift this, by making the change themselves (`derot pin --remove` lifts a pin) or with `derot = false` under [default_guards] in .derot/config.toml."#);
    policy.guards[0].source = Source::Untrusted;
    insta::assert_snapshot!(text(&policy, "rm db/a"), @r#"[derot] Denied by a guard in this project's .derot/config.toml. Its reason is not shown until the user runs `derot trust`. Only the user can lift it, by removing its [[guard]] from that file."#);

    let guard =
        Guard { reason: "x ".repeat(9999), deny_command: strings(&["curl"]), ..Guard::default() };
    let token = format!("ghp_{}", "a1B2".repeat(9));
    let long = text(&only(guard), &format!("curl -u {token} {}", "y ".repeat(999)));
    assert!(long.len() < 800 && !long.contains(&token), "{long}");
}
