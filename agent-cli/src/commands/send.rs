//! `send`.

use depute::{Exit, Result};
use serde_json::json;

use super::Globals;
use crate::args::Message;
use crate::show;

pub(super) fn run(args: &Message, globals: &Globals) -> Result<Exit> {
    let runs = globals.runs()?;
    let record = runs.record(&runs.find_in_project(&args.id)?)?;
    let delivery = runs.send(&record, &args.text)?;
    if globals.json {
        show::json(&json!({ "run_id": record.run_id, "delivery": delivery }));
    } else {
        show::line(delivery);
    }
    Ok(Exit::Done)
}
