// `derot report` in headless Chromium. With SHOTS set to a folder, it saves what it sees there.
import assert from "node:assert/strict"
import { readdirSync, readFileSync } from "node:fs"
import { createServer } from "node:http"
import { join } from "node:path"
import { json } from "node:stream/consumers"
import test from "node:test"
import { DEROT, load, scratch, until } from "./scratch.mjs"

const HOSTILE = `<img src=x onerror=alert(1)></title><script>document.title=1</script>${"w".repeat(60)}`
const VIEWS = {
  light: [1000, { colorScheme: "light", media: "screen" }],
  dark: [1000, { colorScheme: "dark", media: "screen" }],
  phone: [360, { colorScheme: "light", media: "screen" }],
  print: [700, { colorScheme: "dark", media: "print" }],
}

// This runs in the page.
function inspect() {
  const style = getComputedStyle(document.body)
  const [ink, paper] = [style.color, style.backgroundColor].map((colour) => Number(colour.match(/\d+/)[0]))
  const boxes = [...document.querySelectorAll("main *")].map((element) => element.getBoundingClientRect())
  return {
    isDark: ink > 128,
    isLegible: Math.abs(ink - paper) > 150,
    spills: document.documentElement.scrollWidth > innerWidth || boxes.some((box) => box.left < 0),
    foreign: document.querySelectorAll("script, img").length,
    strayMarks: [...document.querySelectorAll("a")].filter((mark) => !document.querySelector(mark.hash)).length,
  }
}

test("on a terminal the page goes to a file outside the project", (t) => {
  const { home, cwd, run, saveDemo } = scratch(t)
  saveDemo()
  const path = join(home, ".cache/derot/reports/history.html")
  assert.ok(run("script", "-qec", `'${DEROT}' report --all`, "/dev/null").includes(path))
  assert.match(readFileSync(path, "utf8"), /A history of 1 session/)
  assert.deepEqual(readdirSync(cwd), [])
})

test("each page fits, follows the colour scheme, fetches nothing and runs nothing", async (t) => {
  const { home, cwd, run, write, start, saveDemo } = scratch(t)
  saveDemo()
  write("hostile.jsonl", run(DEROT, "demo", "--log").replace(/Add discount codes|assert 17\.98|claude-opus-4-6/g, HOSTILE))
  const pages = { session: ["7f3a"], history: ["--all"], hostile: ["hostile.jsonl"], mixed: ["--all", home] }
  // A model that repeats short prompts, and so finds what has no rival.
  const model = createServer(async (request, response) => {
    const { messages } = await json(request)
    response.end(JSON.stringify({ choices: [{ message: { content: messages[0].content.slice(0, 3000) } }] }))
  }).listen(0, "127.0.0.1")
  t.after(() => model.close())
  const url = await until("model", () => `http://127.0.0.1:${model.address().port}`)
  const probe = start(DEROT, "probe", "--url", url, "--model", HOSTILE, "--lengths", "500,700,1k,2k", "--yes", "-o", "probe.html")
  await until("probe", () => probe.said.includes("wrote"))
  for (const [name, given] of Object.entries(pages)) run(DEROT, "report", ...given, "-o", `${name}.html`)
  const executablePath = run("sh", "-c", "command -v chromium").trim()
  // It can look up no name, and so reaches no host.
  const args = ["--host-resolver-rules=MAP * ~NOTFOUND"]
  const browser = await load("playwright-core").chromium.launch({ executablePath, args, env: { HOME: home } })
  const look = async (name, view, [width, media]) => {
    const page = await browser.newPage({ viewport: { width, height: 800 } })
    const file = `file://${join(cwd, name)}.html`
    const fetched = []
    page.on("request", (request) => fetched.push(request.url()))
    await page.emulateMedia(media)
    await page.goto(file)
    if (process.env.SHOTS) await page.screenshot({ path: join(process.env.SHOTS, `${name}-${view}.png`), fullPage: true })
    const expected = { isDark: view === "dark", isLegible: true, spills: false, foreign: 0, strayMarks: 0 }
    assert.deepEqual([name, view, await page.evaluate(inspect), fetched], [name, view, expected, [file]])
    assert.equal((await page.innerText("main")).includes("<img src=x"), ["hostile", "mixed", "probe"].includes(name))
  }
  try {
    const names = [...Object.keys(pages), "probe"]
    await Promise.all(names.flatMap((name) => Object.entries(VIEWS).map(([view, setup]) => look(name, view, setup))))
  } finally {
    await browser.close()
  }
})
