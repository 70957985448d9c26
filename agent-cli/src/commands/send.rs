//! `send`.

use std::path::Path;

use depute::input::read_input;
use depute::{Exit, Result};
use serde_json::json;

use super::Globals;
use crate::args::Message;
use crate::show;

pub(super) fn run(args: &Message, globals: &Globals) -> Result<Exit> {
    let runs = globals.runs()?;
    let record = runs.record(&runs.find_in_project(&args.id)?)?;
    let message = if args.text == "-" { read_input(Path::new("-"))? } else { args.text.clone() };
    let delivery = runs.send(&record, &message)?;
    if globals.json {
        show::json(&json!({ "run_id": record.run_id, "delivery": delivery }));
    } else {
        show::line(delivery);
    }
    Ok(Exit::Done)
}
