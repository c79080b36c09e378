//! Recursive searches are judged by the lines that they would print.

use super::*;

fn nested() -> Files {
    let files = [
        (".gitignore", ".env\n"),
        ("apps/api/.env", "# The stripe account\nAPI_KEY=sk_abc123\nEMPTY=\n"),
        (
            "apps/web/.env",
            "PORT=3000\nHOST=http://localhost:80\nDB_PASS=cat\nSALT=9f8e7d6c5b4a39281706f5e4d3c2b1a0\n",
        ),
        ("infra/prod.tfvars", "db_password = \"hunter2\"\n"),
        ("node_modules/a/.env", "VENDORED=1\n"),
        ("private/notes/plan.txt", "Buy the rival in May\n"),
        ("src/main.rs", "let key = env(\"API_KEY\");\n"),
    ];
    Files(files.map(|(path, text)| (paths::resolve(ROOT, path), text)).into())
}

const PRINT_A_SECRET: &str = r#"
    grep -rn API_KEY .
    grep -R API_KEY apps
    grep -r API_KEY *
    cd apps && grep -ri api_key
    grep -rE 'API_(KEY|TOKEN)' .
    grep -r 'TOKEN\|API_.EY' .
    grep -r '^[A-Z_]\+=' .
    grep -rP '(?<=KEY=)\w+' -o .
    grep -rw API_KEY .
    grep -rF sk_abc .
    grep -rv TODO apps
    grep -r -A1 stripe .
    grep -r API_KEY . | grep -v node_modules | head
    grep -r API_KEY --exclude-dir=src --exclude-dir='.*' .
    rg -uu 'sk_\w+'
    rg --hidden --no-ignore API_KEY
    rg -S 'db_pass'
    rg -g '*' API_KEY .
    rg -g '**/*' API_KEY
    rg --glob='*.*' API_KEY apps
    grep -r DB_PASS .
    grep -r SALT .
    find . -maxdepth 3 -type f -exec cat {} +
    find apps -type f | xargs head
    find . -type f | xargs grep API_KEY
    find apps -type f -exec grep -n API_KEY {} +
    find . -type f -not -path '*/node_modules/*' -not -path './.git/*' | xargs grep API_KEY
    find . -path ./src -prune -o -type f -exec grep API_KEY {} +
    grep -rl API_KEY . | xargs cat
    cat apps/api/.env | derot shrink
    derot shrink --limit 10 < apps/api/.env
    derot shrink -- grep -r API_KEY .
"#;

const PRINT_NONE: &str = r#"
    grep -rn TODO .
    grep -r API_KEY src
    grep -r api_key .
    grep -r 'API_(KEY|TOKEN)' .
    grep -rF 'API.KEY' .
    grep -rw API .
    grep -r stripe .
    grep -r EMPTY .
    grep -r VENDORED .
    grep -rhoE '[A-Z]+_KEY' .
    grep -rE '(' .
    grep -r API_KEY --exclude-dir=api .
    grep -r API_KEY --include='*.rs' .
    grep -r API_KEY . | grep -v '\.env'
    grep -r API_KEY . | grep main.rs
    grep -r API_KEY . | wc -l
    rg 'sk_\w+'
    rg --hidden API_KEY
    rg -uu --max-depth 2 API_KEY
    rg -uu -g '!apps/**' API_KEY
    rg -t rust password
    rg -g '*.rs' API_KEY
    rg -g '*' -g '!.env' API_KEY
    grep -rn PORT .
    grep -r localhost .
    find . -maxdepth 1 -type f -exec cat {} +
    find . -name '*.rs' | xargs cat
    find . -type f | xargs wc -l
    ps | rg password
    git grep -n password
    find . -maxdepth 2 -type f | xargs grep API_KEY
    find apps -type f ! -path 'apps/api/*' | xargs grep API_KEY
    git ls-files | xargs grep API_KEY
    find . -name '*.rs' | xargs grep API_KEY
"#;

#[test]
fn a_secrets_file_is_found_at_any_depth() {
    let (mut prints, mut others) = (lines(PRINT_A_SECRET), lines(PRINT_NONE));
    prints.push(tool("Grep", "pattern=pass\\w+ output_mode=content"));
    prints.push(tool("Grep", "pattern=API_KEY output_mode=content glob=**/*"));
    others.push(tool("Grep", "pattern=API_KEY output_mode=content"));
    others.push(tool("Grep", "pattern=pass\\w+ output_mode=content type=rust"));
    check(&Policy::default(), &nested(), prints, others);
}

#[test]
fn a_search_from_above_a_denied_read_is_denied_if_it_would_print_from_it() {
    let prints = "grep -rn rival .\nrg 'M[a-z]y'\ngit grep -i buy\ngrep -r rival ..\n\
        find . -name '*.txt' | xargs cat";
    let others = "grep -rn TODO .\ngrep -rl rival .\ngrep -r rival src\nrg rival -g '!private'\n\
        grep -r rival --exclude-dir=private .\nfind . -name '*.txt' | xargs grep TODO";
    for pattern in ["private", "private/**", "plan.txt"] {
        let policy = only(Guard { deny_read: strings(&[pattern]), ..Guard::default() });
        let mut prints = lines(prints);
        prints.push(tool("Grep", "pattern=rival output_mode=content"));
        check(&policy, &nested(), prints, lines(others));
    }
}

#[test]
fn a_search_of_an_endless_tree_stops_and_says_so() {
    struct Endless;
    impl Disk for Endless {
        fn real(&self, _: &str) -> Option<String> {
            None
        }
        fn entry(&self, _: &str) -> Entry {
            Entry::Folder
        }
        fn list(&self, _: &str) -> Vec<(String, bool)> {
            vec![("a".into(), true), ("b".into(), true)]
        }
        fn head(&self, _: &str, _: usize) -> Option<String> {
            None
        }
    }
    let ruling = shell("grep -r KEY .").ruling(&Policy::default(), &Endless);
    assert_eq!((ruling.denial, ruling.unread), (None, Some("it reaches too many files")));
}
