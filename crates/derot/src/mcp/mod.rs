//! `derot mcp`: the protocol, on standard input and output.
//!
//! Invariants: no argument names a file, so nothing is read outside the project, its sessions' logs
//! and derot's store; each request reads the config and the clock anew; the caller is an agent.

mod caller;
mod resources;
mod schema;
mod tools;

use std::io::IsTerminal;

use anyhow::{Context, Result, anyhow};
use derot_app::app::App;
use derot_app::terminal;
use derot_session::settings::Profile;
use derot_text::marks::SIGNATURE;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListResourcesResult, ListToolsResult, PaginatedRequestParams, ReadResourceRequestParams,
    ReadResourceResponse, ReadResourceResult, ResourceContents, ServerCapabilities, ServerConfig,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};

struct Server {
    profile: Option<Profile>,
}

type Request = RequestContext<RoleServer>;

pub fn serve(app: &App) -> Result<()> {
    if std::io::stdin().is_terminal() {
        terminal::note("this waits for an agent to speak MCP; `derot init --mcp` sets that up");
    }
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
    let served = runtime.block_on(async {
        match (Server { profile: app.profile }).serve(rmcp::transport::stdio()).await {
            Ok(running) => running.waiting().await.map(drop).context("the server stopped"),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(anyhow!("the client did not start an MCP session: {error}")),
        }
    });
    // Do not wait for a tool that is still running: the client has gone, and each write is atomic.
    runtime.shutdown_background();
    served
}

impl Server {
    /// On a thread of its own, so that a slow tool does not hold up a ping or the end of input.
    async fn work<T: Send + 'static>(
        &self,
        work: impl FnOnce(&App) -> Result<T> + Send + 'static,
    ) -> Result<T, String> {
        let profile = self.profile;
        let done =
            tokio::task::spawn_blocking(move || work(&App::capture_for_agent(profile)?)).await;
        done.unwrap_or_else(|error| Err(error.into()))
            .map_err(|e| terminal::safe(&format!("{e:#}")))
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().enable_resources().build())
            .with_server_info(Implementation::new("derot", env!("CARGO_PKG_VERSION")))
            .with_instructions(schema::INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: Request,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(schema::TOOLS.iter().map(|it| it.listed()).collect()))
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        _: Request,
    ) -> Result<CallToolResponse, ErrorData> {
        let Some(tool) = schema::TOOLS.iter().find(|tool| tool.name == call.name) else {
            let cause = format!("there is no tool `{}`", terminal::safe(&call.name));
            return Err(ErrorData::invalid_params(cause, None));
        };
        let given = call.arguments.unwrap_or_default();
        let signed = |text| vec![ContentBlock::text(format!("{SIGNATURE} {text}"))];
        // Report a wrong argument as a tool result and not as a protocol error, so that the model
        // can correct it.
        let done = self.work(move |app| (tool.run)(app, &tool.check(given)?)).await;
        Ok(CallToolResponse::Complete(match done {
            Ok(text) => CallToolResult::success(signed(text)),
            Err(cause) => CallToolResult::error(signed(cause)),
        }))
    }

    async fn list_resources(
        &self,
        _: Option<PaginatedRequestParams>,
        _: Request,
    ) -> Result<ListResourcesResult, ErrorData> {
        let listed = self.work(resources::list).await;
        listed
            .map(ListResourcesResult::with_all_items)
            .map_err(|e| ErrorData::internal_error(e, None))
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        _: Request,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let uri = request.uri.clone();
        let text = self.work(move |app| resources::read(app, &uri)).await;
        let text = text.map_err(|cause| ErrorData::resource_not_found(cause, None))?;
        let content = ResourceContents::text(text, request.uri).with_mime_type(resources::MARKDOWN);
        Ok(ReadResourceResponse::Complete(ReadResourceResult::new(vec![content])))
    }
}
