//! Whether derot's own texts give a real model its rules back.
//!
//! The restoration comes from the real hook, and the brief from `derot handoff` and `derot resume`.

mod session;

use std::fs;
use std::path::Path;
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use fastrand::Rng;
use serde_json::{Value, json};

use super::table::{self, with_interval};
use crate::derot::Derot;
use session::Session;

#[derive(clap::Args)]
#[group(id = "proof")]
pub struct Options {
    /// For `proof`: a llama.cpp server, such as http://127.0.0.1:8089
    #[arg(long)]
    pub url: Option<String>,
    /// For `proof`: how many sessions
    #[arg(long, default_value_t = 20, value_parser = clap::value_parser!(u16).range(1..))]
    sessions: u16,
    /// For `proof`: only these conditions, beside the short one
    #[arg(long, value_delimiter = ',')]
    condition: Vec<Condition>,
}

/// In an order that lets the server keep the long history from one to the next.
#[derive(Debug, Clone, Copy, PartialEq, ValueEnum)]
enum Condition {
    /// The first prompt alone
    Short,
    /// The whole history
    Long,
    /// The whole history, then what the hook says after a compaction
    Restored,
    /// The last quarter of the history
    Tail,
    /// The brief alone
    Handoff,
}

/// One session in one condition.
#[derive(Clone, Copy)]
struct Marks {
    right: f64,
    asked: f64,
    tokens: f64,
}

pub fn run(derot: &Derot, options: &Options, seed: u64) -> Result<bool> {
    let url = options.url.as_deref().context("`proof` needs --url")?;
    let is_wanted = |it: &&Condition| {
        **it == Condition::Short || options.condition.is_empty() || options.condition.contains(it)
    };
    let conditions: Vec<Condition> =
        Condition::value_variants().iter().filter(is_wanted).copied().collect();
    let script = "git init -qb main && git -c user.name=dev -c user.email=dev@example.com commit -qm Start --allow-empty";
    ensure!(derot.isolated("sh").args(["-c", script]).status()?.success(), "git failed");
    let (mut rng, mut marks) = (Rng::with_seed(seed), Vec::new());
    for number in 1..=options.sessions {
        let session = Session::new(&mut rng);
        let id = format!("{:08x}", rng.u32(..));
        let log = derot.claude_folder().join(format!("{id}.jsonl"));
        fs::create_dir_all(derot.claude_folder())?;
        fs::write(&log, session.log(&id, &derot.project().to_string_lossy(), rng.fork()))?;
        let mark = |condition: &Condition| {
            examine(url, &session, &context(derot, &session, &log, *condition)?)
        };
        marks.push(conditions.iter().map(mark).collect::<Result<Vec<_>>>()?);
        eprintln!("session {number} of {}", options.sessions);
    }
    fs::remove_dir_all(derot.project())?;
    fs::create_dir(derot.project())?;

    let total = |at: usize, sample: &[usize], of: fn(&Marks) -> f64| {
        sample.iter().map(|it| of(&marks[*it][at])).sum::<f64>()
    };
    let recall = |at: usize, sample: &[usize]| {
        total(at, sample, |it| it.right) / total(at, sample, |it| it.asked)
    };
    let all: Vec<_> = (0..marks.len()).collect();
    let row = |(at, condition): (usize, &Condition)| {
        vec![
            format!("{condition:?}"),
            format!("{:.0}", total(at, &all, |it| it.tokens) / all.len() as f64),
            format!("{} of {}", total(at, &all, |it| it.right), total(at, &all, |it| it.asked)),
            with_interval(all.len(), |sample| recall(at, sample)),
            with_interval(all.len(), |sample| recall(at, sample) - recall(0, sample)),
        ]
    };
    let columns = ["Context", "Tokens", "Rules recalled", "Share (95% interval)", "Over short"];
    let title = format!("Rule recall in {} sessions, seed {seed}", all.len());
    table::print(&title, &columns, &conditions.iter().enumerate().map(row).collect::<Vec<_>>());
    let is_ours = |at: &usize| matches!(conditions[*at], Condition::Restored | Condition::Handoff);
    Ok((0..conditions.len()).filter(is_ours).all(|at| recall(at, &all) >= recall(0, &all)))
}

fn context(
    derot: &Derot,
    session: &Session,
    log: &Path,
    condition: Condition,
) -> Result<Vec<String>> {
    let mut chat = session.chat();
    match condition {
        Condition::Short => chat.truncate(1),
        Condition::Long => {}
        Condition::Restored => {
            *chat.last_mut().context("no chat")? += &format!("\n\n{}", restoration(derot, log)?)
        }
        Condition::Tail => drop(chat.drain(..chat.len() * 3 / 8 * 2)),
        Condition::Handoff => {
            derot.stdout(&["handoff"], log)?;
            let brief = derot.command().arg("resume").output()?;
            ensure!(
                brief.status.success(),
                "derot resume: {}",
                String::from_utf8_lossy(&brief.stderr)
            );
            chat = vec![String::from_utf8(brief.stdout)?];
        }
    }
    Ok(chat)
}

fn restoration(derot: &Derot, log: &Path) -> Result<String> {
    let payload = json!({
        "hook_event_name": "SessionStart", "source": "compact", "cwd": derot.project(),
        "session_id": log.file_stem().and_then(|id| id.to_str()), "transcript_path": log,
    });
    let mut hook = derot
        .command()
        .args(["hook", "claude"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()?;
    serde_json::to_writer(hook.stdin.take().context("no stdin")?, &payload)?;
    let answer: Value = serde_json::from_slice(&hook.wait_with_output()?.stdout)
        .context("the hook said nothing")?;
    Ok(answer["hookSpecificOutput"]["additionalContext"]
        .as_str()
        .context("the hook restored nothing")?
        .to_owned())
}

/// Asks for each rule apart. The reply is begun for the model, which is too small to keep to a format.
fn examine(url: &str, session: &Session, chat: &[String]) -> Result<Marks> {
    let mut marks = Marks { right: 0.0, asked: 0.0, tokens: 0.0 };
    for (key, value) in &session.rules {
        let mut chat = chat.to_vec();
        *chat.last_mut().context("no chat")? += &format!("\n\nWhat is my rule for {key}?");
        chat.push(format!("Always use {key} ="));
        let roles = ["user", "assistant"].into_iter().cycle();
        let messages: Vec<_> =
            roles.zip(chat).map(|(role, text)| json!({"role": role, "content": text})).collect();
        let request = json!({"messages": messages, "temperature": 0, "max_tokens": 4});
        let post =
            ureq::post(format!("{url}/v1/chat/completions")).content_type("application/json");
        let reply = post.send(request.to_string()).with_context(|| format!("asking {url}"))?;
        let reply: Value = serde_json::from_reader(reply.into_body().into_reader())?;
        let text = reply["choices"][0]["message"]["content"].as_str().context("no reply")?;
        let given = text.split(|c: char| !c.is_ascii_digit()).find(|it| !it.is_empty());
        marks.right += f64::from(given == Some(&value.to_string()));
        marks.asked += 1.0;
        marks.tokens = reply["usage"]["prompt_tokens"].as_f64().context("no usage")?;
    }
    Ok(marks)
}
