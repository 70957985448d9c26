//! `events` and `events ack`.

use agent_exec::Event;
use serde_json::json;

use super::Globals;
use crate::args::{Events, EventsAction};
use crate::show;
use depute::app;
use depute::problem::{Exit, Result};

pub(super) fn dispatch(args: Events, globals: &Globals) -> Result<Exit> {
    let (store, project) = (app::store()?, depute_worktree::project_root(&globals.cwd()?));
    if let Some(EventsAction::Ack { mut ids, all }) = args.action {
        if all {
            ids = store.events(&project).iter().map(|event| event.event_id.to_string()).collect();
        }
        let done = ids.iter().map(|id| store.acknowledge(&project, id));
        let done = done.collect::<Result<Vec<_>, _>>()?;
        let count = || format!("Acknowledged: {}", done.len());
        return Ok(globals.print(&json!({ "acknowledged": done }), count));
    }
    if args.follow {
        store.follow_events(&project, |event| {
            if globals.json {
                show::json_line(event)
            } else {
                show::line(readable(event))
            }
            show::is_read()
        })?;
        return Ok(Exit::Done);
    }
    let events = store.events(&project);
    if events.is_empty() && !globals.json {
        show::remark("No events.");
        return Ok(Exit::Done);
    }
    Ok(globals.print(&events, || events.iter().map(readable).collect::<Vec<_>>().join("\n")))
}

fn readable(event: &Event) -> String {
    format!("{}  {:9}  {}: {}", event.event_id, event.state.name(), event.agent, event.title)
}
