// `derot mcp` with both generations of the official TypeScript client.
// DEROT is the binary, and MODULES the node_modules folder that holds the SDKs; `.ci/run` sets both.
import assert from "node:assert/strict"
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs"
import { createRequire } from "node:module"
import { tmpdir } from "node:os"
import { join, resolve } from "node:path"
import test from "node:test"

const load = createRequire(resolve(process.env.MODULES, "index.js"))
const RULE = "Never edit anything under db/."
const SDKS = [
  ["@modelcontextprotocol/sdk/client/index.js", "@modelcontextprotocol/sdk/client/stdio.js"],
  ["@modelcontextprotocol/client", "@modelcontextprotocol/client/stdio"],
]

function scratch(t) {
  const home = realpathSync(mkdtempSync(join(tmpdir(), "derot-mcp-")))
  t.after(() => rmSync(home, { recursive: true }))
  const cwd = join(home, "shop")
  const logs = join(home, ".claude/projects", cwd.replace(/[^a-z0-9]/gi, "-"))
  for (const folder of [cwd, logs]) mkdirSync(folder, { recursive: true })
  writeFileSync(join(cwd, "cart.py"), "def total(prices):\n    return sum(prices)\n")
  const head = { sessionId: "aaaa1111", cwd, timestamp: "2026-06-01T10:00:00Z" }
  const reply = { id: "m1", role: "assistant", content: [{ type: "text", text: "Yes." }], usage: { input_tokens: 9000 } }
  const lines = [
    { ...head, type: "user", uuid: "1", parentUuid: null, message: { role: "user", content: `Round the total. ${RULE}` } },
    { ...head, type: "assistant", uuid: "2", parentUuid: "1", message: reply },
  ]
  writeFileSync(join(logs, "aaaa1111.jsonl"), lines.map((line) => `${JSON.stringify(line)}\n`).join(""))
  return { home, cwd }
}

for (const [main, stdio] of SDKS) {
  test(main, async (t) => {
    const { home, cwd } = scratch(t)
    // The SDK passes on some of its own variables, which `env -i` drops.
    const args = ["-i", `HOME=${home}`, "PATH=/usr/bin:/bin", resolve(process.env.DEROT), "mcp"]
    const transport = new (load(stdio).StdioClientTransport)({ command: "env", args, cwd })
    const client = new (load(main).Client)({ name: "test", version: "0" })
    await client.connect(transport)
    t.after(() => client.close())
    const call = async (name, given = {}) => {
      const result = await client.callTool({ name, arguments: given })
      assert.equal(result.isError, false, result.content[0].text)
      return result.content[0].text
    }

    const { tools } = await client.listTools()
    assert.deepEqual(tools.map((tool) => tool.name), ["health", "pin", "note", "recall", "pack", "handoff"])
    assert.match(await call("health"), /9k[^]*good time to stop/)
    assert.match(await call("pin", { text: RULE }), /Pinned/)
    await call("note", { kind: "decision", text: "Round half up" })
    assert.match(await call("recall", { query: "half up" }), /decision · STATE.md/)
    assert.match(await call("pack", { task: "total" }), /return sum\(prices\)/)
    await call("handoff")
    assert.match(readFileSync(join(cwd, ".derot/local/handoff.md"), "utf8"), /## Rules[^#]*Never edit/)

    const { resources } = await client.listResources()
    assert.deepEqual(resources.map((note) => note.name), ["STATE.md", ".derot/local/handoff.md"])
    const { contents } = await client.readResource({ uri: resources[0].uri })
    assert.match(contents[0].text, /Round half up/)
    await assert.rejects(client.readResource({ uri: "file:///etc/passwd" }), /no resource/)
  })
}
