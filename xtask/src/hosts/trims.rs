//! What hooks keep out of a real client's context.

use anyhow::{Context, Result, ensure};

use super::mock::Step;
use super::scenarios::shell;
use super::stage::Stage;

const ERROR: &str = "no member named amuont";

/// A build prints 200 kB with one error in the middle, and exits 0; then again, and exits 1. It
/// waits before it exits, or OpenCode may drop the end of its output.
pub fn shrunk(stage: &Stage) -> Result<()> {
    let lines = |from: u32| {
        format!("seq {from} {} | sed 's/.*/Compiling object number & of the shop/'", from + 2_500)
    };
    stage.write(
        "shop/build.sh",
        format!(
            "{}\necho 'cart.c:41: error: {ERROR}'\n{}\nsleep 1\nexit $1\n",
            lines(1),
            lines(3_000)
        ),
    )?;
    stage.run("derot", &["init", "--agent", stage.client.name(), "--shrink", "--yes"])?;
    stage.client.approve_hooks(stage)?;
    let steps = vec![
        shell("sh build.sh 0"),
        shell("sh build.sh 1"),
        shell("cat build.sh"),
        Step::say("It is broken."),
    ];
    stage.headless("Build the shop.", steps)?;
    let requests = stage.mock.requests();
    let (first, last) =
        (requests.get(1).context("no request")?, requests.last().context("no request")?);
    let is_told =
        |text: &&&str| text.contains(ERROR) || text.contains("derot shrink -- sh build.sh");
    ensure!(
        last.ours().iter().filter(is_told).count() >= 2,
        "an error is not told of: {:?}",
        last.ours()
    );
    ensure!(last.has("exit $1"), "the file read did not arrive whole");
    if stage.client.replaces_output() {
        ensure!(first.has(ERROR) && !first.has("number 20 of"), "the log was not replaced");
        let said = first.ours().concat();
        let id =
            said.split("derot show ").nth(1).and_then(|rest| rest.get(..12)).context("no id")?;
        ensure!(
            stage.run("derot", &["show", id])?.lines().count() >= 5_003,
            "the log was not saved whole"
        );
    }
    Ok(())
}

/// Past the working budget, the oldest results are stubs in the request and whole in the log.
pub fn pruned(stage: &Stage) -> Result<()> {
    stage.write(
        "shop/.derot/config.toml",
        "[hooks]\nprune = true\n[thresholds]\nworking_budget = \"10k\"\n",
    )?;
    stage.install()?;
    let mut steps: Vec<_> = (1..=8).map(|n| shell(&format!("seq {n}00000 {n}00800"))).collect();
    steps.push(Step::say("I have counted."));
    stage.headless("Count.", steps)?;
    let requests = stage.mock.requests();
    let last = requests.last().context("no request")?;
    ensure!(
        requests[2].has("100400") && !last.has("100400") && last.has("800400"),
        "the wrong results were pruned"
    );
    let said = last.ours().concat();
    let id = said.split("derot show ").nth(1).and_then(|rest| rest.get(..12)).context("no id")?;
    ensure!(stage.run("derot", &["show", id])?.contains("100400"), "the result does not come back");
    Ok(())
}
