use derot_text::diff::Weight;
use proptest::prelude::*;

use super::*;

/// Each step that is not a `Look`, as `dir> role`.
fn brief(command: &str) -> String {
    let steps = understand(command, &["./dev verify".to_owned()]).steps;
    let shown = steps.iter().filter(|step| step.role != Role::Look).map(|step| {
        let role = match &step.role {
            Role::Check(check) => {
                format!("{:?}({}) {}", check.kind, check.runner, check.selection.join(" "))
            }
            Role::Edit(writes) => writes.iter().fold("Edit".to_owned(), |text, write| {
                let how = format!("{:?}", write.how);
                format!("{text} {}:{}", how.split(['(', ' ']).next().unwrap(), write.path)
            }),
            Role::Revert(paths) => format!("Revert {}", paths.join(" ")),
            Role::Commit { subject, amend } => format!(
                "{} {}",
                if *amend { "Amend" } else { "Commit" },
                subject.as_deref().unwrap_or("")
            ),
            Role::Switch { branch } => format!("Switch {}", branch.as_deref().unwrap_or("")),
            role => format!("{role:?}"),
        };
        step.dir.as_ref().map_or(String::new(), |dir| format!("{dir}> ")) + role.trim_end()
    });
    shown.collect::<Vec<_>>().join("; ")
}

/// Each line is `command  ==>  steps`, with `⏎` for a line end.
fn table(cases: &str) {
    let cases = cases.lines().filter_map(|line| line.split_once("==>"));
    let wrong: Vec<_> = cases
        .map(|(command, wanted)| {
            (command.trim(), brief(&command.trim().replace('⏎', "\n")), wanted.trim())
        })
        .filter(|(_, found, wanted)| found != wanted)
        .collect();
    assert!(wrong.is_empty(), "command, found, wanted: {wrong:#?}");
}

#[test]
fn syntax_is_followed() {
    table(
        r#"
        cd web && cargo test 2>&1 | tail -5            ==> web> Test(cargo test)
        (cd a; make); cd b/../c; pushd d; popd; make   ==> a> Build(make); c> Build(make)
        out=$(cargo test 2>&1); echo "$out"            ==> Test(cargo test)
        for p in a b; do go vet ./$p; done             ==> Lint(go vet) $p
        if ! tsc; then echo done; else jest; fi        ==> Build(tsc); Test(jest)
        while true; do sleep 1; done                   ==> Wait
        for ((i=0; i<3; i++)); do pytest; done         ==> Test(pytest)
        case $x in a|b) mypy;; *) ruff check;; esac    ==> Build(mypy); Lint(ruff)
        [[ -f a && ( b < c ) ]] && { pytest; } >/dev/null ==> Test(pytest)
        bash -lc 'cd api && pytest -q'; tsc            ==> api> Test(pytest); Build(tsc)
        bash <<'X'⏎cargo build⏎X                       ==> Build(cargo build)
        f() { rm -rf src; }; f                         ==> Edit Delete:src; Unknown
        echo "cargo test; rm a" 'pytest' # jest        ==>
        echo `pytest` <(tsc)                           ==> Test(pytest); Build(tsc)
        cargo \⏎  test &                               ==> Test(cargo test)
        a=(1 2); n=$((1 << 2)); echo ${a[0]:-x} if fi  ==>
        cat <<EOF 2>&1 | tail⏎it's ) pytest⏎EOF⏎tsc    ==> Build(tsc)
        echo "unclosed                                 ==> Unknown
        ( ( pytest ) )                                 ==> Test(pytest)
        cargo test &&                                  ==> Unknown
    "#,
    );
}

#[test]
fn wrappers_are_seen_through() {
    table(
        r#"
        A=1 env -u B C=2 timeout -k 1 5s nice -n 3 /usr/bin/python3.12 -m pytest ==> Test(pytest)
        uv run --with x --directory api python -m pytest t/ ==> api> Test(pytest) t
        time sudo -u ci npx -y vitest@3 run             ==> Test(vitest)
        pnpm --filter web exec tsc --noEmit             ==> Build(tsc) --package=web
        yarn workspace web test                         ==> Test(npm test) --package=web
        npm --prefix ui run build                       ==> ui> Build(npm build)
        cargo +nightly test --manifest-path a/Cargo.toml ==> a> Test(cargo test)
        make -C lib -j 4 test                           ==> lib> Test(make test)
        bundle exec rspec spec/a_spec.rb                ==> Test(rspec) spec/a_spec.rb
        mise exec -- go test ./...                      ==> Test(go test)
        nix develop -c cargo clippy -- -D warnings      ==> Lint(cargo clippy)
        docker compose exec -T web pytest               ==> Test(pytest)
        docker exec db sh -c 'rm /data/a'               ==> Unknown
        rtk git push                                    ==> Push
        git ls-files | xargs -n 1 sed -i s/a/b/         ==> Edit Modify:**/*
        command -v cargo                                ==>
    "#,
    );
}

#[test]
fn checks_are_recognised() {
    table(
        r#"
        cargo nextest run -p shop total --no-fail-fast  ==> Test(cargo test) --package=shop total
        go test -count 1 -run TestA ./pkg/              ==> Test(go test) --name=TestA pkg
        pytest -p no:cacheprovider -k 'a or b' --tb short ==> Test(pytest) --name=a or b
        bun test; bun run test; pnpm -s test            ==> Test(bun test); Test(npm test); Test(npm test)
        pnpm check-types; npm run lint:fix; just ci     ==> Build(npm check-types); Lint(npm lint); Mixed(just ci)
        ./gradlew clean :app:test --tests Cart          ==> Test(gradle :app:test) --name=Cart
        mvn -q test -Dtest=Cart; mvn package -DskipTests ==> Test(mvn test) --name=Cart; Build(mvn package)
        dotnet test -c Release; ctest; gcc -o a a.c     ==> Test(dotnet test); Test(ctest); Build(cc) a.c
        make lint test; bazel test //...; tox -e py312  ==> Mixed(make lint test); Test(bazel test); Test(tox py312)
        ./scripts/test.sh; python manage.py test shop   ==> Test(test.sh); Test(django test) shop
        pre-commit run --all-files; eslint --fix .      ==> Mixed(pre-commit); Lint(eslint)
        CI=1 ./dev verify --fast; ./dev verifyx         ==> Mixed(./dev verify); Unknown
        cargo fmt; cargo fmt --check                    ==> Format; Lint(cargo fmt)
        prettier -w .; mise run fmt; npm run format:check ==> Format; Format; Lint(npm format:check)
        pytest --collect-only; cargo test --help; tsc --version ==>
        npm run test:watch; jest --watch; npm run dev   ==> Unknown; Unknown; Unknown
        python test_repro.py; ./test-harness.sh up; curl localhost ==> Unknown; Unknown; Unknown
        npm ci; pip install -e .; make clean; mkdir a   ==> Setup; Setup; Setup; Setup
        gh pr checks 1; tail -f a; docker logs a; kubectl get pods ==> Wait; Wait; Wait; Wait
    "#,
    );
}

#[test]
fn edits_name_their_files() {
    table(
        r#"
        sed -i '' 's/a/b/g' a.rs; sed -i.bak -e 3d b.rs; sed -n 1p c ==> Edit Substitute:a.rs; Edit Lines:b.rs
        perl -0pi -e 's/a+/b/' a.go                     ==> Edit Modify:a.go
        cat > a.py <<'EOF'⏎x⏎EOF⏎echo y >> b.py         ==> Edit Whole:a.py; Edit Substitute:b.py
        echo y | tee -a a.py >/dev/null                 ==> Edit Substitute:a.py
        pytest 2>&1 | tee log; ls >/dev/null 2>&-       ==> Test(pytest); Edit Capture:log
        cargo test &> out.txt                           ==> Edit Capture:out.txt; Test(cargo test)
        f=src/a.py; rm "$f" $other                      ==> Edit Delete:src/a.py
        d=$(mktemp -d); cd "$d"; echo > a               ==> Setup; /tmp/mktemp.0> Edit Whole:/tmp/mktemp.0/a
        cd "$where"; echo > a                           ==> $where> Unknown
        rm -rf node_modules dist/; rm src/*.c           ==> Setup; Edit
        git mv a b; cp c d e/                           ==> Edit Delete:a Whole:b; Edit Whole:e/c Whole:e/d
        git apply <<X⏎--- a/x.c⏎+++ b/x.c⏎--- a/y.c⏎+++ /dev/null⏎X ==> Edit Modify:x.c Delete:y.c
        find . -name '*.py' -exec grep a {} \; ; find . -name '*.pyc' -delete ==> Setup
        python - <<X⏎p = Path('a.py')⏎p.write_text(s)⏎X ==> Edit Modify:a.py; Unknown
        python -c "open('a.py', 'w').write(open('b').read())" ==> Edit Modify:a.py; Unknown
        node -e "fs.writeFileSync(dir + 'a', s)"        ==> Edit; Unknown
        python -c "print(open('a').read())"             ==> Unknown
    "#,
    );
}

#[test]
fn loops_braces_and_xargs_name_their_files() {
    table(
        r#"
        for f in a.py b.py; do sed -i s/a/b/ $f; done   ==> Edit Substitute:a.py Substitute:b.py
        for f in a b; do sed -i 1d src/$f.py; pytest t/$f; done ==> Edit Lines:src/a.py Lines:src/b.py; Test(pytest) t/$f
        for d in x y; do (cd $d && echo 1 > a.py); done ==> $d> Unknown; $d> Edit Whole:x/a.py Whole:y/a.py
        for f in a.js; do mv "$f" "${f%.js}.ts"; done   ==> Edit Delete:a.js Whole:a.ts
        all=(a.py "b.py"); for f in "${all[@]}"; do rm $f; done ==> Edit Delete:a.py Delete:b.py
        while read -r f; do rm "$f"; done <<E⏎a.py⏎b.py⏎E ==> Edit Delete:a.py Delete:b.py
        sed -i 1d src/{a,b}.py t{1..2}.py               ==> Edit Lines:src/a.py Lines:src/b.py Lines:t1.py Lines:t2.py
        { echo a; echo b; } > a.py                      ==> Edit Whole:a.py
        echo a.py b.py | xargs rm                       ==> Edit Delete:a.py Delete:b.py
        printf '%s\n' a b | xargs -I{} cp t.py {}.py    ==> Edit Whole:a.py Whole:b.py
        echo a.py b.py | xargs -I@ sh -c 'rm @'         ==> Edit Delete:a.py Delete:b.py
        for f in src/*.py; do sed -i s/a/b/ "$f"; done  ==> Edit Modify:src/*.py
        find src -name '*.py' -exec sed -i s/a/b/ {} +  ==> Edit Modify:src/**/*.py
        grep -rl a --include='*.go' . | sort | xargs sed -i s/a/b/ ==> Edit Modify:**/*.go
        while read f; do sed -i 1d $f; done < <(git ls-files '*.md') ==> Edit Modify:**/*.md
        sed -i 1d "$CONFIG"; ls src | xargs rm          ==> Edit; Edit
        eval 'rm a.py'; cd x; rm ../b.py                ==> Edit Delete:a.py; Unknown; x> Edit Delete:b.py
        python - <<X⏎p = 'a.py'⏎open(p, 'w')⏎p = 'b.py'⏎os.remove(p)⏎X ==> Edit Modify:a.py Delete:b.py; Unknown
        rm a.py; if true; then                          ==> Unknown
    "#,
    );
    assert_eq!(brief(&("ls; ".repeat(5000) + "rm a.py")), "Edit Delete:a.py; Unknown");
}

#[test]
fn git_is_understood() {
    table(
        r#"
        git -C app commit -am "Fix it"                  ==> app> Commit Fix it
        git commit --amend -m "$(cat <<'EOF'⏎Don't (yet)⏎⏎Why⏎EOF⏎)" ==> Amend Don't (yet)
        git stash; git stash list; git stash pop        ==> Stash; Unstash
        git checkout -- a b; git checkout a.py; git restore . ==> Revert a b; Revert a.py; Revert
        git restore --staged a; git reset --hard; git restore $f ==> Setup; Revert; Edit
        git checkout -b fix/a; git switch v1.2; git pull ==> Switch fix/a; Switch v1.2; Switch
        git checkout main -- a.py                       ==> Edit Modify:a.py
        git status; git branch -a; git push --dry-run   ==>
    "#,
    );
}

#[test]
fn an_edit_keeps_what_it_wrote() {
    let how = |command: &str| match understand(command, &[]).steps.remove(0).role {
        Role::Edit(mut writes) => writes.remove(0).how,
        role => panic!("{role:?}"),
    };
    assert_eq!(how("cat <<-'E' > a\n\t$x\n\tE"), How::Whole(Some(Weight::of("$x\n"))));
    assert_eq!(how("cat <<E > a\n$x\nE"), How::Whole(None));
    let substitute = How::Substitute { old: "f(a.b)/2".into(), new: "g()".into() };
    assert_eq!(how(r"sed -i 's/f(a\.b)\/2/g()/' a"), substitute);
    assert_eq!(how(r"sed -i 's/\(a\)/\1b/' a"), How::Modify);
    let script = "python - <<'E'\nold = 'f(a.b)/2'\np = Path('a')\n\
        p.write_text(p.read_text().replace(\n  old,\n  \"g()\"\n))\nE";
    assert_eq!(how(script), substitute);
}

#[test]
fn text_can_be_run_again() {
    let script = understand("cd a && CI=1 uv run pytest -k 'a b' 2>&1 | tail", &[]);
    assert_eq!(script.steps[1].text, "CI=1 uv run pytest -k 'a b'");
    let script = understand("docker exec app sh -c 'cd /src; pytest'", &[]);
    assert_eq!(script.steps[1].text, "docker exec app sh -c 'cd /src; pytest'");
}

#[test]
fn input_past_a_limit_is_one_unknown_step() {
    let nests = [
        ("( ", " )"),
        ("{ ", "; }"),
        ("a $(", ")"),
        ("a \"$(", ")\""),
        ("a <(", ")"),
        ("if a; then ", "; fi"),
        ("case a in a) ", "\nesac"),
        ("f() { ", "; }"),
        ("a <<< $(", ")"),
    ];
    let nested = nests.iter().flat_map(|(open, close)| {
        [20, 500, 50_000].map(|n| format!("{}pytest{}", open.repeat(n), close.repeat(n)))
    });
    for command in
        nested.chain(["ls; ".repeat(300), "ls | ".repeat(40) + "ls", "x".repeat(2 << 20)])
    {
        let steps = understand(&command, &[]).steps;
        assert_eq!((steps.len(), &steps[0].role), (1, &Role::Unknown), "{}", &command[..40]);
    }
}

/// Command lines made of pieces that mean something to the shell or to a recogniser.
pub(crate) fn command_lines() -> impl Strategy<Value = String> {
    let pieces = r#"( ) (( )) { } [[ ]] $( ${ $' $? $x ` ' " \ ; ;; & && || | |& < > >> << <<- <<< 2>&1 >& &> <( 99999999999> = x= é # ! - -- E
        if then else fi for in do done while case esac function time cd exit echo set -e -c -i -m sh sed s/é/ git commit push checkout cargo test
        npm run make go pytest gofmt -l python open( cat tee tail head grep xargs find -exec cp rm sd yq docker exec timeout uv"#;
    let pieces: Vec<_> = pieces.split_whitespace().chain(["\n", "\nE\n", "\r"]).collect();
    let piece = (prop::sample::select(pieces), prop::bool::weighted(0.8));
    prop::collection::vec(piece, 0..14).prop_map(|all| {
        all.iter().map(|(piece, gap)| format!("{piece}{}", if *gap { " " } else { "" })).collect()
    })
}

proptest! {
    #[test]
    fn any_line_gives_a_script_that_can_be_saved(command in prop_oneof![9 => command_lines(), 1 => any::<String>()]) {
        let script = understand(&command, &[]);
        for (index, step) in script.steps.iter().enumerate() {
            prop_assert!(step.wiring.after.iter().all(|earlier| *earlier < index));
        }
        let saved = serde_json::to_string(&script).unwrap();
        prop_assert_eq!(serde_json::from_str::<Script>(&saved).unwrap(), script);
    }
}
