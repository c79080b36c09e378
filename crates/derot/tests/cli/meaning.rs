//! `derot recall --meaning`. No test here leaves the loopback, and those that need the real model take it
//! from the folder in `DEROT_TEST_MODEL`.

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

use tiny_http::{Header, Response};

use crate::questions::{each, hits};
use crate::sandbox::{Sandbox, has, lacks, put};

const ON: [&str; 3] = ["recall", "--meaning", "on"];
const QUESTION: &str = "why were shoppers charged a cent too much";
const ANSWER: &str = "Buyers paid a penny extra on their invoices, since each line was rounded up.";

/// Like Hugging Face, it redirects to where a file is.
struct Hub(Arc<tiny_http::Server>);

impl Hub {
    fn new(s: &mut Sandbox, file: impl Fn(&str) -> Option<Vec<u8>> + Send + 'static) -> Self {
        let server = Arc::new(tiny_http::Server::http("127.0.0.1:0").unwrap());
        s.vars.retain(|(name, _)| *name != "HF_ENDPOINT");
        s.vars.push(("HF_ENDPOINT", format!("http://{}/", server.server_addr())));
        let hub = Self(Arc::clone(&server));
        std::thread::spawn(move || {
            for call in server.incoming_requests() {
                let name = call.url().rsplit('/').next().unwrap().to_owned();
                let response = match file(&name) {
                    _ if call.url().starts_with("/Xenova/all-MiniLM-L6-v2/resolve/") => {
                        let place = Header::from_bytes("Location", format!("/files/{name}"));
                        Response::from_data([]).with_status_code(302).with_header(place.unwrap())
                    }
                    Some(content) => Response::from_data(content),
                    None => Response::from_data([]).with_status_code(404),
                };
                call.respond(response).ok();
            }
        });
        hub
    }
}

impl Drop for Hub {
    fn drop(&mut self) {
        self.0.unblock();
    }
}

fn real_model() -> Option<PathBuf> {
    let folder = std::env::var_os("DEROT_TEST_MODEL").map(PathBuf::from);
    if folder.is_none() {
        // Written directly, since the test harness hides what `eprintln!` prints.
        writeln!(std::io::stderr(), "skipped: DEROT_TEST_MODEL names no folder with the model")
            .ok();
    }
    folder
}

fn kept(s: &Sandbox) -> PathBuf {
    s.home.join(".cache/derot/models/all-MiniLM-L6-v2")
}

/// How many messages have vectors.
fn embedded(s: &Sandbox) -> i64 {
    let mut files = fs::read_dir(s.home.join(".cache/derot/recall-4")).unwrap();
    let db = rusqlite::Connection::open(files.next().unwrap().unwrap().path()).unwrap();
    db.query_row("SELECT count(*) FROM vectors WHERE length(data)", [], |row| row.get(0)).unwrap()
}

#[test]
fn a_download_that_fails_or_has_another_hash_turns_nothing_on() {
    let mut s = Sandbox::with_git();
    let _hub = Hub::new(&mut s, |_| Some(b"another vocabulary".to_vec()));
    has(&s.run(&ON).refused(), &["what 127.0.0.1 sent", "vocab.txt", "SHA-256", "07eced37"]);
    let _hub = Hub::new(&mut s, |_| None);
    has(&s.run(&ON).refused(), &["cannot download vocab.txt", "404", "--from FOLDER"]);
    assert!(!kept(&s).exists());
}

#[test]
fn a_folder_must_hold_the_right_files() {
    let s = Sandbox::with_git();
    let from = [&ON[..], &["--from", "model"]].concat();
    has(&s.run(&from).refused(), &["model has no vocab.txt"]);
    s.write("model/vocab.txt", "[CLS]\n");
    has(&s.run(&from).refused(), &["model/vocab.txt is not", "SHA-256"]);
    has(&s.run(&["recall", "--meaning", "off", "--from", "model"]).refused(), &["--meaning on"]);
    assert!(!kept(&s).exists());
}

#[test]
fn with_a_damaged_model_the_words_still_do() {
    let s = Sandbox::with_git();
    s.save(s.session("aaaa1111").reply(ANSWER));
    has(&s.run(&["recall", QUESTION]).err, &["derot recall --meaning on"]);
    for name in ["vocab.txt", "model_quantized.onnx"] {
        put(&kept(&s).join(name), "cut short");
    }
    let run = s.run(&["recall", "why is an invoice rounded"]);
    has(&run.err, &["by words alone", "damaged"]);
    has(&run.ok(), &["penny"]);
    assert_eq!(s.run(&["recall", "--meaning", "off", "--json"]).json()["meaning"], false);
    lacks(&s.run(&["recall", "why is an invoice rounded"]).err, &["damaged"]);
}

#[test]
fn the_real_model_finds_a_message_that_shares_no_word_with_the_question() {
    let Some(model) = real_model() else { return };
    let mut s = Sandbox::with_git();
    let _hub = Hub::new(&mut s, move |name| fs::read(model.join(name)).ok());
    s.save(s.session("aaaa1111").reply("The logo is blue now.").shell(
        "make",
        0,
        "it is all built",
    ));
    assert_eq!(s.run(&[&ON[..], &["--json"]].concat()).json()["meaning"], true);
    assert_eq!(embedded(&s), 1);

    // A query embeds what is new.
    s.save(s.session("bbbb2222").reply(ANSWER));
    let found = hits(&s, &[QUESTION]);
    assert_eq!((found.len(), &found[0]["text"]), (1, &ANSWER.into()));
    assert_eq!(found[0]["by_meaning"], true);

    // A log that is read again keeps its vectors, with no model at hand.
    s.run(&["recall", "--meaning", "off"]).ok();
    s.save(s.session("bbbb2222").reply(ANSWER).reply("That is fixed in the next release."));
    assert!(each(&s, &[QUESTION], "text").is_empty() && !kept(&s).exists());
    assert_eq!(embedded(&s), 2);
    s.run(&["recall", "--forget", "bbbb"]).ok();
    assert_eq!(embedded(&s), 1);
}
