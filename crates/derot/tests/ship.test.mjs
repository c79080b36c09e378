// What is shipped beside the binary, each with the real program that reads it.
import assert from "node:assert/strict"
import { cpSync, readdirSync, readFileSync } from "node:fs"
import { join } from "node:path"
import test from "node:test"
import { DEROT, load, scratch } from "./scratch.mjs"

const ROOT = join(import.meta.dirname, "../../..")

test("the schema takes each config in the manual, and rejects what derot does", (t) => {
  const { run, write } = scratch(t)
  const Ajv = load("ajv")
  const fits = new Ajv({ allowUnionTypes: true }).compile(JSON.parse(run(DEROT, "schema")))
  const verdicts = (config) => {
    write(".derot/config.toml", config)
    const said = run("sh", "-c", `"$0" mute --json 2>&1; "$0" playbook 2>&1; true`, DEROT)
    return [config, fits(load("smol-toml").parse(config)), !/^(error|warning):/m.test(said)]
  }
  const pages = readdirSync(join(ROOT, "docs")).filter((name) => name.endsWith(".md"))
  const good = pages.flatMap((name) => readFileSync(join(ROOT, "docs", name), "utf8").match(/(?<=```toml\n)[^]*?(?=```)/g) ?? [])
  assert.ok(good.length >= 4)
  for (const config of good) assert.deepEqual(verdicts(config), [config, true, true])
  const bad = [
    "version = 2", "profile = 'bold'", "chekcs = []", "hooks.shrink = 'yes'", "playbook.use = 'hope'", "run.max_time = 5",
    "thresholds.alert_at = 85", "models.opus.window = 'large'", "saved.max_size = '2 TB'", "run.max_attempts = 0", "[[guard]]\ndeny_read = 5",
  ]
  for (const config of bad) assert.deepEqual(verdicts(config), [config, false, false])
})

test("pre-commit stops a note that names a missing file", (t) => {
  const { home, run, write } = scratch(t)
  const git = (...args) => run("git", "-c", "user.name=dev", "-c", "user.email=dev@example.com", ...args)
  const hooks = join(home, "hooks")
  cpSync(join(ROOT, ".pre-commit-hooks.yaml"), join(hooks, ".pre-commit-hooks.yaml"))
  for (const args of [["init"], ["add", "."], ["commit", "-m", "Hooks"]]) git("-C", hooks, ...args)
  git("init")
  write("src/cart.py", "total = 0\n")
  const lint = (file) => {
    write("STATE.md", `# State\n\n## Current Status\n\n- The total is computed in \`src/${file}\`.\n`)
    git("add", ".")
    return run("sh", "-c", `PATH=$(dirname "$0"):$PATH pre-commit try-repo "$1"; true`, DEROT, hooks)
  }
  assert.match(lint("cart.py"), /derot lint\.+Passed/)
  assert.match(lint("basket.py"), /derot lint\.+Failed[^]*missing-file/)
})

test("the release workflow is valid, and its archive has pages that groff sets with no warning", (t) => {
  const { run } = scratch(t)
  run("actionlint", join(ROOT, ".github/workflows/release.yml"))
  run(join(ROOT, ".ci/package"), DEROT, "any", "dist")
  run("sh", "-c", "cd dist && shasum -c *.sha256 && tar -xzf *.tar.gz --strip-components 1")
  assert.match(run("dist/derot", "--version"), /^derot \d/)
  assert.equal(run("sh", "-c", `for page in dist/man/*; do groff -man -Tutf8 -ww -z "$page" 2>&1; done`), "")
  assert.match(run("groff", "-man", "-Tutf8", "-P-cbou", "dist/man/derot-probe.1"), /--lengths/)
})
