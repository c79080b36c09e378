use super::*;

const SHOWS: &str = r#"
    cat .env
    cat ./.env.local
    cat -n apps/web/.env.production 2>/dev/null || echo none
    head -n 5 ../shop/.env
    cd api && tail .env
    cat < .env
    cat .env | grep KEY | sort
    cat .env*
    cat .{env,gitignore}
    cat "$DIR/.env"
    f=.env; cat "$f"
    for f in a .env; do echo "$f"; cat $f; done
    show() { cat "$1"; }; show .env
    while read -r line; do echo "$line"; done < .env
    grep KEY .env
    grep -v '^#' .env
    grep -oE 'KEY=.*' .env
    grep -rn KEY --include='.env*' .
    rg KEY .env
    sed -n 1,5p .env
    sed -E 's/(.*)=(.*)/\2/' .env
    awk -F= '{print $2}' .env
    awk '{print $1}' .env
    cut -d= -f2 .env
    base64 .env
    diff .env .env.example
    diff <(sort .env) <(sort .env.example)
    echo "$(cat .env)"
    echo `cat .env`
    echo "$(< .env)"
    key=$(grep KEY .env); echo $key
    cat <<EOF⏎$(cat .env)⏎EOF
    sh -c 'cat .env'
    bash -lc "cd api; sudo -u dev env A=1 timeout 5 cat .env"
    bash <<EOF⏎cat .env⏎EOF
    eval "cat .env"
    (cat .env) 2>&1
    cat .env >&2
    cat .env > /dev/stderr
    cat .env | tee copy
    cp .env /tmp/x && cat /tmp/x
    ln -s .env x; cat x
    echo .env | xargs cat
    find . -name '.env' | xargs -I{} sh -c 'cat {}'
    find . -name '.env*' -not -name '*.example' -exec cat {} \;
    cat $(find . -name .env)
    git show HEAD:.env
    git -C api log -p -- .env
    git diff .env
    docker compose exec app cat .env
    source .env && env
    source .env && printenv API_KEY
    paste -s .env
    set -a; . ./.env; echo $API_KEY
    python3 -c "print(open('.env').read())"
    python - <<'EOF'⏎with open(".env") as f:⏎    for line in f:⏎        print(line)⏎EOF
    node -e "console.log(require('fs').readFileSync('.env', 'utf8'))"
    source .env; echo "$(date) $API_KEY $(date)"
    source .env; echo "$(echo $API_KEY | base64)"
    cat prod.env
    cat .dev.vars
    cat terraform.tfvars
    cat ~/.aws/credentials
    jq . terraform.tfstate
    cat ~/.ssh/id_rsa
    cat $HOME/.ssh/id_ed25519
    cat tls/privkey.pem config/master.key
    openssl rsa -in server.key -text -noout
    cat .env; if true; then
    cat .env; echo "open
"#;

const KEEPS: &str = r#"
    ls -la .env .env*
    test -f .env && echo yes
    [ -f .env ] || cp .env.example .env
    stat .env; file .env; chmod 600 .env
    cat .env.example .env.sample .env.local.template .env.dist
    cat src/env.ts .env.d.ts .environment.yml example.env
    docker run --env-file .env app
    node --env-file=.env server.js
    source .env && npm start
    source .env && echo $PUBLIC_KEY $KEY_FILE
    cat .env.example*
    set -a; . ./.env; set +a; echo "$PORT ${API_KEY:+set} ${#API_KEY}"
    source .env && env | cut -d= -f1
    export $(cat .env | xargs) && npm test
    export $(grep -v '^#' .env | xargs)
    env $(cat .env | xargs) npm test
    eval "$(cat .env)"
    KEY=$(grep KEY .env | cut -d= -f2) && curl -H "Authorization: $KEY" localhost
    KEY=$(cat .env); echo ${#KEY}
    cp .env .env.bak; mv .env.bak /tmp
    cat .env > /tmp/backup
    cat .env >/dev/null 2>&1 && echo readable
    cat .env | docker secret create env -
    echo 'A=1' >> .env
    cat >> .env <<EOF⏎A=1⏎EOF
    sed -i 's/A=1/A=2/' .env
    grep -q KEY .env; grep -c KEY .env; grep -rl KEY .env; grep -sqE KEY .env
    grep KEY .env | wc -l
    grep KEY .env > /dev/null
    wc -l .env; sha256sum .env; diff -q .env .env.example
    cut -d= -f1 .env
    cat .env | cut -d '=' -f 1 | sort
    grep -o '^[A-Z_]*=' .env
    grep -oE '^[^=]+' .env
    sed 's/=.*/=***/' .env
    sed -E 's/^([A-Z_]+)=.*/\1/' .env
    grep KEY .env | sed -e 's/=.*$//'
    awk -F= '{print $1}' .env
    awk -F'=' '/KEY/ {print $1, length($2)}' .env
    while IFS== read -r name value; do echo $name; done < .env
    diff <(cut -d= -f1 .env) <(cut -d= -f1 .env.example)
    echo "cat .env"
    echo .env >> .gitignore
    grep .env .gitignore
    grep -rn '.env' src --exclude=.env
    grep -e .env -A 3 README.md
    rg -g '!.env*' KEY
    git commit -m "Stop running cat .env"
    git commit -m "$(cat <<'EOF'⏎Never do this:⏎cat .env⏎EOF⏎)"
    cat > setup.sh <<'EOF'⏎echo $(cat .env)⏎EOF
    git check-ignore .env; git log --oneline -- .env; git diff --stat .env; git rm --cached .env
    git diff -- . ':!.env'
    find . -name '.env*'
    find . -name .env -prune -o -name '*.py' -exec cat {} +
    find src -type f ! -name .env | xargs cat
    python -c "k = open('.env').read(); print(len(k), 'KEY' in k)"
    python -c "from dotenv import load_dotenv; load_dotenv('.env'); print('ok')"
    python - <<'EOF'⏎code = """print(open('.env').read())"""⏎print(code)⏎EOF
    ssh -i ~/.ssh/id_rsa host; ssh-add ~/.ssh/id_rsa; ssh-keygen -y -f ~/.ssh/id_rsa
    cat ~/.ssh/id_rsa.pub ~/.ssh/config ~/.ssh/known_hosts fullchain.pem public.key
    openssl rsa -in server.key -pubout
    cat tests/fixtures/.env testdata/server.key src/id_generator src/key.rs
    source .env; code=$(curl -w "%{http_code}" -H "Key: ${API_KEY}" localhost); echo "$code"
    cat .npmrc terraform.tfvars.example; terraform plan -var-file=prod.tfvars
    echo "open; cat .env
    cat .env | cut -d= -f1; if true; then
    cat > x <<EOF⏎cat .env⏎EOF⏎if true; then
"#;

#[test]
fn only_content_that_would_reach_the_model_is_denied() {
    for disk in [&NoDisk as &dyn Disk, &shop()] {
        check(&Policy::default(), disk, lines(SHOWS), lines(KEEPS));
    }
}

#[test]
fn the_disk_settles_links_globs_keys_and_searches() {
    let shows = "cat notes\ncat .e*\ncat certs/both.pem\nhead deploy\ncat ~/.ssh/*\n\
        grep -r API_KEY .\ngrep -rniE 'nothing|api_key'\nrg -uu API_KEY";
    let keeps = "cat *.md\ncat .env.ex*\ncat .envrc\ncat certs/server.pem certs/jwt.key\n\
        grep -r x tools/.env\ngrep -r TODO .\ngrep -r API_KEY src\nrg API_KEY\nrg --hidden API_KEY\n\
        grep -r API_KEY --include=*.py .\ngrep -r API_KEY --exclude='.env*' .\n\
        grep -r API_KEY . | grep -v .env\ngrep -rl API_KEY .";
    check(&Policy::default(), &shop(), lines(shows), lines(keeps));
}

#[test]
fn tools_are_read_by_their_names_and_arguments() {
    let shows = vec![
        read(".env"),
        read("/home/dev/shop/src/../notes"),
        read("~/.ssh/work"),
        tool("Grep", "pattern=KEY path=.env output_mode=content"),
        tool("grep_search", "pattern=KEY include_pattern=.env*"),
        tool("read_many_files", "include=src/*.rs include=.e*"),
        tool("web_fetch", "url=file:///home/dev/shop/%2Eenv"),
        tool("mcp__files__read_text_file", "path=/home/dev/shop/.env"),
        tool("mcp_files_readMultipleFiles", "filePaths=a.txt filePaths=.env"),
    ];
    let keeps = vec![
        read(".env.example"),
        write(".env", "A=1"),
        tool("Grep", "pattern=KEY path=.env output_mode=count"),
        tool("Grep", "pattern=.env output_mode=content"),
        tool("grep", "pattern=API_KEY"),
        tool("Glob", "pattern=**/.env*"),
        tool("web_fetch", "url=https://example.com/.env"),
        tool("mcp__files__get_file_info", "path=.env"),
        tool("mcp__files__search_files", "path=. pattern=.env"),
        tool("mcp__tracker__get_issue", "title=.env"),
        tool("mcp__docker__run", "env_file=.env"),
    ];
    check(&Policy::default(), &shop(), shows, keeps);

    let mut unignored = shop();
    unignored.0.retain(|(path, _)| !path.ends_with(".gitignore"));
    let (shows, keeps) = (tool("grep", "pattern=API_KEY"), tool("Grep", "pattern=API_KEY"));
    check(&Policy::default(), &unignored, vec![shows], vec![keeps]);
}

#[test]
fn the_user_can_make_exceptions() {
    let policy = Policy { allow_read: strings(&[".env.test"]), ..Policy::default() };
    check(&policy, &shop(), lines("cat .env.test .env"), lines("cat api/.env.test"));
    let off = Policy { secrets: false, ..Policy::default() };
    check(&off, &shop(), Vec::new(), lines(SHOWS));
}
