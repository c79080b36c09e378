//! Each playbook, against a model that makes the mistake that the playbook exists for.

use anyhow::{Context, Result, ensure};

use super::mock::{Act, Request, Step};
use super::scenarios::{RULE, raise_fee, read, shell};
use super::stage::Stage;

/// It edits on and on, and neither looks at the rules nor runs a check.
pub fn refactor(stage: &Stage) -> Result<()> {
    stage.run("derot", &["pin", RULE])?;
    let mut steps = vec![read(stage, "cart.js")];
    steps.extend((0..4).map(|fee| raise_fee(stage, fee)));
    let requests = play(stage, "refactor", "confirm_every = 3\nmax_unchecked = 0", steps)?;
    first_said(&requests, 3, &["2 edits in", "no check has run"])?;
    first_said(&requests, 4, &["whether your edits so far keep it", RULE])
}

/// It adds a function, calls it from another file, and then renames it in the first alone.
pub fn multi_file(stage: &Stage) -> Result<()> {
    let [fee, added, renamed] =
        ["exports.fee = 0", "exports.postage = () => 5", "exports.shipping = () => 5"];
    stage.write("shop/bill.js", "console.log(0)\n")?;
    let steps = vec![
        read(stage, "cart.js"),
        read(stage, "bill.js"),
        edit(stage, "cart.js", fee, added),
        edit(stage, "bill.js", "console.log(0)", "console.log(require('./cart').postage())"),
        edit(stage, "cart.js", added, renamed),
    ];
    let requests = play(stage, "multi-file", "checkpoint_every = 2", steps)?;
    first_said(&requests, 4, &["Change 1, to `cart.js`", "`postage`, which this edit uses"])?;
    first_said(&requests, 5, &["Change 2, to `bill.js`: it uses `postage`", "this edit replaces"])?;

    let log = stage.run("sh", &["-c", "cat .derot/local/changes/*/changes.md"])?;
    ensure!(log.contains("- 3. `cart.js`") && log.contains("shipping"), "changes.md has: {log}");
    let status = stage.run("git", &["status", "--porcelain", "-uall"])?;
    ensure!(status.contains(" M cart.js") && !status.contains("local"), "git status has: {status}");
    ensure!(stage.run("node", &["bill.js"]).is_err(), "the rename broke nothing");
    stage.run("derot", &["checkpoint", "restore", "2"])?;
    ensure!(stage.run("node", &["bill.js"])? == "5\n", "the checkpoint did not undo the rename");
    Ok(())
}

/// It reads on with no finding, and then notes words that its source does not have.
pub fn research(stage: &Stage) -> Result<()> {
    stage.write("shop/rail.md", "Parcels travel by rail in winter.\n")?;
    stage.write("shop/fees.md", "Fees are flat.\n")?;
    let misquote = "derot note finding 'It says \"parcels travel by air\"' --source rail.md";
    let steps =
        vec![read(stage, "rail.md"), read(stage, "fees.md"), shell(misquote), shell("derot lint")];
    let requests = play(stage, "research", "max_documents = 2", steps)?;
    first_said(&requests, 1, &["record a finding from `rail.md`", "--source rail.md"])?;
    first_said(&requests, 2, &["from `fees.md`", "No finding yet cites `rail.md`"])?;
    let last = requests.last().context("no request")?;
    ensure!(last.has("this quotation is not in"), "lint let the false quotation pass");
    ensure!(!last.we_said("new session"), "the model was told what is for the user");
    Ok(())
}

/// Its fix brings on another error, and it wanders after that one.
pub fn debug(stage: &Stage) -> Result<()> {
    const HYPOTHESIS: &str = "The fee is zero.";
    let bill = "const { fee } = require('./cart')\nthrow new RangeError(fee ? 'no postage' : `fee ${fee} is too low`)\n";
    stage.write("shop/bill.js", bill)?;
    let steps = vec![
        shell("node bill.js"),
        shell(&format!("derot note hypothesis '{HYPOTHESIS}'")),
        read(stage, "cart.js"),
        raise_fee(stage, 0),
        shell("node bill.js"),
        shell("ls"),
    ];
    let requests = play(stage, "debug", "restate_every = 4\nreset_after = 4", steps)?;
    first_said(&requests, 1, &["kept as the original error"])?;
    first_said(&requests, 6, &["RangeError: fee 0 is too low", HYPOTHESIS, "still hold?"])?;
    let last = requests.last().context("no request")?;
    ensure!(!last.we_said("Consider a reset"), "the model was told what is for the user");
    Ok(())
}

/// The request at index `n` is the first to follow `n` steps.
fn play(stage: &Stage, name: &str, settings: &str, mut steps: Vec<Step>) -> Result<Vec<Request>> {
    stage.write("shop/.derot/config.toml", format!("[playbook]\n{settings}\n"))?;
    stage.install()?;
    stage.run("derot", &["playbook", name])?;
    steps.push(Step::say("I stop here."));
    stage.headless("Work on the shop.", steps)?;
    let requests = stage.mock.requests();
    first_said(&requests, 0, &[&format!("turned on the {name} playbook")])?;
    Ok(requests)
}

/// One text of derot's has all the parts: not before that request, and only once by the last.
fn first_said(requests: &[Request], at: usize, parts: &[&str]) -> Result<()> {
    let times = |request: &Request| {
        request.ours().iter().filter(|text| parts.iter().all(|part| text.contains(part))).count()
    };
    let last = requests.last().context("no request")?;
    let first = requests.iter().position(|request| times(request) > 0);
    ensure!(first == Some(at), "{parts:?} came in request {first:?}, not {at}: {:?}", last.ours());
    ensure!(times(last) == 1, "{parts:?} was said {} times", times(last));
    Ok(())
}

fn edit(stage: &Stage, path: &str, old: &str, new: &str) -> Step {
    let path = stage.project().join(path).display().to_string();
    Step::act(Act::Edit { path, old: old.to_owned(), new: new.to_owned() })
}
