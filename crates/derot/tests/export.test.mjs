// `derot export` with the real Prometheus, promtool, DuckDB, and the OpenTelemetry Collector's receiver in otel-tui.
import assert from "node:assert/strict"
import { readFileSync } from "node:fs"
import { createServer } from "node:net"
import { join } from "node:path"
import test from "node:test"
import { DEROT, scratch, until } from "./scratch.mjs"

function freePort() {
  return new Promise((done) => {
    const server = createServer().listen(0, "127.0.0.1", () => {
      const { port } = server.address()
      server.close(() => done(port))
    })
  })
}

test("Prometheus scrapes it, sees a new session, and takes each query of the dashboard", async (t) => {
  const { run, write, start, saveDemo } = scratch(t)
  const derot = start(DEROT, "export", "--listen", "0")
  const [target] = await until("address", () => derot.said.match(/127\.0\.0\.1:\d+/))
  const job = { job_name: "derot", scrape_interval: "1s", static_configs: [{ targets: [target] }] }
  write("prometheus.yml", JSON.stringify({ scrape_configs: [job], rule_files: ["alerts.yml"] }))
  run(DEROT, "export", "--format", "alerts", "-o", "alerts.yml")
  const address = `127.0.0.1:${await freePort()}`
  start("prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=data", `--web.listen-address=${address}`)
  const ask = async (query) => (await fetch(`http://${address}/api/v1/query?${new URLSearchParams({ query })}`)).json()
  const first = (query) => until(query, async () => (await ask(query)).data.result[0])

  await first("derot_build_info")
  saveDemo()
  const { metric, value } = await first("derot_context_tokens")
  assert.equal(Number(value[1]), JSON.parse(run(DEROT, "demo", "--json")).context.tokens)
  assert.equal(metric.project, "shop")

  const { panels } = JSON.parse(run(DEROT, "export", "--format", "dashboard"))
  const queries = panels.flatMap((panel) => panel.targets).map(({ expr }) => expr.replace(/\$(agent|project)/g, ".*"))
  const answers = await Promise.all(queries.map(ask))
  // The demo's errors do not rise.
  const empty = queries.filter((_, at) => answers[at].data.result.length === 0)
  assert.deepEqual(empty.map((query) => query.match(/derot_\w+/)[0]), ["derot_error_rise_ratio"])
})

const afterCompaction = (failed) => ({
  derot_logged_calls: 1000,
  derot_logged_failed_calls: 50,
  derot_logged_calls_after_compaction: 80,
  derot_logged_failed_calls_after_compaction: failed,
})

test("promtool passes the metrics, and each alert fires at its threshold and not under it", (t) => {
  const { run, write, saveDemo } = scratch(t)
  saveDemo()
  run("sh", "-c", `"$0" export | promtool check metrics`, DEROT)
  run(DEROT, "export", "--format", "alerts", "-o", "alerts.yml")
  const cases = [
    [{ derot_context_budget_ratio: 0.99, derot_context_window_ratio: 0.79, derot_active_seconds: 2699 }],
    [{ derot_error_rise_ratio: 1.9, 'derot_live_sessions{verdict="watch"}': 1, ...afterCompaction(7) }],
    [{ derot_context_budget_ratio: 1 }, "DerotPastWorkingBudget"],
    [{ derot_context_window_ratio: 0.8 }, "DerotContextNearCompaction"],
    [{ derot_context_window_ratio: 0.9 }, "DerotContextHigh"],
    [{ derot_context_window_ratio: 0.95 }, "DerotContextCritical"],
    [{ derot_active_seconds: 2700 }, "DerotLongSession"],
    [{ derot_error_rise_ratio: 2 }, "DerotErrorsRising"],
    [{ derot_error_rise_ratio: 3 }, "DerotErrorsRisingFast"],
    [{ 'derot_active_findings{signal="token-spike",kind="limit"}': 1 }, "DerotTokenSpike"],
    [afterCompaction(8), "DerotErrorsAfterCompaction"],
    [{ 'derot_active_findings{signal="error-streak",kind="fault"}': 1 }, "DerotFault"],
    [{ 'derot_live_sessions{verdict="hand-off"}': 1 }, "DerotHandOff"],
  ]
  const shipped = run(DEROT, "export", "--format", "alerts").match(/(?<=alert: )\w+/g)
  assert.deepEqual(shipped, cases.flatMap(([, ...names]) => names))
  const tests = cases.map(([values, ...names]) => ({
    interval: "1m",
    input_series: Object.entries(values).map(([series, value]) => ({ series, values: `${value}+0x5` })),
    promql_expr_test: [{
      expr: 'count by (alertname) (ALERTS{alertstate="firing"})',
      eval_time: "3m",
      exp_samples: names.map((name) => ({ labels: `{alertname="${name}"}`, value: 1 })),
    }],
  }))
  write("test.yml", JSON.stringify({ rule_files: ["alerts.yml"], tests }))
  assert.match(run("promtool", "test", "rules", "test.yml"), /SUCCESS/)
})

test("an OTLP receiver takes the metrics", async (t) => {
  const { home, run, saveDemo, endings } = scratch(t)
  saveDemo()
  const tmux = (...args) => run("tmux", "-u", "-f", "/dev/null", "-S", join(home, "tmux"), ...args)
  const port = await freePort()
  const receiver = `otel-tui --host 127.0.0.1 --http ${port} --grpc 0 --disable-internal-metrics`
  tmux("new-session", "-d", "-x", "240", "-y", "70", receiver)
  endings.push(() => tmux("kill-server"))
  await until("receiver", () => run(DEROT, "export", "--otlp", `http://127.0.0.1:${port}`) === "")
  await until("screen", () => tmux("capture-pane", "-p").includes("Traces"))
  tmux("send-keys", "Tab")
  const screen = await until("metric", () => tmux("capture-pane", "-p").match(/.*derot_active_findings.*/))
  assert.match(screen[0], /derot\s+derot_active_findings\s+Gauge\s+3/)
})

test("DuckDB runs the manual's query on the rows", (t) => {
  const { run, saveDemo } = scratch(t)
  saveDemo()
  run(DEROT, "export", "--format", "ndjson", "-o", "requests.ndjson")
  const [, query] = readFileSync(new URL("../../../docs/export.md", import.meta.url), "utf8").match(/```sql\n([^`]+)/)
  const rows = JSON.parse(run("duckdb", "-json", "-c", query))
  const sum = (column) => rows.reduce((all, row) => all + Number(row[column]), 0)
  assert.deepEqual(rows.map((row) => row.from_tokens), [0, 50_000, 100_000])
  assert.deepEqual([sum("calls"), sum("faults")], [JSON.parse(run(DEROT, "demo", "--json")).counts.tool_calls, 2])
  assert.equal(sum("pushback"), JSON.parse(run(DEROT, "demo", "--json")).pushback.length)
})
