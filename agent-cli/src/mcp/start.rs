//! `agent_start` and `agent_review`.

use depute::data::Fields;
use depute::fields::FIELDS;
use depute::store::Subject;
use depute::waiting::Until;
use depute::{Depute, Mode, Problem, Result, batch_file, span};
use serde_json::{Map, Value};

use super::arguments::{checked, is_blank};
use super::calls::Call;
use super::tools::Tool;
use crate::program;

impl Call {
    pub(super) fn start(&self, tool: Tool, mut arguments: Fields) -> Result<Value> {
        let depute = program::open(self.runs.caller().clone())?;
        depute.check_depth()?;
        let patience = arguments.parsed("wait", span::parse)?.unwrap_or_default();
        let subject = match arguments.take::<Vec<Value>>("tasks")? {
            Some(_) if arguments.0.contains_key("resume") => {
                return Err(Problem::input("Give `tasks` or `resume`, not both."));
            }
            Some(tasks) => self.batch(&depute, as_task(arguments), tasks)?,
            None => {
                let order =
                    Fields(as_task(arguments)).into_order(tool.fields(), self.runs.caller())?;
                let earlier = order.resumes.as_deref().and_then(|id| self.run(id).ok());
                if tool == Tool::Review || earlier.is_some_and(|run| run.is_coordinator) {
                    depute
                        .start_review(depute.authorize_review(order)?, Mode::Background)?
                        .subject()
                        .clone()
                } else {
                    depute.start(depute.authorize(order)?, Mode::Background)?.subject().clone()
                }
            }
        };
        self.session.unread.add(subject.clone());
        if !patience.is_zero() {
            self.block(std::slice::from_ref(&subject), Until::All, patience)?;
        }
        self.page(&subject, 0)
    }

    fn batch(
        &self,
        depute: &Depute,
        mut shared: Map<String, Value>,
        tasks: Vec<Value>,
    ) -> Result<Subject> {
        // Tasks always queue.
        shared.shift_remove("queue");
        let task = |task: Value| {
            let Value::Object(mut fields) = task else { return Ok(task) };
            let id = fields.shift_remove_entry("id").filter(|(_, id)| !is_blank(id));
            let mut fields = as_task(checked(Tool::Start, fields)?);
            fields.extend(id);
            Ok(Value::Object(fields))
        };
        let tasks = tasks.into_iter().map(task).collect::<Result<Vec<_>>>()?;
        // Beside tasks with prompts of their own, the call's prompt is what they all need to know.
        if tasks.iter().all(|task| task.is_string() || task["prompt"].is_string()) {
            let context = shared.shift_remove("prompt");
            shared.extend(context.map(|context| ("context".to_owned(), context)));
        }
        shared.insert("tasks".into(), tasks.into());

        let tasks = depute.authorize_all(batch_file::orders(shared.into(), self.runs.caller())?)?;
        Ok(depute.start_batch(tasks, None, Mode::Background)?.subject().clone())
    }
}

/// With each parameter under the key of its field.
fn as_task(Fields(arguments): Fields) -> Map<String, Value> {
    let key_of = |name: String| {
        let field = FIELDS.iter().find(|field| field.parameter.is_some_and(|own| own.name == name));
        field.map_or(name, |field| field.key.to_owned())
    };
    arguments.into_iter().map(|(name, value)| (key_of(name), value)).collect()
}
