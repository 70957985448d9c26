//! The front end for a model: a stdio MCP server that does delegation and nothing else.
//!
//! Each call runs on a thread of its own, through the same blocking code as the commands.

mod arguments;
mod batches;
mod calls;
mod catalog;
mod handler;
mod open_files;
mod page;
mod session;
mod shell;
mod start;
mod tools;
mod transport;
mod unread;
mod waiting;

use std::sync::Arc;

use depute::input::read_data;
use depute::{Caller, Exit, Kind, Problem, Result, Runs};
use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;

use self::session::Session;
use crate::args;

pub(crate) fn serve(caller: Caller, args: args::Mcp) -> Result<Exit> {
    if let Some(socket) = &args.via {
        return Ok(depute::relay(socket).map(|()| Exit::Done)?);
    }
    let plain = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    if args.tool_prefix.len() > 32 || !args.tool_prefix.chars().all(plain) {
        return Err(Problem::input("A tool prefix is at most 32 letters, digits, `_` and `-`."));
    }
    let caller = match &args.for_run {
        Some(id) => caller.for_supervised_run(id)?,
        None => {
            let schema = args.schema.as_deref().map(read_data).transpose()?;
            let caller = schema.into_iter().fold(caller, Caller::with_schema);
            let caller = if args.allow_shell { caller.allowing_shell() } else { caller };
            if args.plan { caller.planning() } else { caller }
        }
    };
    let dir = caller.dir()?;
    let runs = Runs::open(caller.in_dir(dir))?;
    let (unread, open_files) = (Default::default(), open_files::Budget::of_this_process());
    let session = Arc::new(Session { runs, prefix: args.tool_prefix, unread, open_files });

    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
    runtime.block_on(async {
        let stdio = transport::Stdio::open();
        loop {
            match handler::Handler::new(Arc::clone(&session)).serve(stdio.clone()).await {
                Ok(service) => break drop(service.waiting().await),
                Err(ServerInitializeError::ConnectionClosed(_)) => break,
                Err(error @ ServerInitializeError::TransportError { .. }) => {
                    return Err(Problem::new(Kind::System, error));
                }
                // A message before the handshake is the client's mistake, and it may try again.
                Err(_) => {}
            }
        }
        Ok(Exit::Done)
    })
}
