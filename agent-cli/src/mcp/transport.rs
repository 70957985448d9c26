//! One message a line on standard input and output. Unlike the library's own transport, this one
//! answers a line that is not JSON, so that its sender is not left waiting.

use std::io::{self, BufRead, Read, Write};
use std::sync::Arc;
use std::time::Duration;

use rmcp::RoleServer;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use serde_json::{Value, json};
use tokio::sync::{Mutex, mpsc};

/// Room for the longest prompt, with every character of it escaped.
const LONGEST_MESSAGE: u64 = 32 << 20;
/// A client that is silent this long is likely to stay so much longer.
const SETTLING: Duration = Duration::from_millis(50);
const PARSE_ERROR: i32 = -32700;
const INVALID_REQUEST: i32 = -32600;

#[derive(Clone)]
pub(super) struct Stdio(Arc<Mutex<mpsc::UnboundedReceiver<ClientJsonRpcMessage>>>);

impl Stdio {
    pub(super) fn open() -> Self {
        let (sender, receiver) = mpsc::unbounded_channel();
        std::thread::spawn(move || read_messages(&sender));
        Self(Arc::new(Mutex::new(receiver)))
    }
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        std::future::ready(write(&message))
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        let mut messages = self.0.lock().await;
        if let Ok(message) = tokio::time::timeout(SETTLING, messages.recv()).await {
            return message;
        }
        agent_exec::shed_code();
        messages.recv().await
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn write(message: &impl serde::Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    io::stdout().lock().write_all(&line)
}

fn read_messages(sender: &mpsc::UnboundedSender<ClientJsonRpcMessage>) -> io::Result<()> {
    let mut stdin = io::stdin().lock();
    loop {
        let mut line = Vec::new();
        match (&mut stdin).take(LONGEST_MESSAGE).read_until(b'\n', &mut line)? as u64 {
            0 => return Ok(()),
            LONGEST_MESSAGE if !line.ends_with(b"\n") => {
                stdin.skip_until(b'\n')?;
                reject(&Value::Null, INVALID_REQUEST, "The message is longer than 32 MiB.")?;
            }
            _ if line.trim_ascii().is_empty() => {}
            _ => match serde_json::from_slice(&line) {
                Ok(message) => sender.send(message).map_err(io::Error::other)?,
                Err(_) => explain(&line)?,
            },
        }
    }
}

fn explain(line: &[u8]) -> io::Result<()> {
    match serde_json::from_slice::<Value>(line) {
        Err(error) => reject(&Value::Null, PARSE_ERROR, &format!("The line is not JSON: {error}.")),
        // Neither a notification nor a reply may be answered.
        Ok(message) if message["method"].is_string() && message["id"].is_null() => Ok(()),
        Ok(message) if message.get("result").or(message.get("error")).is_some() => Ok(()),
        Ok(message) => {
            reject(&message["id"], INVALID_REQUEST, "This is not a JSON-RPC 2.0 request.")
        }
    }
}

fn reject(id: &Value, code: i32, message: &str) -> io::Result<()> {
    write(&json!({ "jsonrpc": "2.0", "id": id, "error": { "code": code, "message": message } }))
}
