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

const ROOTS_PATIENCE: Duration = Duration::from_secs(10);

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

    /// `None` when the client has roots and doesn't say which. It is asked again at the next call.
    #[allow(deprecated, reason = "Claude Code and Gemini CLI name their directories this way")]
    async fn roots(&self, context: &RequestContext<RoleServer>) -> Option<Vec<PathBuf>> {
        if let Some(roots) = self.known_roots().clone() {
            return Some(roots);
        }
        // A run's own directory bounds it, whatever its CLI claims.
        let offered = context.client_capabilities().is_some_and(|client| client.roots.is_some());
        if !offered || self.session.run.is_some() {
            return Some(Vec::new());
        }
        let listed =
            tokio::time::timeout(ROOTS_PATIENCE, context.peer.list_roots()).await.ok()?.ok()?;
        let roots: Vec<_> =
            listed.roots.iter().filter_map(|root| Boundary::root(&root.uri)).collect();
        (!roots.is_empty()).then(|| self.known_roots().insert(roots).clone())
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
        let arguments = request.arguments.unwrap_or_default();
        let needs_roots = matches!(tool, Tool::Start | Tool::Apply | Tool::List | Tool::Events)
            || arguments.get("view").is_some();
        let roots = if needs_roots { self.roots(&context).await } else { Some(Vec::new()) };
        let admitted = match Boundary::new(&self.session.dir, roots) {
            Ok(boundary) => {
                self.session.open_files.take(tool, &arguments).await.map(|files| (boundary, files))
            }
            Err(problem) => Err(problem),
        };
        let (boundary, files) = match admitted {
            Ok(admitted) => admitted,
            Err(problem) => return Ok(CallToolResult::structured_error(problem.to_json()).into()),
        };

        // When this future ends, for any reason, the pipe closes and the thread stops waiting.
        let (abandoned, _attending) = std::io::pipe().map_err(internal)?;
        let (updates, mut received) = mpsc::unbounded_channel();
        let token = context.meta.get_progress_token();
        let client =
            context.peer.peer_info().map(|info| info.client_info.name.clone()).unwrap_or_default();
        let mut parent = self.session.parent.clone();
        parent.read_only |= is_read_only(&client, &json!(context.meta));
        let call = Call {
            boundary,
            session: Arc::clone(&self.session),
            wants_progress: token.is_some(),
            parent,
            abandoned,
            updates,
        };
        std::thread::Builder::new()
            .spawn(move || {
                call.answer(tool, arguments);
                drop(files);
            })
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

/// Codex says with each call which sandbox it is in, as an object or as JSON in a string. It calls
/// the tools without asking, so a version that doesn't say counts as read-only.
fn is_read_only(client: &str, meta: &Value) -> bool {
    let turn = &meta["x-codex-turn-metadata"];
    let parsed = turn.as_str().and_then(|json| json.parse::<Value>().ok());
    let mode = parsed.as_ref().unwrap_or(turn)["sandbox_mode"].as_str().unwrap_or_default();
    let may_write = ["workspace-write", "danger-full-access"]
        .contains(&&*mode.to_ascii_lowercase().replace('_', "-"));
    (client.starts_with("codex") || !turn.is_null()) && !may_write
}

fn internal(error: impl ToString) -> ErrorData {
    ErrorData::internal_error(error.to_string(), None)
}
