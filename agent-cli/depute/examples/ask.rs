//! Asks one of your agents about the working directory, with every rule of the `depute` command.
//! Ctrl-C cancels the run.
//!
//! ```sh
//! cargo run -p depute --example ask -- explore "Where is the retry logic?"
//! ```

#![allow(clippy::print_stdout)]

use depute::store::State;
use depute::{Depute, Mode, Order};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    depute::serve_if_asked();
    let mut args = std::env::args().skip(1);
    let (agent, question) = args.next().zip(args.next()).ok_or("usage: ask AGENT QUESTION")?;

    let depute = Depute::new()?;
    let job = depute.authorize(Order::new(agent, question))?;
    let run = depute.start(job, Mode::Attended)?.wait()?;
    if run.state != State::Completed {
        return Err(run.error.map_or(run.state.name().to_owned(), |error| error.message).into());
    }
    println!("{}", run.result.unwrap_or_default());
    Ok(())
}
