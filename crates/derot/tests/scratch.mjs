// A scratch home and project for the tests that need other programs.
// DEROT is the binary, and MODULES a node_modules folder; `.ci/run` sets both, and the PATH.
import { execFileSync, spawn } from "node:child_process"
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs"
import { createRequire } from "node:module"
import { tmpdir } from "node:os"
import { dirname, join, resolve } from "node:path"

export const DEROT = resolve(process.env.DEROT)
export const load = createRequire(resolve(process.env.MODULES, "index.js"))

export function scratch(t) {
  const home = realpathSync(mkdtempSync(join(tmpdir(), "derot-")))
  const cwd = join(home, "shop")
  const options = { cwd, env: { HOME: home, PATH: process.env.PATH } }
  const endings = []
  mkdirSync(cwd)
  t.after(async () => {
    await Promise.all(endings.map((end) => end()))
    rmSync(home, { recursive: true })
  })
  const run = (program, ...args) => execFileSync(program, args, { ...options, encoding: "utf8", stdio: "pipe" })
  const write = (path, text) => {
    mkdirSync(dirname(resolve(cwd, path)), { recursive: true })
    writeFileSync(resolve(cwd, path), text)
  }
  // It runs until the test ends, and `said` is its standard error so far.
  const start = (program, ...args) => {
    const child = spawn(program, args, { ...options, stdio: ["ignore", "ignore", "pipe"] })
    const closed = new Promise((done) => child.on("close", done))
    const job = { said: "" }
    child.stderr.on("data", (text) => (job.said += text))
    endings.push(() => (child.kill(), closed))
    return job
  }
  const saveDemo = () => write(join(home, ".claude/projects/shop/7f3a9c2e.jsonl"), run(DEROT, "demo", "--log"))
  return { home, cwd, run, write, start, saveDemo, endings }
}

// What `look` gives once it is truthy.
export async function until(what, look, tries = 600) {
  const found = await Promise.resolve().then(look).catch(() => undefined)
  if (found) return found
  if (tries === 0) throw new Error(`no ${what}`)
  await new Promise((done) => setTimeout(done, 100))
  return until(what, look, tries - 1)
}
