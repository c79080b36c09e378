// The OpenCode plugin against stand-ins for derot and the client. `cargo xtask hosts` has the real ones.
import assert from "node:assert/strict"
import fs from "node:fs"
import os from "node:os"
import path from "node:path"
import { after, test } from "node:test"

const source = fs.readFileSync(new URL("../src/opencode/plugin.js", import.meta.url), "utf8")
const scratch = fs.mkdtempSync(path.join(os.tmpdir(), "derot-plugin-"))
after(() => fs.rmSync(scratch, { recursive: true }))

const call = { tool: "bash", sessionID: "child", callID: "c1", args: { command: "ls" } }
const model = { providerID: "p", modelID: "m" }

const get = async ({ path: { id } }) => ({ data: { id, parentID: id === "child" ? "root" : undefined } })

/** An OpenCode in which `child` is a subagent of `root`. */
function host() {
  const directory = fs.mkdtempSync(path.join(scratch, "host-"))
  const sent = { prompt: [], abort: [], showToast: [] }
  const record = (name) => async (options) => sent[name].push(options)
  const session = { get, prompt: record("prompt"), abort: record("abort") }
  const client = { session, tui: { showToast: record("showToast") } }
  const log = path.join(directory, "payloads")
  return {
    sent,
    heard: () => fs.readFileSync(log, "utf8").trim().split("\n").map((line) => JSON.parse(line)),
    /** Loads a copy whose derot is this shell script, or is missing. */
    async load(script) {
      const binary = path.join(fs.mkdtempSync(path.join(directory, "bin-")), "derot")
      if (script) fs.writeFileSync(binary, `#!/bin/sh\n(cat; echo) >> payloads\n${script}\n`, { mode: 0o755 })
      const text = source.replace('const DEROT = "derot"', `const DEROT = ${JSON.stringify(binary)}`)
      const { Derot } = await import(`data:text/javascript,${encodeURIComponent(text)}`)
      return Derot({ client, directory })
    },
  }
}

async function prompt(hooks, sessionID) {
  const parts = [{ id: "p1", sessionID, messageID: "m1", type: "text", text: "Go." }]
  await hooks["chat.message"]({}, { message: { id: "m1", sessionID, agent: "plan", model }, parts })
  return parts
}

const broken = {
  "is missing": undefined,
  "prints no JSON": "echo '{refusal'",
  "prints null": "echo null",
  "prints other types": `echo '{"refusal": 1, "context": []}'`,
  "crashes": `echo '{"refusal": "no"}'; exit 101`,
}
for (const [fault, script] of Object.entries(broken)) {
  test(`all passes when derot ${fault}`, async () => {
    const hooks = await host().load(script)
    assert.equal((await prompt(hooks, "root")).length, 1)
    await assert.doesNotReject(hooks["tool.execute.before"](call, call))
  })
}

test("a call passes when derot hangs", async () => {
  const hooks = await host().load("exec sleep 600")
  await assert.doesNotReject(hooks["tool.execute.before"](call, call))
})

test("two copies ask once, through a binary that exists", async () => {
  const opencode = host()
  const first = await opencode.load(`echo '{"refusal": "[derot] no"}'`)
  assert.deepEqual(await opencode.load(undefined), {})
  await assert.rejects(first["tool.execute.before"](call, call), { message: "[derot] no" })
  assert.deepEqual(opencode.heard().map((it) => [it.session_id, it.agent_id]), [["root", "child"]])
})

test("an old session resumes once, and context is synthetic", async () => {
  const opencode = host()
  const hooks = await opencode.load(`echo '{"context": "c"}'`)
  await prompt(hooks, "root")
  const [, added] = await prompt(hooks, "root")
  assert.deepEqual([added.text, added.synthetic], ["c", true])
  const events = opencode.heard().map((it) => it.source ?? it.hook_event_name)
  assert.deepEqual(events, ["resume", "UserPromptSubmit", "UserPromptSubmit"])
})

test("an answer after a tool keeps the agent and the model, and can pause", async () => {
  const opencode = host()
  const hooks = await opencode.load(`echo '{"context": "c", "pause": "full"}'`)
  await prompt(hooks, "child")
  await hooks["tool.execute.after"](call, { content: [{ text: "from MCP" }] })
  const { prompt: [{ body }], abort, showToast } = opencode.sent
  assert.deepEqual([body.agent, body.model, body.noReply], ["plan", model, true])
  assert.deepEqual(abort, [{ path: { id: "root" } }])
  assert.equal(showToast.at(-1).body.message, "full")
  assert.equal(opencode.heard().at(-1).tool_response.output, "from MCP")
})
