//! Lists the latest runs of a state directory, and then waits for those that are still going.
//!
//! ```sh
//! cargo run -p agent-exec --example recent -- ~/.local/state/depute
//! ```

#![allow(clippy::print_stdout)]

use agent_exec::{Store, Subject, Until};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let dir = std::env::args_os().nth(1).ok_or("usage: recent STATE_DIRECTORY")?;
    let store = Store::new(std::path::absolute(dir)?);
    let mut live = Vec::new();
    for record in store.records()?.take(20) {
        let record = record?;
        println!(
            "{} {:9} {}: {:?}",
            record.run_id,
            record.state().name(),
            record.agent,
            record.title
        );
        live.extend(record.ending.is_none().then_some(Subject::Run(record.run_id)));
    }
    while !live.is_empty() {
        let mut waiter = store.waiter(&live);
        waiter.wait(Until::Any, None, &[])?;
        for ended in waiter.take_ended() {
            println!("{} is now {}", ended.id(), store.state(&ended)?.name());
            live.retain(|other| *other != ended);
        }
    }
    Ok(())
}
