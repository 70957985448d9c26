//! The protocol's side of a call: roots, progress, cancellation and the shape of the result.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use depute::Runs;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, Implementation, InputRequest,
    InputRequiredResult, ListToolsResult, PaginatedRequestParams, ProgressNotificationParam,
    ServerCapabilities, ServerConfig,
};
use rmcp::service::{NotificationContext, RequestContext};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::Session;

use super::calls::{Call, Update};
use super::tools::{self, Tool};
use super::{catalog, shell};

/// The name of the one question that a reply may ask.
const ROOTS: &str = "roots";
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

    /// The client's roots. `Ok(None)` when it has some and doesn't say which; it is asked again at
    /// the next call. The error is the reply that asks for them.
    #[allow(deprecated, reason = "Claude Code and Gemini CLI name their directories this way")]
    async fn roots(
        &self,
        request: &CallToolRequestParams,
        context: &RequestContext<RoleServer>,
    ) -> Result<Option<Vec<PathBuf>>, Box<InputRequiredResult>> {
        // A run's own directory bounds it, whatever its CLI claims.
        let offered = context.client_capabilities().is_some_and(|client| client.roots.is_some());
        if !offered || self.session.runs.caller().run().is_some() {
            return Ok(Some(Vec::new()));
        }
        // From 2026-07-28 a server asks by its reply, and the client calls again with the answer.
        // Nothing says when the roots change, so they are not kept.
        if context.protocol_version().is_some_and(|version| !version.has_initialize()) {
            if request.request_state.is_none() && request.input_responses.is_none() {
                let question = InputRequest::ListRoots(Default::default());
                let questions = [(ROOTS.to_owned(), question)].into_iter().collect();
                return Err(
                    InputRequiredResult::new(Some(questions), Some(ROOTS.to_owned())).into()
                );
            }
            return Ok(directories(&json!(request.input_responses)[ROOTS]));
        }
        if let Some(roots) = self.known_roots().clone() {
            return Ok(Some(roots));
        }
        let listed = tokio::time::timeout(ROOTS_PATIENCE, context.peer.list_roots()).await;
        let roots = listed.ok().and_then(|listed| directories(&json!(listed.ok()?)));
        self.known_roots().clone_from(&roots);
        Ok(roots)
    }
}

/// The directories in an answer to `roots/list`, if it names any.
fn directories(answer: &Value) -> Option<Vec<PathBuf>> {
    let roots =
        answer["roots"].as_array()?.iter().filter_map(|root| directory(root["uri"].as_str()?));
    Some(roots.collect::<Vec<_>>()).filter(|roots| !roots.is_empty())
}

/// The directory that a `file:` URI names.
fn directory(uri: &str) -> Option<PathBuf> {
    let path = uri.strip_prefix("file://")?.trim_start_matches("localhost");
    let bytes: Vec<u8> = percent_encoding::percent_decode_str(path).collect();
    Some(Path::new(OsStr::from_bytes(&bytes))).filter(|p| p.is_absolute())?.canonicalize().ok()
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("depute", env!("CARGO_PKG_VERSION")))
    }

    async fn list_tools(
        &self,
        _page: Option<PaginatedRequestParams>,
        _context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let caller = self.session.runs.caller();
        let own = caller
            .delegates()
            .then(|| tools::all(&self.session.prefix, &catalog::digest(&self.session)));
        let tools = serde_json::from_value(
            own.into_iter().flatten().chain(caller.shell().map(shell::description)).collect(),
        );
        tools.map(ListToolsResult::with_all_items).map_err(internal)
    }

    async fn call_tool(
        &self,
        mut request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let caller = self.session.runs.caller();
        if let Some(own) = caller.shell().filter(|_| request.name == shell::NAME) {
            let call =
                shell::call(own.clone(), caller.clone(), request.arguments.unwrap_or_default());
            let result = context
                .ct
                .run_until_cancelled(call)
                .await
                .ok_or_else(|| internal("The call was abandoned."))?;
            return result.map(Into::into).map_err(internal);
        }
        let tool = request
            .name
            .strip_prefix(&self.session.prefix)
            .and_then(Tool::named)
            .filter(|_| caller.delegates());
        let unknown =
            || ErrorData::invalid_params(format!("Unknown tool {:?}.", request.name), None);
        let tool = tool.ok_or_else(unknown)?;
        let arguments = request.arguments.take().unwrap_or_default();
        let needs_roots =
            matches!(tool, Tool::Start | Tool::Review | Tool::Apply | Tool::List | Tool::Events)
                || arguments.get("view").is_some_and(|view| view == "diff");
        let roots =
            if needs_roots { self.roots(&request, &context).await } else { Ok(Some(Vec::new())) };
        let roots = match roots {
            Ok(roots) => roots,
            Err(question) => return Ok(CallToolResponse::InputRequired(*question)),
        };
        let client = context.client_info().map(|client| client.name).unwrap_or_default();
        let caller =
            self.session.runs.caller().clone().as_mcp_client(&client, &json!(context.meta));
        let admitted = async {
            let runs = Runs::open(caller.as_model(roots)?)?;
            Ok::<_, depute::Problem>((runs, self.session.open_files.take(tool, &arguments).await?))
        };
        let (runs, files) = match admitted.await {
            Ok(admitted) => admitted,
            Err(problem) => return Ok(CallToolResult::structured_error(problem.to_json()).into()),
        };

        // When this future ends, for any reason, the pipe closes and the thread stops waiting.
        let (abandoned, _attending) = std::io::pipe().map_err(internal)?;
        let (updates, mut received) = mpsc::unbounded_channel();
        let token = context.meta.get_progress_token();
        let call = Call {
            runs,
            session: Arc::clone(&self.session),
            wants_progress: token.is_some(),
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
                    reply
                        .delivered
                        .iter()
                        .for_each(|run| self.session.runs.store().settle_event(run));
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

fn internal(error: impl ToString) -> ErrorData {
    ErrorData::internal_error(error.to_string(), None)
}
