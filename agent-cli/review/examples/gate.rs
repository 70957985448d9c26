//! Reads a reviewer's JSON answer, prints it for a person, and fails unless it lets the change pass.
//!
//! ```sh
//! echo '{"overall_correctness": "correct", "confidence": 0.9}' | cargo run -p depute-review --example gate -- 1
//! ```

#![allow(clippy::print_stdout)]

use depute_review::{Verdict, parse_priority, readable, weigh};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let fail_on = parse_priority(&std::env::args().nth(1).ok_or("usage: gate PRIORITY < ANSWER")?)?;
    let answer = serde_json::from_reader(std::io::stdin())?;
    print!("{}", readable(&answer, &std::env::current_dir()?));
    match weigh(&answer, fail_on) {
        Verdict::Passes => Ok(()),
        Verdict::Fails => Err("the change does not pass".into()),
        Verdict::Incomplete(why) => Err(why.into()),
    }
}
