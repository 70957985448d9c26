//! `commands list` and `commands show`.

use depute::agents::{Command, Entry};
use depute::{Exit, Result};
use serde_json::Value;

use super::Globals;
use super::agents::{origin_json, origin_words, warn_of};
use crate::args::Workflows;
use crate::show::table::{fields, table};

pub(super) fn dispatch(command: Workflows, globals: &Globals) -> Result<Exit> {
    let depute = globals.depute()?;
    let catalog = depute.commands()?;
    let Workflows::Show { name } = command else {
        warn_of(&catalog.skipped);
        let rows = catalog.entries.iter().map(|Entry { definition, source, .. }| {
            [definition.name.clone(), source.name().into(), definition.template.description.clone()]
        });
        let all: Vec<_> = catalog.entries.iter().map(to_json).collect();
        return Ok(globals.print(&all, || table(["NAME", "SOURCE", "DESCRIPTION"], rows.collect())));
    };

    let found = depute.command(&name)?;
    let is_it = |entry: &&Entry<Command>| {
        entry.definition.name == found.entry.definition.name
            && entry.origin() == found.entry.origin()
    };
    let entry = catalog.entries.iter().find(is_it).unwrap_or(&found.entry);
    let template = &entry.definition.template;
    let mut object = to_json(entry);
    object["template"] = template.body.clone().into();
    Ok(globals.print(&object, || {
        let about = fields([
            ("name", entry.definition.name.clone()),
            ("description", template.description.clone()),
            ("from", origin_words(&entry.origin())),
            ("shadows", entry.shadows.iter().map(origin_words).collect::<Vec<_>>().join("\n")),
        ]);
        format!("{about}\n{}", template.body)
    }))
}

fn to_json(entry: &Entry<Command>) -> Value {
    let mut object = origin_json(&entry.origin());
    object["name"] = entry.definition.name.clone().into();
    object["description"] = entry.definition.template.description.clone().into();
    object["shadows"] = entry.shadows.iter().map(origin_json).collect();
    object
}
