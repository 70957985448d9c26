//! `logs`.

use std::io::Read;

use depute::store::{Activity, Record, Subject};
use depute::text::Lines;
use depute::waiting::{Until, Watch};
use depute::{Exit, Result};
use serde_json::{Value, json};

use super::Globals;
use crate::args::Logs;
use crate::show;

pub(super) fn print(args: &Logs, globals: &Globals) -> Result<Exit> {
    let runs = globals.runs()?;
    let store = runs.store();
    let record = runs.record(&runs.find(&args.id)?)?;
    let mut run = store.waiter(&[Subject::Run(record.run_id.clone())]);
    let mut watch = (args.follow && record.ending.is_none()).then(Watch::new).transpose()?;
    if let Some(watch) = &mut watch {
        store.watch_run(watch, &record.run_id)?;
    }

    let (mut log, mut lines, mut buffer) =
        (store.log(&record.run_id), Lines::default(), vec![0; 1 << 16]);
    let mut page =
        Page { record: &record, json: globals.json, text: String::new(), mid_line: false };
    while show::is_read() {
        match (log.read(&mut buffer)?, &mut watch) {
            (length @ 1.., _) => lines.push(&buffer[..length], |line| page.add(line)),
            (_, None) => break,
            (_, Some(following)) => {
                let ended = run.wait(Until::All, None, &[following.wake()])?;
                following.drain();
                watch.take_if(|_| ended);
            }
        }
        page.flush();
    }
    if !lines.is_empty() {
        lines.push(b"\n", |line| page.add(line));
    }
    page.end_line();
    page.flush();
    Ok(Exit::Done)
}

struct Page<'a> {
    record: &'a Record,
    json: bool,
    text: String,
    mid_line: bool,
}

impl Page<'_> {
    fn add(&mut self, line: &[u8]) {
        let text = String::from_utf8_lossy(line);
        if self.json {
            let event = serde_json::from_str(&text).ok().filter(Value::is_object);
            let wrapped = || json!({ "type": "text", "text": text.trim_end_matches('\n') });
            return show::json_line(&event.unwrap_or_else(wrapped));
        }
        let Some(activities) = self.record.activities(line) else {
            self.end_line();
            return self.text += &text;
        };
        for activity in activities {
            match (activity.headline(), activity) {
                (_, Activity::SaidMore(piece)) => {
                    self.mid_line = !piece.ends_with('\n');
                    self.text += &piece;
                }
                (Some(whole), _) | (_, Activity::Said(whole)) => {
                    self.end_line();
                    self.text.extend([whole.trim_end(), "\n"]);
                }
                _ => {}
            }
        }
    }

    fn end_line(&mut self) {
        if std::mem::take(&mut self.mid_line) {
            self.text.push('\n');
        }
    }

    fn flush(&mut self) {
        show::text(&std::mem::take(&mut self.text));
    }
}
