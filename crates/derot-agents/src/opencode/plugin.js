// derot-plugin 1. Written by `derot init`, removed by `derot uninstall`; edits are lost.
// It passes OpenCode's events to `derot hook opencode` and applies the answers. It decides nothing,
// and when derot is missing, slow or broken, OpenCode works as it does without it.
import { spawnSync } from "node:child_process"

const DEROT = "derot"
const TIMEOUT_MS = 10_000

/**
 * @typedef {{ context?: string, user?: string, refusal?: string, pause?: string, output?: string,
 *   requests?: string }} Answer
 * @typedef {{ providerID: string, modelID: string, variant?: string }} Model
 * @typedef {{ id: string, sessionID: string, role: string, agent?: string, model?: Model,
 *   variant?: string, system?: string, format?: unknown, summary?: unknown, finish?: string,
 *   error?: unknown }} Message
 * @typedef {{ id: string, sessionID: string, messageID: string, type: string, text?: string,
 *   synthetic?: boolean, ignored?: boolean, tool?: string, callID?: string,
 *   state?: { input?: unknown, output?: string, time?: { compacted?: number } } }} Part
 * @typedef {{ tool: string, sessionID: string, callID: string, args?: unknown }} Call
 * @typedef {(options: object) => Promise<{ data?: any }>} Endpoint
 * @typedef {{ session: Record<"get" | "prompt" | "abort", Endpoint>,
 *   tui: Record<"showToast", Endpoint> }} Client
 */

/**
 * @typedef {object} Session
 * @property {string} id
 * @property {string} root The session that a person talks to.
 * @property {string} [start] Why it starts, until derot has been told.
 * @property {Message} [prompt] The latest prompt, whose settings our messages must keep.
 * @property {{ id: string, limit: { context: number, input?: number, output?: number } }} [model]
 * @property {boolean} [busy]
 * @property {"begun" | "ended"} [compaction] Until what it dropped is restored.
 * @property {Part} [unstored] Restored text that has to be added to each request.
 * @property {boolean} [sentBack] In this turn.
 * @property {{ id: string, texts: Map<string, string>, more: boolean }} [reply] The latest.
 * @property {Promise<unknown>} [sending]
 */

/** @param {{ client: Client, directory: string }} instance */
export const Derot = async ({ client, directory }) => {
  // With a copy in the user's folder and one in the project, the first works for both.
  /** @type {WeakMap<Client, string[]>} */
  const copies = (/** @type {any} */ (globalThis)[Symbol.for("derot-plugin")] ??= new WeakMap())
  const binaries = copies.get(client) ?? []
  copies.set(client, binaries)
  if (binaries.push(DEROT) > 1) return {}

  /** @type {Map<string, Session>} */
  const sessions = new Map()
  /** Messages of ours that are on their way through `chat.message`. @type {Set<string>} */
  const ours = new Set()
  /** Whether derot wants to prune each request. */
  let prunes = false

  /**
   * Blocks, since OpenCode does not wait for event handlers.
   * @param {Session} session @param {string} event @param {object} [fields] @returns {Answer}
   */
  function ask(session, event, fields) {
    const model = session.prompt?.model?.modelID
    // After a change of model, its limits are not known until the next request.
    const limit = session.model?.id === model ? session.model?.limit : undefined
    const input = JSON.stringify({
      derot_plugin: 1,
      hook_event_name: event,
      session_id: session.root,
      agent_id: session.id === session.root ? undefined : session.id,
      cwd: directory,
      model,
      context_window: { context_window_size: limit?.context, input_limit: limit?.input, output_limit: limit?.output },
      ...fields,
    })
    for (const binary of binaries.toReversed()) {
      const options = { input, cwd: directory, timeout: TIMEOUT_MS, windowsHide: true }
      try {
        const run = spawnSync(binary, ["hook", "opencode"], { ...options, killSignal: "SIGKILL" })
        if (!run.pid) continue
        const said = Object.entries(run.status === 0 ? JSON.parse(String(run.stdout) || "{}") : {})
        /** @type {Answer} */
        const answer = Object.fromEntries(said.filter(([, text]) => typeof text === "string"))
        if (event === "UserPromptSubmit") prunes = Boolean(answer.requests)
        const message = answer.pause ?? answer.user
        if (message) client.tui.showToast({ body: { message, variant: "info" } }).catch(() => {})
        return answer
      } catch {
        break
      }
    }
    return {}
  }

  /** @param {{ id: string, parentID?: string }} info @param {string} start */
  function remember({ id, parentID }, start) {
    const root = parentID ? (sessions.get(parentID)?.root ?? parentID) : id
    const session = sessions.get(id) ?? { id, root, start }
    sessions.set(id, session)
    return session
  }

  /** @param {string} id @returns {Promise<Session>} */
  async function find(id) {
    const known = sessions.get(id)
    if (known) return known
    const { data } = await client.session.get({ path: { id } }).catch(() => ({ data: undefined }))
    if (data?.parentID) await find(data.parentID)
    return remember({ id, parentID: data?.parentID }, "resume")
  }

  /**
   * Stores a message that the next request will hold.
   * @param {Session} session @param {string | undefined} text
   */
  async function say(session, text, noReply = true) {
    if (!text) return
    const { agent, model, system, format, variant = model?.variant } = session.prompt ?? {}
    const parts = [{ type: "text", text, synthetic: true }]
    const body = { agent, model, variant, system, format, noReply, parts }
    ours.add(text)
    await client.session.prompt({ path: { id: session.id }, body }).catch(() => {})
  }

  /** What a compaction must not lose, once. @param {Session} session */
  function restore(session) {
    if (session.compaction !== "ended") return undefined
    session.compaction = undefined
    return ask(session, "SessionStart", { source: "compact" }).context
  }

  /** Judges a response that has ended, if the turn ends with it. @param {Session} session @param {Message} message */
  function stop(session, message) {
    const last = reply(session, message.id)
    const goesOn = last.more || ["tool-calls", "unknown"].includes(message.finish ?? "unknown")
    if (goesOn || message.summary || message.error || session.id !== session.root) return
    last.more = true
    const running = [...sessions.values()].filter((s) => s.busy && s.root === session.id)
    const { refusal } = ask(session, "Stop", {
      last_assistant_message: [...last.texts.values()].join("\n"),
      stop_hook_active: session.sentBack,
      background_tasks: running.filter((s) => s !== session).map(({ id }) => ({ id })),
    })
    if (!refusal) return
    session.sentBack = true
    session.sending = say(session, refusal, false)
  }

  /** @param {string} type @param {any} data */
  function hear(type, data) {
    if (type === "session.created") {
      remember(data.info, /\(fork #\d+\)$/.test(data.info.title) ? "fork" : "startup")
    }
    const session = sessions.get(data.sessionID ?? (data.part ?? data.info)?.sessionID)
    // A fork's history arrives as events too, before its first prompt.
    if (!session?.prompt) return
    if (type === "session.status") {
      session.busy = data.status.type !== "idle"
    } else if (type === "session.compacted") {
      session.compaction &&= "ended"
    } else if (type === "message.part.updated" && data.part.messageID === session.reply?.id) {
      const last = reply(session, data.part.messageID)
      if (data.part.type === "text") last.texts.set(data.part.id, data.part.text)
      last.more ||= data.part.type === "tool"
    } else if (type === "message.updated" && data.info.role === "assistant") {
      if (!data.info.finish) reply(session, data.info.id)
      else if (data.info.id === session.reply?.id) stop(session, data.info)
    } else if (type === "session.error" && data.error?.name !== "ContextOverflowError") {
      ask(session, data.error?.name === "MessageAbortedError" ? "Interrupt" : "StopFailure")
    }
  }

  return {
    event: open(async (/** @type {{ event: { type: string, properties: any } }} */ { event }) =>
      hear(event.type, event.properties)),

    "chat.message": open(async (_, /** @type {{ message: Message, parts: Part[] }} */ output) => {
      const { message, parts } = output
      const last = parts.at(-1)
      if (!last || (last.synthetic && ours.delete(last.text ?? ""))) return
      const session = await find(message.sessionID)
      const { start } = session
      Object.assign(session, { prompt: message, start: undefined, sentBack: false })
      const isRoot = session.id === session.root
      const opening = start && ask(session, isRoot ? "SessionStart" : "SubagentStart", { source: start })
      const texts = [opening && opening.context, restore(session)]
      const typed = parts.filter((part) => !part.synthetic && !part.ignored)
      const prompt = typed.length ? typed.flatMap((part) => part.text ?? []).join("\n") : undefined
      if (isRoot) texts.push(ask(session, "UserPromptSubmit", { prompt }).context)
      const context = texts.filter(Boolean).join("\n\n")
      if (context) parts.push(partAfter(last, context))
    }),

    "chat.params": open(async (/** @type {any} */ { sessionID, model }) => {
      const session = sessions.get(sessionID)
      // Titles and summaries may come from another model.
      if (session && session.prompt?.model?.modelID === model.id) session.model = model
    }),

    /** @param {Call} call @param {{ args: unknown }} output */
    "tool.execute.before": async (call, output) => {
      const refusal = await open(async () => {
        const session = await find(call.sessionID)
        const answer = ask(session, "PreToolUse", described(call, output.args))
        await say(session, answer.context)
        return answer.refusal
      })()
      if (refusal) throw new Error(refusal)
    },

    "tool.execute.after": open(async (/** @type {Call} */ call, /** @type {any} */ result) => {
      const session = await find(call.sessionID)
      // An MCP tool's result has parts.
      const output = result?.output ?? result?.content?.map((/** @type {Part} */ p) => p.text).join("\n")
      const { exit, answers, outputPath } = result?.metadata ?? {}
      const replaceable =
        typeof result?.output === "string" || result?.content?.every((/** @type {Part} */ p) => p.type === "text")
      const tool_response = { output, replaceable, metadata: { exit, answers, outputPath } }
      const answer = ask(session, "PostToolUse", { ...described(call, call.args), tool_response })
      if (answer.output && typeof result.output === "string") result.output = answer.output
      else if (answer.output) result.content = [{ type: "text", text: answer.output }]
      await say(session, answer.context)
      if (answer.pause) client.session.abort({ path: { id: session.root } }).catch(() => {})
    }),

    "experimental.session.compacting": open(async (/** @type {Call} */ { sessionID }, output) => {
      const session = await find(sessionID)
      session.compaction = "begun"
      const { context } = ask(session, "PreCompact")
      if (context) output.context.push(context)
    }),

    "experimental.compaction.autocontinue": open(async (/** @type {Call} */ { sessionID }) => {
      const session = await find(sessionID)
      session.compaction = "ended"
      await say(session, restore(session))
    }),

    // After a request that was too long, OpenCode repeats the prompt and calls no earlier hook.
    // A message stored this late would cost an extra response.
    "experimental.chat.messages.transform": open(async (_, output) => {
      /** @type {{ info: Message, parts: Part[] }[]} */
      const messages = output.messages
      const last = messages.findLast(({ info }) => info.role === "user")?.parts.at(-1)
      const session = last && sessions.get(last.sessionID)
      if (!session) return
      const text = restore(session)
      if (text) session.unstored = partAfter(last, text)
      const { unstored } = session
      if (unstored) messages.find(({ info }) => info.id === unstored.messageID)?.parts.push(unstored)
      const pruned = prunes && ask(session, "Request", { messages: messages.flatMap(listed) }).output
      if (!pruned) return
      // Copies, since the stored history must stay whole.
      const stubs = new Map(Object.entries(JSON.parse(pruned)))
      for (const { parts } of messages) {
        for (const [at, part] of parts.entries()) {
          const stub = stubs.get(part.callID ?? "")
          if (stub) parts[at] = { ...part, state: { ...part.state, output: stub } }
        }
      }
    }),

    dispose: open(async () => {
      for (const session of sessions.values()) {
        await session.sending
        if (session.prompt && session.id === session.root) ask(session, "SessionEnd")
      }
    }),
  }
}

/** @param {Session} session @param {string} id */
function reply(session, id) {
  if (session.reply?.id !== id) session.reply = { id, texts: new Map(), more: false }
  return session.reply
}

/** A message in OpenAI's form. @param {{ info: Message, parts: Part[] }} message */
function listed({ info, parts }) {
  const content = parts.flatMap((part) => (part.type === "text" && part.text) || []).join("\n")
  const calls = parts.filter(({ state }) => typeof state?.output === "string" && !state.time?.compacted)
  const tool_calls = calls.map(({ callID, tool, state }) =>
    ({ id: callID, function: { name: tool, arguments: JSON.stringify(state?.input) } }))
  const results = calls.map(({ callID, state }) => ({ role: "tool", tool_call_id: callID, content: state?.output }))
  return [{ role: info.role, content, tool_calls }, ...results]
}

/** @param {Part} beside @param {string} text @returns {Part} */
const partAfter = ({ id, sessionID, messageID }, text) =>
  ({ id: `${id}d`, sessionID, messageID, type: "text", text, synthetic: true })

/** @param {Call} call @param {unknown} args */
const described = (call, args) =>
  ({ tool_name: call.tool, tool_use_id: call.callID, tool_input: args })

/**
 * An error in a hook would fail the user's request.
 * @template T @param {(input: any, output: any) => Promise<T>} hook
 * @returns {(input?: unknown, output?: unknown) => Promise<T | undefined>}
 */
function open(hook) {
  return (input, output) => hook(input, output).catch(() => undefined)
}
