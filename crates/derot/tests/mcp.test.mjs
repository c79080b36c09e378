// `derot mcp` with both generations of the official TypeScript client.
import assert from "node:assert/strict"
import { readFileSync } from "node:fs"
import { join } from "node:path"
import test from "node:test"
import { DEROT, load, scratch } from "./scratch.mjs"

const RULE = "Never edit anything under db/."
const SDKS = [
  ["@modelcontextprotocol/sdk/client/index.js", "@modelcontextprotocol/sdk/client/stdio.js"],
  ["@modelcontextprotocol/client", "@modelcontextprotocol/client/stdio"],
]

function withSession(t) {
  const { home, cwd, write } = scratch(t)
  const logs = join(home, ".claude/projects", cwd.replace(/[^a-z0-9]/gi, "-"))
  write("cart.py", "def total(prices):\n    return sum(prices)\n")
  const head = { sessionId: "aaaa1111", cwd, timestamp: "2026-06-01T10:00:00Z" }
  const reply = { id: "m1", role: "assistant", content: [{ type: "text", text: "Yes." }], usage: { input_tokens: 9000 } }
  const lines = [
    { ...head, type: "user", uuid: "1", parentUuid: null, message: { role: "user", content: `Round the total. ${RULE}` } },
    { ...head, type: "assistant", uuid: "2", parentUuid: "1", message: reply },
  ]
  write(join(logs, "aaaa1111.jsonl"), lines.map((line) => `${JSON.stringify(line)}\n`).join(""))
  return { home, cwd }
}

for (const [main, stdio] of SDKS) {
  test(main, async (t) => {
    const { home, cwd } = withSession(t)
    // The SDK passes on some of its own variables, which `env -i` drops.
    const args = ["-i", `HOME=${home}`, "PATH=/usr/bin:/bin", DEROT, "mcp"]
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
    assert.match(await call("health"), /good time to stop[^]*9k/)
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
