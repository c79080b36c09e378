mod forms;

use proptest::prelude::*;

use super::*;

/// Spells out the notation of `rules`.
fn expand(template: &str) -> String {
    let mut out = String::new();
    let mut chars = template.chars().peekable();
    while let Some(c) = chars.next() {
        let alphabet: &[u8] = match (c, chars.peek()) {
            ('~', Some('1'..='9')) => b"q7ZtK2mXw9RbV4nLp8JdH3sGf6Yc",
            ('^', Some('1'..='9')) => b"Q7ZTK2MXW5RBV4NLP",
            ('#', Some('1'..='9')) => b"3fa91c07be52d846e",
            _ => {
                out.push(c);
                continue;
            }
        };
        let count: String = std::iter::from_fn(|| chars.next_if(char::is_ascii_digit)).collect();
        let picks = alphabet.iter().cycle().skip(out.len()).take(count.parse().unwrap());
        out.extend(picks.map(|b| char::from(*b)));
    }
    out
}

/// Each secret is written between `«` and `»`.
#[track_caller]
fn check(cases: &[&str]) {
    let mut wrong = Vec::new();
    for case in cases {
        let pieces = || case.split(['«', '»']).enumerate();
        let text: String = pieces().map(|(_, piece)| expand(piece)).collect();
        let wanted: String = pieces()
            .map(|(i, piece)| if i % 2 == 0 { expand(piece) } else { MASK.into() })
            .collect();
        let masked = mask(&text);
        if masked != wanted || !matches!(mask(&masked), Cow::Borrowed(_)) {
            wrong.push(format!("{case:?} gave {masked:?}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn each_rule_finds_its_own_example() {
    for (index, rule) in RULES.iter().enumerate() {
        let [before, start, rest, after] = rule.example;
        let secret = expand(start) + &expand(rest);
        let text = format!("{before}{secret}{after}");
        let mut spans = Vec::new();
        rules::find(index, &text, &mut spans);
        assert_eq!(spans.iter().map(|span| &text[span.clone()]).collect::<Vec<_>>(), [&secret]);
        assert_eq!(mask(&text), format!("{before}{MASK}{after}"));
    }
}

#[test]
fn tokens_are_found_wherever_they_start() {
    check(&[
        "«ghp_~36»",
        r#"{"out":"first\n«ghp_~36»\nlast"}"#,
        "next=%2F%3Ft%3D«ghp_~36»",
        "é«sk-proj-~48»é and «hf_~34».",
        "https://x-access-token:«ghs_~36»@github.com/shop.git",
        "OPENAI_API_KEY=«sk-~48» make",
        "«AKIA^16» «~20/~19»",
    ]);
}

#[test]
fn private_keys_are_masked_in_any_wrapping() {
    let begin = concat!("-----BEGIN ", "PRIVATE KEY-----");
    let end = concat!("-----END ", "PRIVATE KEY-----");
    check(&[
        &format!("{begin}\r\n«~64\r\n~64\r\n~6==»\r\n{end}\r\nThat is all."),
        &format!("{begin}\n«~64\n~64»\n«~12»\n{end}"),
        &format!("{begin}\n«~64\n~30»"),
        &format!("{begin}\n«~64\n~64»\n\nand then it failed"),
        &format!(r#"{{"private_key": "«{begin}\n~64\n~22==\n{end}\n»", "id": 1}}"#),
        &format!(r#"echo "{begin}\n«~64\n~22==»\n{end}\n""#),
        &format!("1→{begin}\n2→«~64\n3→~64»\n4→{end}"),
        &format!("{begin}\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,#32\n\n«~64»\n{end}"),
        &format!("the file starts with {begin} and ends with {end}"),
        "-----BEGIN PUBLIC KEY-----\n~64\n-----END PUBLIC KEY-----",
    ]);
}

#[test]
fn named_values_are_masked() {
    check(&[
        "export DB_PASSWORD=«hunter» && make",
        "PGPASSWORD=«s3cr&t!x» psql",
        "AWS_SECRET_ACCESS_KEY=«/~19+~19»\nAWS_REGION=eu-west-1",
        "aws_secret_access_key = «~20/~19»",
        "PASSWORD=«sésame» make",
        "JWT_SECRET=«keyboardcat»",
        "SECRET_KEY_BASE=«#128»",
        "MAPS_KEY=«~24»",
        "DEPLOY_TOKEN='«~600»'",
        r#"{"password": "«hunter»", "user": "ann"}"#,
        r#"{\"client_secret\":\"«~24»\"}"#,
        r#"password = "«correct horse battery staple»""#,
        r#"password: "«ab\"c9»","#,
        "db:\n  password: «swordfish»\n  port: 5432",
        "POSTGRES_PASSWORD: «postgres»",
        "token: «#40»",
        "const apiKey: string = '«#32»';",
        r#"os.environ["API_KEY"] = "«#8-#4-#4-#4-#12»""#,
        "//registry.npmjs.org/:_authToken=«#36»",
        "Server=db;User Id=sa;Pwd=«hunter»;Encrypt=true",
        "<password>«hunter»</password>",
        "login --password «hunter» --token=«~12» --verbose",
        "curl -H 'x-api-key: «~24»' -H \"Authorization: Bearer «abc123def»\"",
        "curl https://shop.test/v1?page=2&access_token=«~20»&key=«~20»&sig=«~30%3D»",
        "curl -d 'user=ann&password=«hunter»&next=1'",
        "Set-Cookie: sid=«~32»; Path=/; csrf=«~16»",
        "mysqldump -h db -p'«two words»' shop",
        "redis://:«hunter»@cache:6379",
        "ALTER USER app WITH PASSWORD '«hunter»';",
    ]);
}

#[test]
fn values_apart_from_their_name_are_masked() {
    check(&[
        "env:\n  - name: DB_PASSWORD\n    value: \"«hunter»\"\n  - name: HOST\n    value: db1",
        "  - name: STRIPE_API_KEY\r\n    value: «~24»\r\n",
        r#"{"name": "JWT_SECRET", "value": "«keyboardcat»"}"#,
        "variable \"db_password\" {\n  default = \"«hunter»\"\n}",
        r#"<add key="ApiKey" value="«~32»"/>"#,
        r#"<property name="db.password" type="text" value="«hunter»"/>"#,
        r#"<string name="api_key">«~32»</string>"#,
        "<name>fs.secret</name>\n<value>«~20»</value>",
        r#"DB_PASSWORD = os.environ.get("DB_PASSWORD", "«hunter»")"#,
        r#"password = os.getenv("PW", default="«hunter»")"#,
        "const secret = process.env.X || '«~24»';",
        r#"connect(process.env["DB_PASSWORD"] ?? "«hunter»")"#,
        r#"env::var("API_TOKEN").unwrap_or("«~24»".into())"#,
        "- POSTGRES_PASSWORD=${PW:-«hunter»}",
        "psql ${DB_PASSWORD:-«hunter»} ${db.password:«~12»}",
        "define( 'DB_PASSWORD', '«hunter»' );",
        "headers.set('X-Api-Key', '«~32»');",
        "SECRET_KEY = (\n    \"«~40»\"\n    \"«~20»\"\n)",
        "const apiKey =\n  '«~40»';",
        r#"API_KEYS = ["«~32»", "«~30»"]"#,
        r#"connect("db", auth=("admin", "«~14»"))"#,
        "api_keys:\n  - «~32»\n  - «~30»\nport: 80",
        "password: >-\n  «hunter2x9»\nuser: ann",
    ]);
}

#[test]
fn all_the_data_of_a_kubernetes_secret_is_masked() {
    check(&[
        "kind: Secret\nmetadata:\n  name: db\ndata:\n  URL: «~30==»\n  a.crt: \"«~70»\"\ntype: Opaque",
        "data:\n  a: b1\n---\ndata:\n  a: «YQ==»\nkind: Secret\n---\nkind: ConfigMap\ndata:\n  a: b1",
        "kind: Secret\nstringData:\n  app.ini: |\n    «user: ann»\n  b: {{ .Values.b }}",
        "items:\n- data:\n    a: «YQ==»\n  kind: Secret\n- data:\n    a: b1\n  kind: ConfigMap",
        "{\n  \"data\": {\n    \"a\": \"«YQ==»\"\n  },\n  \"kind\": \"Secret\"\n}",
        "kind: Secret\ndata: {«a: YQ==»}",
        "kind: Policy\ntarget:\n  kind: Secret\ndata:\n  a: b1",
    ]);
}

#[test]
fn code_in_the_same_forms_is_left_alone() {
    check(&[
        "- name: DB_PASSWORD\n  valueFrom:\n    secretKeyRef:\n      key: password\n- name: A\n  value: b1234",
        "- name: DB_PASSWORD\n  value: $(FROM_VAULT)\n- name: TOKEN_TTL\n  value: \"86400000\"",
        "{ name: 'password', value: password }, { name: 'password', value: form.password2 }",
        "{\n  name: 'password',\n  value: form.password\n}",
        r#"<string name="password">Passwort</string> <input name="password" value={text} />"#,
        r#"os.environ.get("DB_PASSWORD", ""); data.get("password", "missing"); t("password", "Passwort")"#,
        r#"fields = ("password", "address1"); add_argument("--password", "-p"); get("token", "utf-8")"#,
        r#"form.set("password", "password2"); label = user.password || "nothing""#,
        "${DB_PASSWORD:?required} ${API_TOKEN:0:4} ${DB_PASSWORD:-$OTHER} ${DB_PASSWORD:-}",
        r#"tokens = ["identifier", "string_literal"]; SECRET_KEYS = ["client_secret", "api_key"]"#,
        "secrets:\n  - db_password\n  - oauth2_client_secret\npassword:\n  type: string",
        "if not password:\n    return\nif token:\n    sha256sum2\n",
    ]);
}

#[test]
fn secrets_in_prose_are_masked() {
    check(&[
        "the password is «hunter2x9».",
        "The password for the staging box is «Tr0ub4dor», use it once",
        "log in as ann with password «hunter2x9»",
        "my API key is «#32»",
        "here's the token: «~24»",
        "**Password:** «hunter2x9»",
        "user: admin pass: «Zq7(Lm2Xv9Kp4»",
        "the creds are admin / «Zq7(Lm2X#v9Kp4»",
        "here is my key: «~24»",
        "Here is the Stripe key for staging:\n\n```\n«~24»\n```",
        "I made a new token in the dashboard «~32» for you",
        "use «#32» as the API key",
        "«~12» is the password",
        "| Admin password | «hunter2x9» |",
    ]);
}

#[test]
fn ordinary_text_is_borrowed() {
    check(&[
        "commit #40 of session #8-#4-#4-#4-#12",
        "TOKEN=$GITHUB_TOKEN PASSWORD=${DB_PASSWORD} API_KEY=$(cat key) --token \"$T\"",
        "apiKey: process.env.OPENAI_API_KEY, secret = os.environ['SECRET']",
        "token: ${{ secrets.GITHUB_TOKEN }}\nid-token: write\nsecrets: inherit",
        "API_KEY=your-api-key-here TOKEN=<token> PASSWORD=xxxx SECRET=... KEY=sk-ant-...",
        "ghp_xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx sk-your-openai-api-key-goes-here",
        "max_tokens=4096 input_tokens: 12345678 token_count = 99999999 MAX_TOKEN=4096",
        "token: string; password: str\nsecret: Uint8Array, apiKey: Option<String>",
        "token = lexer.next()\npassword = form.password\npassword = hashed_password",
        "connect(password=password, api_key=api_key, token=self.token)",
        "if password == other2 || token === 'abcdefg1' { Token::Ident32 }",
        "token: 'identifier', key: 'user-1234-profile', credentials: 'same-origin'",
        "test auth::token::refresh_v2 ... ok\n--- PASS: TestLogin2FA (0.01s)",
        "src/auth/token.rs:120:5: tests/test_password.py::test_reset_2 PASSED",
        "password: 'Password is required', PWD=/home/dev/shop",
        "the password is incorrect, the token is base64-encoded, the password is argon2-hashed",
        "Bearer authentication; Authorization: Bearer $TOKEN; Authorization: Bearer <token>",
        "postgres://user:password@localhost/db https://shop.test:8080/a@b ssh://git@host:22/x",
        "mysql -u root -p shop; mkdir -p a; docker run --name mysql -p3306:3306 mysql",
        "docker run -u 1000:1000 x; curl -u \"$USER:$PASS\" x; docker login --password-stdin",
        "task-0123456789abcdefghijklmn risk_assessment_for_the_quarter npm_config_registry",
        r#"run("-e", "API_KEY="+key1, "PASSWORD=" + pw); privateKey: ed25519Seed,"#,
        "private_key: ./keys/id.pem\nTOKEN_URL=https://shop.test/oauth2/token",
    ]);
}

fn fragments() -> impl Strategy<Value = String> {
    let mut pieces: Vec<String> = RULES.iter().map(|rule| expand(&rule.example.concat())).collect();
    let more = "password|API_KEY|--token|secret| is |=|: | |\"|'|\\|\n|&|?|.|@|$|é|…|~9|hunter2|[masked]|\
        name: |value: |${|:-|get(|, |(|kind: Secret\n|data:\n  |{|}|<|>|</|[|mysql -p|curl -u |://|:|→|r#|\r";
    pieces.extend(more.split('|').flat_map(|piece| vec![expand(piece); 4]));
    proptest::collection::vec(proptest::sample::select(pieces), 0..12).prop_map(|p| p.concat())
}

proptest! {
    #[test]
    fn masking_twice_changes_nothing(text in prop_oneof![fragments(), any::<String>()]) {
        let once = mask(&text);
        prop_assert!(matches!(mask(&once), Cow::Borrowed(_)), "{once}");
    }
}
