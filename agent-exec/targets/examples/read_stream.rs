//! Turns a CLI's stream of events into its tool calls and its answer.
//!
//! ```sh
//! codex exec --json "List the tests" | cargo run -p depute-targets --example read_stream -- codex
//! ```

#![allow(clippy::print_stdout)]

use std::io::{self, BufRead};

use depute_targets::{AnswerText, driver, event_in};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let name = std::env::args().nth(1).ok_or("usage: read_stream DRIVER < EVENTS")?;
    let driver = driver(&name).ok_or("there is no such driver")?;
    let mut answer = AnswerText::default();
    for line in io::stdin().lock().split(b'\n') {
        for activity in event_in(&line?).into_iter().flat_map(|event| driver.activities(event)) {
            answer.follow(&activity);
            activity.headline().inspect(|line| println!("{line}"));
        }
    }
    println!("{}", answer.into_string());
    Ok(())
}
