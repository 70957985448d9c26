//! Jobs written as data: a batch file, or the arguments of an MCP call.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use agent_policy::{Request, UnknownWord};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::order::{Attachment, Order};
use crate::problem::{Problem, Result};
use crate::span;

const MOST_TASKS: usize = 10_000;

/// Finds what a task names by path. A front end may refuse some places.
pub trait Locator {
    /// The directory to work in, with its links resolved.
    fn directory(&self, written: Option<&Path>) -> Result<PathBuf>;
    /// The file to attach, with `cwd` as the start of a relative path.
    fn attachment(&self, cwd: &Path, written: &Path) -> Result<Attachment>;
    /// A schema that was given as a string.
    fn schema(&self, written: &str) -> Result<Value>;
}

/// Named values. Reading one takes it out.
pub struct Fields(pub Map<String, Value>);

const KEYS: [&str; 21] = [
    "id", "agent", "prompt", "context", "command", "target", "role", "access", "model", "thinking",
    "tools", "timeout", "plan", "schema", "web", "isolate", "diff", "attach", "cwd", "add_dirs",
    "fail_on",
];

/// The orders of `tasks`, each of which takes the other top-level fields as its defaults.
pub fn orders(batch: Value, locator: &dyn Locator) -> Result<Vec<(String, Order)>> {
    let shape = "A batch is a mapping with a list of `tasks`, each with a `prompt`.";
    let Value::Object(mut shared) = batch else { return Err(Problem::input(shape)) };
    let tasks = match shared.shift_remove("tasks") {
        Some(Value::Array(tasks)) if !tasks.is_empty() => tasks,
        _ => return Err(Problem::input(shape)),
    };
    if tasks.len() > MOST_TASKS {
        return Err(Problem::input(format!("A batch holds at most {MOST_TASKS} tasks.")));
    }
    if shared.contains_key("jobs") {
        return Err(Problem::input("Unknown key `jobs`.").hint("Pass --jobs to `depute batch`."));
    }
    let mut ids = HashSet::new();
    let each = |(number, task): (usize, Value)| {
        let mut fields = shared.clone();
        match task {
            Value::Object(own) => fields.extend(own.into_iter().filter(|(_, v)| !v.is_null())),
            Value::String(_) => drop(fields.insert("prompt".into(), task)),
            _ => return Err(Problem::input(shape).within(format!("task {number}"))),
        }
        if fields.get("id").is_some_and(Value::is_f64) {
            let problem = wrong("id", "as a number, 1.10 would be 1.1").hint("Put it in quotes.");
            return Err(problem.within(format!("task {number}")));
        }
        let id = Fields(fields.shift_remove_entry("id").into_iter().collect())
            .text("id")?
            .unwrap_or_else(|| number.to_string());
        if !ids.insert(id.clone()) {
            return Err(Problem::input(format!("Two tasks have the id \"{id}\".")));
        }
        let order =
            order(fields, locator).map_err(|problem| problem.within(format!("task {id}")))?;
        Ok((id, order))
    };
    (1..).zip(tasks).map(each).collect()
}

/// YAML takes the rest of `prompt: Fix issue #12` for a comment, which its author didn't mean.
pub fn check_uncut(text: &str, batch: &Value) -> Result<()> {
    let tasks = batch["tasks"].as_array().into_iter().flatten().chain([batch]);
    let words = tasks.flat_map(|task| [task, &task["prompt"], &task["context"]]);
    let words: HashSet<_> = words.filter_map(Value::as_str).collect();
    for (number, line) in (1..).zip(text.lines()) {
        let Some((kept, lost)) = line.split_once(" #") else { continue };
        let kept = kept.trim().trim_start_matches("- ");
        let value = kept.strip_prefix("prompt:").or(kept.strip_prefix("context:")).unwrap_or(kept);
        if lost.starts_with(|c: char| !c.is_whitespace()) && words.contains(value.trim()) {
            let message = format!("on line {number}, YAML drops \"#{lost}\" as a comment.");
            return Err(Problem::input(message).hint("Put the text in quotes."));
        }
    }
    Ok(())
}

/// The order that one task describes. An unknown key is refused.
pub fn order(fields: Map<String, Value>, locator: &dyn Locator) -> Result<Order> {
    if let Some(unknown) = fields.keys().find(|key| !KEYS.contains(&key.as_str())) {
        let known = format!("The keys are {}.", KEYS.join(", "));
        return Err(Problem::input(format!("Unknown key `{unknown}`.")).hint(known));
    }
    let mut fields = Fields(fields);
    let prompt = fields.text("prompt")?.unwrap_or_default();
    let cwd = locator.directory(fields.take::<PathBuf>("cwd")?.as_deref())?;
    let added = fields.list("add_dirs", |dir| vec![dir.to_owned()])?.unwrap_or_default();
    let request = Request {
        prompt,
        add_dirs: added
            .iter()
            .map(|dir| locator.directory(Some(&cwd.join(dir))))
            .collect::<Result<_>>()?,
        cwd,
        target: fields.text("target")?,
        role: fields.word("role")?,
        access: fields.word("access")?,
        model: fields.text("model")?,
        thinking: fields.word("thinking")?,
        tools: fields.list("tools", agent_def::tool_list)?,
        timeout: fields.parsed("timeout", span::parse)?,
        plan: fields.flag("plan")?,
        schema: match fields.take("schema")? {
            Some(Value::String(path)) => Some(locator.schema(&path)?),
            inline => inline,
        },
        web: fields.flag("web")?,
        isolate: fields.flag("isolate")?,
    };
    let paths = fields.list("attach", |path| vec![path.to_owned()])?.unwrap_or_default();
    let attachments = paths.iter().map(|path| locator.attachment(&request.cwd, path.as_ref()));
    let attachments = attachments.collect::<Result<_>>()?;
    Ok(Order {
        agent: fields.text("agent")?,
        request,
        context: fields.text("context")?.filter(|context| !context.trim().is_empty()),
        command: fields.text("command")?,
        diff: match fields.0.get("diff") {
            Some(&Value::Bool(wanted)) => wanted.then(String::new),
            _ => fields.text("diff")?,
        },
        attachments,
        fail_on: fields.parsed("fail_on", depute_review::parse_priority)?,
        ..Order::default()
    })
}

impl Fields {
    /// The value of `key`, if it has one.
    pub fn take<T: for<'de> Deserialize<'de>>(&mut self, key: &str) -> Result<Option<T>> {
        let value = self.0.shift_remove(key).unwrap_or_default();
        serde_json::from_value(value).map_err(|error| wrong(key, error))
    }

    /// YAML reads `id: 7` as a number, which its author didn't mean.
    pub fn text(&mut self, key: &str) -> Result<Option<String>> {
        if let Some(number @ Value::Number(_)) = self.0.get_mut(key).filter(|_| key != "prompt") {
            *number = number.to_string().into();
        }
        self.take(key)
    }

    /// The text of `key`, as `parse` reads it.
    pub fn parsed<T, E: ToString>(
        &mut self,
        key: &str,
        parse: impl Fn(&str) -> Result<T, E>,
    ) -> Result<Option<T>> {
        self.text(key)?.map(|text| parse(&text).map_err(|error| wrong(key, error))).transpose()
    }

    /// Older YAML, which many people know, also has `yes` and `no`.
    fn flag(&mut self, key: &str) -> Result<bool> {
        match self.0.get(key).and_then(Value::as_str) {
            Some("yes") => Ok(true),
            Some("no") => Ok(false),
            _ => Ok(self.take(key)?.unwrap_or_default()),
        }
    }

    fn word<T: std::str::FromStr<Err = UnknownWord>>(&mut self, key: &str) -> Result<Option<T>> {
        self.parsed(key, str::parse)
    }

    /// A list, or one string that `split` divides.
    pub fn list(
        &mut self,
        key: &str,
        split: fn(&str) -> Vec<String>,
    ) -> Result<Option<Vec<String>>> {
        if let Some(value) = self.0.get_mut(key)
            && let Some(text) = value.as_str()
        {
            *value = split(text).into();
        }
        self.take(key)
    }
}

fn wrong(key: &str, why: impl ToString) -> Problem {
    Problem::input(format!("`{key}` is wrong: {}.", why.to_string()))
}
