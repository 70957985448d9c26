//! The protocol's side of a call: roots, progress, cancellation and the shape of the result.

use std::borrow::Cow;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, Implementation, ListToolsResult,
    PaginatedRequestParams, ProgressNotificationParam, ProtocolVersion, ServerCapabilities,
    ServerConfig,
};
use rmcp::service::{NotificationContext, RequestContext};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::Session;
use super::boundary::Boundary;
use super::calls::{Call, Update};
use super::tools::{self, Tool};

const ROOTS_PATIENCE: Duration = Duration::from_secs(3);

pub(super) struct Handler {
    session: Arc<Session>,
    roots: Mutex<Option<Vec<PathBuf>>>,
}

impl Handler {
    pub(super) fn new(session: Arc<Session>) -> Self {
        Self { session, roots: Mutex::new(None) }
    }

    fn known_roots(&self) -> std::sync::MutexGuard<'_, Option<Vec<PathBuf>>> {
        self.roots.lock().unwrap_or_else(PoisonError::into_inner)
    }

    #[allow(deprecated, reason = "Claude Code and Gemini CLI name their directories this way")]
    async fn roots(&self, context: &RequestContext<RoleServer>) -> Vec<PathBuf> {
        if let Some(roots) = self.known_roots().clone() {
            return roots;
        }
        // A run's own directory bounds it, whatever its CLI claims.
        let offered = context.client_capabilities().is_some_and(|client| client.roots.is_some());
        if !offered || self.session.run.is_some() {
            return Vec::new();
        }
        let listed = tokio::time::timeout(ROOTS_PATIENCE, context.peer.list_roots()).await;
        let roots = listed.ok().and_then(Result::ok).map(|listed| listed.roots).unwrap_or_default();
        let roots = roots.iter().filter_map(|root| Boundary::root(&root.uri)).collect();
        self.known_roots().insert(roots).clone()
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("depute", env!("CARGO_PKG_VERSION")))
    }

    /// Later revisions have no handshake, and so no way to ask a client for its roots.
    fn supported_protocol_versions(&self) -> Cow<'static, [ProtocolVersion]> {
        let known = ProtocolVersion::KNOWN_VERSIONS.iter();
        known.filter(|&version| *version <= ProtocolVersion::V_2025_11_25).cloned().collect()
    }

    async fn list_tools(
        &self,
        _page: Option<PaginatedRequestParams>,
        _context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = serde_json::from_value(tools::all(&self.session));
        tools.map(ListToolsResult::with_all_items).map_err(internal)
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let tool = request.name.strip_prefix(&self.session.prefix).and_then(Tool::named);
        let unknown =
            || ErrorData::invalid_params(format!("Unknown tool {:?}.", request.name), None);
        let tool = tool.ok_or_else(unknown)?;
        let needs_roots = matches!(tool, Tool::Start | Tool::Apply | Tool::List | Tool::Events);
        let roots = if needs_roots { self.roots(&context).await } else { Vec::new() };

        // When this future ends, for any reason, the pipe closes and the thread stops waiting.
        let (abandoned, _attending) = std::io::pipe().map_err(internal)?;
        let (updates, mut received) = mpsc::unbounded_channel();
        let token = context.meta.get_progress_token();
        let mut parent = self.session.parent.clone();
        parent.read_only |= is_read_only(&json!(context.meta));
        let call = Call {
            boundary: Boundary::new(&self.session.dir, roots),
            session: Arc::clone(&self.session),
            wants_progress: token.is_some(),
            parent,
            abandoned,
            updates,
        };
        let arguments = request.arguments.unwrap_or_default();
        std::thread::Builder::new()
            .spawn(move || call.answer(tool, arguments))
            .map_err(internal)?;

        for count in 1.. {
            match (context.ct.run_until_cancelled(received.recv()).await.flatten(), &token) {
                (Some(Update::Reply(reply)), _) => {
                    self.session.unread.forget(&reply.read);
                    let result = match reply.failed {
                        true => CallToolResult::structured_error(reply.body),
                        false => CallToolResult::structured(reply.body),
                    };
                    return Ok(result.into());
                }
                (Some(Update::Progress(text)), Some(token)) => {
                    let progress = ProgressNotificationParam::new(token.clone(), count.into());
                    let _ = context.peer.notify_progress(progress.with_message(text)).await;
                }
                _ => break,
            }
        }
        Err(internal("The call was abandoned. Its runs go on."))
    }

    async fn on_roots_list_changed(&self, _context: NotificationContext<RoleServer>) {
        *self.known_roots() = None;
    }
}

/// Codex says with each call which sandbox it is in, as an object or as JSON in a string.
fn is_read_only(meta: &Value) -> bool {
    let turn = &meta["x-codex-turn-metadata"];
    let parsed = turn.as_str().and_then(|json| json.parse::<Value>().ok());
    let mode = parsed.as_ref().unwrap_or(turn)["sandbox_mode"].as_str();
    mode.is_some_and(|mode| mode.to_ascii_lowercase().starts_with("read"))
}

fn internal(error: impl ToString) -> ErrorData {
    ErrorData::internal_error(error.to_string(), None)
}
