//! One message a line on standard input and output. Unlike the library's own transport, this one
//! answers a line that is not JSON, so that its sender is not left waiting.

use std::io::{self, BufRead, Read, Write};
use std::sync::{Arc, PoisonError};

use depute::text::parse_json_line;
use rmcp::RoleServer;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::{Mutex, mpsc};

use super::batches::Batches;

/// Room for the longest prompt, with every character of it escaped.
const LONGEST_MESSAGE: u64 = 32 << 20;
const PARSE_ERROR: i32 = -32700;
const INVALID_REQUEST: i32 = -32600;

#[derive(Clone)]
pub(super) struct Stdio {
    messages: Arc<Mutex<mpsc::UnboundedReceiver<ClientJsonRpcMessage>>>,
    output: Output,
}

impl Stdio {
    pub(super) fn open() -> Self {
        let ((sender, receiver), output) = (mpsc::unbounded_channel(), Output::default());
        let input = Input { sender, output: output.clone() };
        std::thread::spawn(move || input.read());
        Self { messages: Arc::new(Mutex::new(receiver)), output }
    }
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        std::future::ready(self.output.send(&message))
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        self.messages.lock().await.recv().await
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[derive(Clone, Default)]
struct Output(Arc<std::sync::Mutex<Batches>>);

impl Output {
    fn batches(&self) -> std::sync::MutexGuard<'_, Batches> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn send(&self, message: &impl serde::Serialize) -> io::Result<()> {
        if self.batches().is_empty() {
            return write(message);
        }
        match serde_json::to_value(message)? {
            own if own["method"].is_string() => write(&own),
            reply => self.settle(&reply["id"].clone(), Some(reply)),
        }
    }

    fn settle(&self, id: &Value, reply: Option<Value>) -> io::Result<()> {
        self.batches().settle(id, reply).map_or(Ok(()), |due| write(&due))
    }

    fn reject(&self, id: &Value, code: i32, message: &str) -> io::Result<()> {
        self.send(
            &json!({ "jsonrpc": "2.0", "id": id, "error": { "code": code, "message": message } }),
        )
    }
}

fn write(message: &impl serde::Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    io::stdout().lock().write_all(&line)
}

struct Input {
    sender: mpsc::UnboundedSender<ClientJsonRpcMessage>,
    output: Output,
}

impl Input {
    fn read(&self) -> io::Result<()> {
        let mut stdin = io::stdin().lock();
        loop {
            let mut line = Vec::new();
            match (&mut stdin).take(LONGEST_MESSAGE).read_until(b'\n', &mut line)? as u64 {
                0 => return Ok(()),
                LONGEST_MESSAGE if !line.ends_with(b"\n") => {
                    stdin.skip_until(b'\n')?;
                    let why = "The message is longer than 32 MiB.";
                    self.output.reject(&Value::Null, INVALID_REQUEST, why)?;
                }
                _ if line.trim_ascii().is_empty() => {}
                _ => self.take_line(&line)?,
            }
        }
    }

    fn take_line(&self, line: &[u8]) -> io::Result<()> {
        match parse_json_line(line) {
            Ok(Value::Array(batch)) if !batch.is_empty() => {
                let answered = batch.iter().filter(|message| wants_reply(message));
                self.output.batches().open(answered.map(|message| message["id"].clone()).collect());
                batch.into_iter().try_for_each(|message| self.take(message))
            }
            Ok(message) => self.take(message),
            Err(error) => self.output.reject(
                &id_in(line),
                PARSE_ERROR,
                &format!("The line is not JSON: {error}."),
            ),
        }
    }

    fn take(&self, message: Value) -> io::Result<()> {
        if message["method"] == "notifications/cancelled" {
            self.output.settle(&message["params"]["requestId"], None)?;
        }
        match ClientJsonRpcMessage::deserialize(&message) {
            Ok(message) => self.sender.send(message).map_err(io::Error::other),
            Err(_) if wants_reply(&message) => self.output.reject(
                &message["id"],
                INVALID_REQUEST,
                "This is not a JSON-RPC 2.0 request.",
            ),
            Err(_) => Ok(()),
        }
    }
}

/// Neither a notification nor a reply may be answered.
fn wants_reply(message: &Value) -> bool {
    let is_notification = message["method"].is_string() && message["id"].is_null();
    !is_notification && message.get("result").or(message.get("error")).is_none()
}

/// The id of a request that is nested too deeply to be read whole.
fn id_in(line: &[u8]) -> Value {
    #[derive(Deserialize)]
    struct Request {
        id: Value,
    }
    parse_json_line(line).map(|request: Request| request.id).unwrap_or_default()
}
