//! The many ways in which a secret is written down.

use super::*;

#[test]
fn a_value_is_masked_whole_whatever_it_holds() {
    check(&[
        "DB_PASSWORD=«Zq7(Lm2Xv9Kp4»",
        "DB_PASSWORD=«$k9;Lm,2X'v\"9{Kp4]#x» make",
        "SECRET_KEY=«django-insecure-(x&ab=9@k!z^w$r*t%u+e_q-8)m»\nDEBUG=1",
        "password: «Zq7(Lm2Xv9Kp4» # rotate in May",
        "password = «<Zq7)Lm2[Xv9Kp4»",
        r#"password = "«Zq7"Lm2Xv9»""#,
        r#"password = "«Zq7 #Lm2, Xv9$»""#,
        "EMAIL_PASSWORD=«qwzx plmk vbnr tyhj»",
        "db:\n  password: «correct horse battery staple»\n  port: 5432",
        r#"docker run -e "DB_PASSWORD=«Zq7)Lm2,Xv9»" db"#,
        r#"{"log":"DB_PASSWORD=«Zq7(Lm2Xv9»\nstarting"}"#,
        "Config(user=ann, password=«Zq7(Lm2Xv9», port=5432)",
        "set `DB_PASSWORD=«hunter»` first",
        "SECRET_KEY = '«my-very-secret-key»'",
    ]);
}

#[test]
fn a_name_is_judged_by_all_its_words() {
    check(&[
        "API_KEY_STRIPE=«~24»",
        r#"stripe_key = "«~24»""#,
        r#"dbPass: "«hunter»""#,
        "PASSWORD_FOR_REPORTS=«hunter2x9»",
        "DB_USER_PASSWORD=«hunter» MYSQL_PWD=«hunter» SMTPPASS=«hunter»",
        r#"auth: { user: "ann", pass: "«hunter»" }"#,
        r#"tokenProd = "«~24»"; secret_id = "«#8-#4-#4-#4-#12»""#,
        "client-key-data: «~64»",
        "COSMOS_PRIMARY_KEY=«~86==»",
        "key_count = 12345678 token_url=https://shop.test/t primary_key=\"order_id2\"",
        "PUBLIC_KEY=~40 cache_key: '#40' key_id = \"~24\" PASSWORD_MIN_LENGTH=1024",
    ]);
}

#[test]
fn credentials_in_addresses_are_masked() {
    check(&[
        "postgres://app:«a/b+~9=@x==»@db:5432/shop",
        "postgres://ann@shop.test:«12/#ab?~9»@db",
        r#"["redis://a:«hunter»@one:6379","redis://b:«hunter»@two:6379"]"#,
        "https://ci:«~12»@registry.test/@shop/cart",
        "https://«#40»@git.internal/shop.git",
        r#"sql.Open("mysql", "app:«p@s/s(9»@tcp(db:3306)/shop")"#,
        "DSN=app:«hunter»@unix(/run/db.sock)/shop",
        "admin:«hunter2x9»@db.internal:5432",
        "jdbc:oracle:thin:app/«hunter»@db:1521:shop",
        "jdbc:sqlserver://db;user=sa;password=«Zq7(L&m2»;encrypt=true",
        "Driver={ODBC};Uid=sa;Pwd={«Zq7;Lm 2Xv9»};Encrypt=yes",
        "AccountName=shop;AccountKey=«~40/+~44==»;EndpointSuffix=core.test",
        "host=db password='«two words»' dbname=shop",
        "http://localhost:5173/@vite/client node:20@sha256:#64 mailto:ann2@shop.test npm:a2@1.0.0",
        "postgres://postgres:postgres@localhost:5432/shop postgres://app:${PW}@db",
    ]);
}

#[test]
fn source_syntax_is_understood() {
    check(&[
        r#"SECRET_KEY = b"«~24»""#,
        r#"static API_KEY: &'static str = "«~24»";"#,
        r#"var password string = "«hunter»""#,
        r#"char password[32] = "«hunter»";"#,
        r#"password := "«hunter»""#,
        r#"$config = ['password' => '«hunter»'];"#,
        r#"#define WIFI_PASSWORD "«hunter»""#,
        r#"source.setPassword("«hunter»"); client.api_key("«~24»")"#,
        r#"let secret = SecretString::from("«~24»"); jwtKey := []byte("«~24»")"#,
        r#"if password == "«hunter2x9»":"#,
        "password = \"\"\"\n«hunter2x9»\n\"\"\"",
        "<db:password encrypted=\"no\">\n  «hunter»\n</db:password>",
        "<password><![CDATA[«Zq7<Lm2»]]></password>",
        "password: |\n  «hunter2x9»\n  «and more»\nuser: ann",
        "ENV DB_PASSWORD «hunter»",
        "requirepass «hunter»",
        "machine shop.test login ann password «hunter»",
        r#"smtp.login("ann", "«hunter2x9!»"); getConnection(url, "app", "«~12»")"#,
        r#"new PDO($dsn, "root", "«Zq7(Lm2X»"); jwt.sign(claims, "«~20»")"#,
        r#"let client = Shop::new("«~32»");"#,
    ]);
    check(&[r##"let password = r#"«Zq7"Lm2»"#;"##]);
}

#[test]
fn passwords_on_command_lines_are_masked() {
    check(&[
        "mongosh -u admin -p «hunter» shop",
        "mongodump --host db \\\n  -p '«two words»'",
        "mysql -u root -p«Zq7(Lm2» shop && mkdir -p out",
        "curl -su admin:«hunter» https://shop.test",
        "curl --user 'admin:«two words»' https://shop.test",
        "sshpass -p «hunter» ssh -p 2222 shop",
        "az login -u ann -p «hunter»",
        "redis-cli -h cache -a «hunter» ping",
        "sqlcmd -U sa -P «hunter»",
        "ldapsearch -D cn=ann -w «hunter»",
        "htpasswd -bc users ann «hunter»",
        "keytool -list -storepass «hunter»",
        "openssl enc -k «hunter» -in a; openssl req -keyout a2.pem",
        "sqlplus app/«hunter»@shop",
        "echo «hunter» | sudo -S ls",
        "aws configure set aws_secret_access_key «~20/~19»",
        "aws ssm put-parameter --name /shop/db_password --value «hunter»",
        r#"test: ["CMD", "redis-cli", "-a", "«hunter»", "ping"]"#,
        "./deploy.sh staging «~32»",
        "docker run --name mongo -p 27017:27017 mongo; login -p; zip -r a.zip -P",
        "  --password TEXT  The password to use\n  --token <TOKEN>\nuse the --password option",
    ]);
}

#[test]
fn pairs_and_plain_words_apart_from_their_name_are_masked() {
    check(&[
        "- value: «hunter»\n  name: DB_PASSWORD\n- value: db1\n  name: HOST",
        "- name: HOST\n  value: db1\n- name: DB_PASSWORD\n  valueFrom: {}\n- value: b1234",
        r#"[{"value": "db1", "name": "HOST"}, {"value": "«hunter»", "name": "DB_PASSWORD"}]"#,
        r#"<add value="«hunter»" key="DbPassword"/>"#,
        "<key>API_KEY</key>\n<string>«~24»</string>",
        "    12→- name: DB_PASSWORD\n    13→  value: «hunter»",
        "+password:\n+  «swordfish»",
        r#"passwords = ["«swordfish»", "«letmein»"]"#,
        "passwords:\n  - «swordfish»\nuser: ann",
        r#"config.get("password", "«swordfish»"); options.password || "«swordfish»""#,
        r#"{"apiVersion":"v1","data":{"a":"«YQ==»","b":"«Yg==»"},"kind":"Secret"}"#,
        "{kind: Secret, metadata: {name: db}, stringData: {a: «swordfish»}}",
        r#"[{"kind":"ConfigMap","data":{"a":"b1"}},{"kind":"Secret","data":{"a":"«YQ==»"}}]"#,
        "1\tkind: Secret\n2\tdata:\n3\t  a: «YQ==»",
    ]);
}

#[test]
fn a_generated_password_is_masked_although_it_starts_like_code() {
    check(&[
        "DB_PASSWORD=«I8HC(f${{W+,*\"»",
        "DB_PASSWORD=«_Neslt0TSK[,»",
        "db:\n  password: «VJt['8&:c1@IM[»\n  port: 1",
        "password = «{x587Al1`)7=*<»",
        "- value: «w0{@int$P-r,»\n  name: DB_PASSWORD",
        "my password is «m_W.{<-`7G_ym»",
        "mongosh -u admin -p «/eAs%Lil_70*c{)X-»",
        "app:«//=7Drun?sYz.»@tcp(db:3306)/shop",
        r#"TOKEN_RE = re.compile(r"^\s*([^=\s;,]+)")"#,
        r#"return []byte("user=ann\npassword=«s3cret»\n"), nil"#,
    ]);
}

#[test]
fn less_common_places_are_known() {
    check(&[
        "GITHUB_PAT=«#40» API_KEY_URL_SHORTENER=«#32» creds: «admin:Summer2024»",
        "https://shop.test/api?code=«#32»&appid=«#32»",
        "ann:«Zq7#Lm2Xv9Kp4»@account/shop?warehouse=a",
        r#"public string Password { get; set; } = "«hunter»";"#,
        r#"std::string password{"«hunter»"};"#,
        r#"user, password = "«admin»", "«hunter»""#,
        r#"password: str = Field(default="«Zq7^Lm2Xv9»")"#,
        r#"ENV.fetch("DB_PASSWORD") { "«hunter»" }"#,
        "page.fill('#password', '«hunter2x9»'); cy.get('#password').type('«hunter»')",
        "password = <<EOF\n«Zq7Lm2Xv9»\nEOF",
        "DBPassword:\n  Type: String\n  Default: «hunter2x9»\nPort:\n  Default: db1234",
        "\"adminPassword\": {\n  \"value\": \"«hunter»\"\n}",
        "args:\n  - --password\n  - «hunter2x9»",
        "DB_PASSWORD\n«~14»",
        "./migrate.sh -u admin -p «hunter2x9»",
        "run(['mongosh', '-u', 'ann', '-p', '«hunter»'])",
        "net user ann «hunter2x9» /add",
        "redis-cli AUTH «hunter»",
        "./deploy.sh «~20/~9+~9» «~20-~9_~9»",
        r#"{"Host":"db","Name":"Shop","Password":"«Swordfish»","Port":5432}"#,
        r#"{"Name":"Ann","Role":"Owner","Password":"«Swordfish9»","City":"Paris"}"#,
        "STRIPE=«~32»\nshop: «~32»",
    ]);
}

#[test]
fn what_only_resembles_those_places_is_left_alone() {
    check(&[
        r#"return ok ? "pass" : "fail";"#,
        "TLS_PSK_WITH_AES_128_CCM => 0xc0a4,",
        "existingSecret: shop-database-login",
        "'@inquirer/password': 4.0.23(@types/node@22.19.7)",
        r#"CONFIG_KEY="${KEY_TUPLE##*:}""#,
        "{ API_KEY: 'secret', MODEL: 'gpt-5-mini' }",
        "password:\n  type: string\nport:\n  default: db1234",
        "docker run -u 1000 -p 8080:80 shop; sudo -u ann mkdir -p /srv/app2",
        r#"{"PT":"Portugal","PW":"Palau","PY":"Paraguay","QA":"Qatar"}"#,
        "'name' => 'Nama',\n'password' => 'Kata Sandi',\n'email' => 'Surel',\n'log_in' => 'Masuk',",
        "client.get(url, HTTP_X_API_KEY=self.project.api_key)",
        r#"println("Password changed!")"#,
        "nonce: ~32\netag: ~32\nid: msg_~24",
    ]);
}

#[test]
fn failures_and_ordinary_prompts_are_left_alone() {
    check(&[
        "error[E0425]: cannot find value `api_key` in this scope\n  --> src/auth/token.rs:12:5",
        "SyntaxError: Unexpected token: '<'\nKeyError: 'password'\nInvalid token: expected_ident",
        "FAILED test_auth.py::test_password[sha256-1] - AssertionError: password mismatch",
        "--- PASS: TestKey_X25519/v2 (0.00s)\nall tests pass: `bun test`\nPASS src/a2b.test.ts",
        "FATAL: password authentication failed for user \"app\"",
        "Access denied for user 'root'@'localhost' (using password: YES)",
        "Fix the token refresh in #40, and make sure that the password is argon2id",
        "the key is in src/config/keys2.ts, and the secret is process.env.JWT_SECRET",
        "const privateKey = secp256k1.utils.randomPrivateKey();",
        "\"registry-auth-token\": \">=4.0.0\", \"integrity\": \"sha512-~86==\"",
        "request id: ~32 failed, see toolu_~24",
    ]);
}

#[test]
fn a_diff_is_masked_side_by_side() {
    let key = expand("~64");
    let patch = format!(
        "@@ -1,2 +1,2 @@\n - name: DB_PASSWORD\n-  value: hunter\n+  value: letmein\n@@ -9 +9 @@\n-{key}\n+a\n"
    );
    let masked = patch.replace("hunter", MASK).replace("letmein", MASK).replace(&key, MASK);
    assert_eq!(mask_patch(&patch, |_| None), masked);
}
