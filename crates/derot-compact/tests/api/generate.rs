//! Conversations in each API's form, grown a step at a time as an agent's loop grows them. The
//! request can be sent after every step. Every text of the user's or the system's starts with `user:`.

use proptest::prelude::*;
use serde_json::{Value, json};

use crate::validate::{Api, list, sign};

#[derive(Debug, Clone)]
pub enum Step {
    /// A reply of this size, then the user's next message.
    Talk(usize),
    /// For each call: which file it reads, and its result's size. Then whether the user speaks too.
    Calls(Vec<(u8, usize)>, bool),
    /// A call, then a system message of one of three kinds.
    System(u8),
    /// Code that the provider runs calls a tool this many times. The next step ends the code.
    Program(usize),
    /// A search by the provider or else by the client loads a tool, which the agent then calls.
    ToolSearch(bool),
    /// A tool of the provider's runs beside a call, and has its result in the next step.
    ServerTool,
    /// A result that is no plain text, in one of three kinds.
    Media(u8),
}

pub struct Conversation {
    pub api: Api,
    pub request: Value,
    /// What the next response starts with, to end the work that the provider paused.
    due: Vec<Value>,
    has_loaded: bool,
    count: usize,
}

pub fn apis() -> impl Strategy<Value = Api> {
    prop_oneof![2 => Just(Api::Anthropic), 1 => Just(Api::Chat), 2 => Just(Api::Responses)]
}

pub fn steps() -> impl Strategy<Value = Vec<Step>> {
    let calls = prop::collection::vec((0..12u8, 0..300usize), 1..4);
    let step = prop_oneof![
        2 => (1..200usize).prop_map(Step::Talk),
        7 => (calls, prop::bool::weighted(0.1)).prop_map(|(calls, speaks)| Step::Calls(calls, speaks)),
        2 => (0..3u8).prop_map(Step::System),
        1 => (1..4usize).prop_map(Step::Program),
        1 => any::<bool>().prop_map(Step::ToolSearch),
        1 => Just(Step::ServerTool),
        1 => (0..3u8).prop_map(Step::Media),
    ];
    prop::collection::vec(step, 0..40)
}

pub fn items(request: &Value) -> &[Value] {
    list(request.get("input").unwrap_or(&request["messages"]))
}

fn say(role: &str, text: impl Into<String>) -> Value {
    json!({"role": role, "content": text.into()})
}

fn lines(file: u8, size: usize) -> Value {
    format!("line {file} \"é\"\n").repeat(size).into()
}

fn with(mut item: Value, key: &str, value: Value) -> Value {
    item[key] = value;
    item
}

impl Conversation {
    pub fn of(api: Api, steps: &[Step]) -> Self {
        let goal = say("user", "user: Fix the cart.\npin: Never edit db/.");
        let tools = json!([{"name": "read"}, {"name": "deploy", "defer_loading": true}]);
        let request = match api {
            Api::Anthropic => {
                json!({"system": "user: Be brief.", "tools": tools, "messages": [goal]})
            }
            Api::Chat => json!({"messages": [say("system", "user: Be brief."), goal]}),
            Api::Responses => json!({"tools": tools, "input": [goal]}),
        };
        let mut all = Self { api, request, due: Vec::new(), has_loaded: false, count: 0 };
        steps.iter().for_each(|step| all.add(step));
        all.signed()
    }

    pub fn then(mut self, step: &Step) -> Self {
        self.add(step);
        self.signed()
    }

    fn signed(mut self) -> Self {
        if self.api == Api::Anthropic {
            sign(&mut self.request);
        }
        self
    }

    fn add(&mut self, step: &Step) {
        self.count += 1;
        match self.api {
            Api::Anthropic => self.anthropic(step),
            Api::Chat => self.chat(step),
            Api::Responses => self.responses(step),
        }
    }

    fn push(&mut self, items: impl IntoIterator<Item = Value>) {
        let key = if self.api == Api::Responses { "input" } else { "messages" };
        self.request[key].as_array_mut().unwrap().extend(items);
    }

    fn words(&self) -> String {
        format!("user: Also do part {}.", self.count)
    }

    /// Once it is loaded, the deferred tool is called all through the rest of the conversation.
    fn tool(&self, file: u8) -> &'static str {
        if self.has_loaded && file < 4 { "deploy" } else { "read" }
    }

    /// A response that thinks first, then the user's message with these blocks, if there are any.
    fn exchange(&mut self, response: Vec<Value>, answer: Vec<Value>) {
        let n = self.count;
        let thinking = match n % 5 {
            0 => json!({"type": "redacted_thinking"}),
            _ => {
                json!({"type": "thinking", "thinking": format!("thought {n} ").repeat(n % 4 * 30)})
            }
        };
        let content = [std::mem::take(&mut self.due), vec![thinking], response].concat();
        self.push([json!({"role": "assistant", "content": content})]);
        self.push((!answer.is_empty()).then(|| json!({"role": "user", "content": answer})));
    }

    fn anthropic(&mut self, step: &Step) {
        let (n, words) = (self.count, self.words());
        let text = |text: &str| json!({"type": "text", "text": text});
        let call = |k: usize, name: &str, file: u8| json!({"type": "tool_use", "id": format!("c{n}_{k}"), "name": name, "input": {"path": format!("f{file}.py")}});
        let result = |k: usize, content: Value| json!({"type": "tool_result", "tool_use_id": format!("c{n}_{k}"), "content": content});
        let server = |name: &str| json!({"type": "server_tool_use", "id": format!("s{n}"), "name": name, "input": {}});
        let served = |name: &str, content: Value| json!({"type": format!("{name}_tool_result"), "tool_use_id": format!("s{n}"), "content": content});
        match step {
            // A response that was cut off may hold nothing but thinking.
            Step::Talk(size) => {
                let reply = (size % 7 > 0).then(|| text(&format!("reply {n} ").repeat(*size)));
                self.exchange(Vec::from_iter(reply), Vec::new());
                self.push([say("user", words)]);
            }
            Step::Calls(calls, speaks) => {
                let each = || calls.iter().enumerate();
                let uses = each().map(|(k, (file, _))| call(k, self.tool(*file), *file)).collect();
                let results = each().map(|(k, (file, size))| result(k, lines(*file, *size)));
                self.exchange(uses, results.chain(speaks.then(|| text(&words))).collect());
            }
            Step::System(0) => {
                let found = served("web_search", json!([{"title": lines(0, 60)}]));
                self.exchange(vec![server("web_search"), found], Vec::new());
                self.push([say("system", words)]);
            }
            Step::System(kind) => {
                self.exchange(vec![call(0, "read", 20)], vec![result(0, lines(20, 150))]);
                let effort =
                    json!({"role": "system", "content": [], "output_config": {"effort": "low"}});
                let reminder = with(say("system", &words), "clear_at", "next_user_message".into());
                self.push(if *kind == 1 {
                    vec![say("system", words)]
                } else {
                    vec![effort, reminder]
                });
            }
            Step::Program(rounds) => {
                let caller = json!({"type": "code_execution_20260120", "tool_id": format!("s{n}")});
                let call = |k| with(call(k, "read", 21), "caller", caller.clone());
                self.exchange(
                    vec![server("code_execution"), call(0)],
                    vec![result(0, lines(21, 90))],
                );
                for k in 1..*rounds {
                    self.push([
                        json!({"role": "assistant", "content": [call(k)]}),
                        json!({"role": "user", "content": [result(k, lines(21, 90))]}),
                    ]);
                }
                self.due = vec![served("code_execution", json!({"stdout": "done"}))];
            }
            Step::ToolSearch(by_server) => {
                // Enough references that masking them would save something.
                let found =
                    json!(vec![json!({"type": "tool_reference", "tool_name": "deploy"}); 9]);
                if *by_server {
                    let found = served("tool_search", json!({"tool_references": found}));
                    let response =
                        vec![server("tool_search_tool_bm25"), found, call(0, "deploy", 0)];
                    self.exchange(response, vec![result(0, lines(0, 90))]);
                } else {
                    self.exchange(vec![call(0, "find_tools", 0)], vec![result(0, found)]);
                }
                self.has_loaded = true;
            }
            Step::ServerTool => {
                let response = vec![server("web_fetch"), call(0, "read", 22)];
                self.exchange(response, vec![result(0, lines(22, 150))]);
                self.due = vec![served("web_fetch", json!({"url": "https://example.com"}))];
            }
            Step::Media(0) => {
                let tabs = json!([{"type": "browser_state", "tabs": [{"title": lines(0, 60)}]}]);
                self.exchange(vec![call(0, "list_tabs", 0)], vec![result(0, tabs)]);
            }
            Step::Media(kind) => {
                let source = json!({"type": "base64", "data": format!("{n:04}").repeat(2_000)});
                let block = json!({"type": if *kind == 1 { "image" } else { "document" }, "source": source});
                self.exchange(vec![call(0, "read", 23)], vec![result(0, json!([block]))]);
                if *kind == 2 {
                    let cited =
                        with(text("It says so."), "citations", json!([{"document_index": 0}]));
                    self.exchange(vec![cited], vec![text(&words)]);
                }
            }
        }
    }

    fn chat(&mut self, step: &Step) {
        let (n, words) = (self.count, self.words());
        match step {
            Step::Talk(size) => {
                self.push([
                    say("assistant", format!("reply {n} ").repeat(*size)),
                    say("user", words),
                ]);
            }
            Step::Calls(calls, speaks) => {
                let each = || calls.iter().enumerate().map(|(k, call)| (format!("c{n}_{k}"), call));
                let uses = each().map(|(id, (file, _))| json!({"id": id, "type": "function", "function": {"name": "read", "arguments": format!("{{\"path\":\"f{file}.py\"}}")}}));
                self.push([json!({"role": "assistant", "content": null, "tool_calls": Value::from_iter(uses)})]);
                self.push(each().map(|(id, (file, size))| json!({"role": "tool", "tool_call_id": id, "content": lines(*file, *size)})));
                self.push(speaks.then(|| say("user", words)));
            }
            other => {
                self.chat(&Step::Calls(vec![(20, 150)], false));
                let role = if matches!(other, Step::System(0)) { "system" } else { "developer" };
                self.push([say(role, words)]);
            }
        }
    }

    fn responses(&mut self, step: &Step) {
        let (n, words) = (self.count, self.words());
        let item = |kind: &str, k: usize| json!({"type": kind, "id": format!("{kind}{k}@rs_{n}"), "call_id": format!("c{n}_{k}")});
        let call = |k: usize, name: &str, file: u8| {
            let arguments = format!("{{\"path\":\"f{file}.py\"}}");
            with(with(item("function_call", k), "name", name.into()), "arguments", arguments.into())
        };
        let output = |kind: &str, k: usize, key: &str, value: Value| json!({"type": kind, "call_id": format!("c{n}_{k}"), key: value});
        let result = |k: usize, value: Value| output("function_call_output", k, "output", value);
        let hosted = |kind: &str| with(item(kind, 9), "call_id", Value::Null);
        let user = json!({"role": "user", "content": [{"type": "input_text", "text": words}]});
        let due = std::mem::take(&mut self.due);
        self.push(due);
        self.push([
            json!({"type": "reasoning", "id": format!("rs_{n}"), "encrypted_content": "e30="}),
        ]);
        match step {
            Step::Talk(size) => {
                let content =
                    json!([{"type": "output_text", "text": format!("reply {n} ").repeat(*size)}]);
                let reply =
                    with(with(hosted("message"), "role", "assistant".into()), "content", content);
                self.push([reply, user]);
            }
            Step::Calls(calls, speaks) => {
                let pairs = calls.iter().enumerate().map(|(k, (file, size))| {
                    (call(k, self.tool(*file), *file), result(k, lines(*file, *size)))
                });
                let (calls, results): (Vec<_>, Vec<_>) = pairs.unzip();
                // Some clients put each result straight after its call.
                match n % 3 {
                    0 => self.push(calls.into_iter().zip(results).flat_map(<[Value; 2]>::from)),
                    _ => self.push([calls, results].concat()),
                }
                self.push(speaks.then_some(user));
            }
            Step::System(0) => {
                let request = json!(format!("mcp_approval_request9@rs_{n}"));
                let approval = json!({"type": "mcp_approval_response", "approve": true, "approval_request_id": request});
                let done =
                    json!({"type": "mcp_call", "approval_request_id": request, "output": "ok"});
                self.push([hosted("mcp_approval_request"), approval, done, user]);
            }
            Step::System(1) => {
                self.push([
                    call(0, "read", 20),
                    say("developer", words),
                    result(0, lines(20, 150)),
                ]);
            }
            Step::System(_) => {
                self.push([with(call(0, "read", 20), "async", true.into()), user]);
                self.due = vec![result(0, lines(20, 150))];
            }
            Step::Program(rounds) => {
                let caller = json!({"type": "program", "caller_id": format!("c{n}_9")});
                self.push([item("program", 9)]);
                let pairs =
                    (0..*rounds).flat_map(|k| [call(k, "read", 21), result(k, lines(21, 30))]);
                self.push(pairs.map(|item| with(item, "caller", caller.clone())));
                self.due = vec![output("program_output", 9, "result", "done".into())];
            }
            Step::ToolSearch(by_server) => {
                let tools = json!([{"name": "deploy", "description": lines(0, 20)}]);
                let pair =
                    [item("tool_search_call", 1), output("tool_search_output", 1, "tools", tools)];
                self.push(
                    pair.map(|it| if *by_server { with(it, "call_id", Value::Null) } else { it }),
                );
                self.push(
                    by_server
                        .then(|| [call(0, "deploy", 0), result(0, lines(0, 90))])
                        .into_iter()
                        .flatten(),
                );
                self.has_loaded = true;
            }
            Step::ServerTool => {
                self.push([
                    hosted("web_search_call"),
                    call(0, "read", 22),
                    result(0, lines(22, 150)),
                ]);
            }
            Step::Media(0) => {
                let shot = json!({"type": "computer_screenshot", "image_url": "data:image/png;base64,AAAA"});
                self.push([
                    item("computer_call", 0),
                    output("computer_call_output", 0, "output", shot),
                ]);
            }
            Step::Media(1) => {
                let ran =
                    json!([{"stdout": lines(0, 150), "stderr": "", "outcome": {"type": "exit"}}]);
                self.push([item("shell_call", 0), output("shell_call_output", 0, "output", ran)]);
            }
            Step::Media(_) => {
                let file =
                    json!([{"type": "input_file", "file_data": format!("{n:04}").repeat(2_000)}]);
                self.push([call(0, "read", 23), result(0, file)]);
            }
        }
    }
}
