//! `agent_start`.

use agent_exec::{Detach, Mode, Subject, Until};
use agent_policy::Refusal;
use serde_json::{Map, Value};

use super::arguments::{checked, is_blank};
use super::calls::Call;
use super::tools::Tool;
use depute::app::App;
use depute::batch_file::{self, Fields};
use depute::intake::{Intake, Prepared, skipped};
use depute::problem::{Problem, Result};
use depute::span;

/// The tool's names for two of a task's fields.
const RENAMED: [(&str, &str); 2] = [("allowed_tools", "tools"), ("reasoning_effort", "thinking")];

enum Begun {
    Work(Subject),
    Nothing(String),
}

impl Call {
    pub(super) fn start(&self, mut arguments: Fields) -> Result<Value> {
        let app = App::load(Detach::Exec)?;
        let intake = Intake::new(&app, &self.parent, self.session.run.clone())?;
        let patience = arguments.parsed("wait", span::parse)?.unwrap_or_default();
        let queue = arguments.take("queue")?.unwrap_or_default();
        let resume = arguments.text("resume")?;
        let tasks = arguments.take::<Vec<Value>>("tasks")?;
        let shared = as_task(arguments);

        let begun = match (tasks, resume) {
            (Some(_), Some(_)) => {
                return Err(Problem::input("Give `tasks` or `resume`, not both."));
            }
            (Some(tasks), None) => self.batch(&app, intake, shared, tasks)?,
            (None, resume) => self.single(&app, intake, shared, resume, queue)?,
        };
        let subject = match begun {
            Begun::Work(subject) => subject,
            Begun::Nothing(why) => return Ok(skipped(&why)),
        };
        self.session.unread.add(subject.clone());
        if !patience.is_zero() {
            self.block(std::slice::from_ref(&subject), Until::All, patience)?;
        }
        self.page(&subject, 0)
    }

    fn single(
        &self,
        app: &App,
        mut intake: Intake,
        fields: Map<String, Value>,
        resume: Option<String>,
        queue: bool,
    ) -> Result<Begun> {
        let names_a_directory = fields.contains_key("cwd");
        let mut order = batch_file::order(fields, &self.boundary)?;
        (order.resumes, order.queue) = (resume.map(|id| self.run(&id)).transpose()?, queue);
        if let Some(earlier) = &order.resumes {
            self.boundary.check(&earlier.cwd)?;
            if names_a_directory && order.request.cwd != earlier.cwd {
                return Err(Refusal::Unchangeable("directory").into());
            }
        }
        Ok(match intake.prepare(order)? {
            Prepared::Ready(_, job) => {
                Begun::Work(app.runner.start(job, Mode::Background)?.subject)
            }
            Prepared::NothingToReview(why) => Begun::Nothing(why),
        })
    }

    fn batch(
        &self,
        app: &App,
        mut intake: Intake,
        mut shared: Map<String, Value>,
        tasks: Vec<Value>,
    ) -> Result<Begun> {
        if self.session.run.is_some() {
            let message = "`tasks` go through the queue, which a run's own starts may not.";
            return Err(Problem::input(message).hint("Start them one by one."));
        }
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

        let tasks = intake.prepare_all(batch_file::orders(shared.into(), &self.boundary)?)?;
        if let Some(why) = tasks.nothing_to_do() {
            return Ok(Begun::Nothing(why.to_owned()));
        }
        let (jobs, at_once) = (tasks.into_jobs(), app.runner.limits.max_active);
        Ok(Begun::Work(app.runner.start_batch(jobs, at_once, Mode::Background)?.subject))
    }
}

fn as_task(Fields(mut fields): Fields) -> Map<String, Value> {
    for (parameter, key) in RENAMED {
        let value = fields.shift_remove(parameter);
        fields.extend(value.map(|value| (key.to_owned(), value)));
    }
    fields
}
