//! `events` and `events ack`.

use depute::store::Event;
use depute::{Exit, Result};
use serde_json::json;

use super::Globals;
use crate::args::{Events, EventsAction};
use crate::show;

pub(super) fn dispatch(args: Events, globals: &Globals) -> Result<Exit> {
    let runs = globals.runs()?;
    if let Some(EventsAction::Ack { mut ids, all }) = args.action {
        if all {
            ids = runs.events()?.iter().map(|event| event.event_id.to_string()).collect();
        }
        let done = ids.iter().map(|id| runs.acknowledge(id));
        let done = done.collect::<Result<Vec<_>, _>>()?;
        let count = || format!("Acknowledged: {}", done.len());
        return Ok(globals.print(&json!({ "acknowledged": done }), count));
    }
    if args.follow {
        runs.store().follow_events(&runs.project()?, |event| {
            if globals.json {
                show::json_line(event)
            } else {
                show::line(readable(event))
            }
            show::is_read()
        })?;
        return Ok(Exit::Done);
    }
    let events = runs.events()?;
    if events.is_empty() && !globals.json {
        show::remark("No events.");
        return Ok(Exit::Done);
    }
    Ok(globals.print(&events, || events.iter().map(readable).collect::<Vec<_>>().join("\n")))
}

fn readable(event: &Event) -> String {
    format!("{}  {:9}  {}: {}", event.event_id, event.state.name(), event.agent, event.title)
}
