//! From a grant to a started run.

use std::collections::HashSet;
use std::path::PathBuf;
use std::time::Instant;

use agent_admission::Limits;
use agent_policy::{Access, Grant, Tool};
use jiff::Timestamp;
use serde::Serialize;

use crate::boundary::{Privacy, ProjectSignIn, Scope, kernel_rules};
use crate::run_spec::RunSpec;
use crate::store::StoredTerms;
use crate::supervise::{Brief, Feed, Files, Work, hand_over};
use crate::{Attempt, BatchTask, Caller, Detach, Error, Record, Result, RunId, Server, Store};
use crate::{Subject, Targets, Until};
use depute_targets::{COMMAND, Image, Learned, Skill, Turn};
use depute_worktree::{Worktree, project_root};

/// The most tasks of a batch in flight, each of which keeps one file open in its feeder.
const MOST_JOBS: usize = 500;
const LONGEST_TITLE: usize = 120;

/// Starts runs.
#[derive(Clone, Debug)]
pub struct Runner {
    /// Where runs are kept.
    pub store: Store,
    /// The bounds on all of that store's runs.
    pub limits: Limits,
    /// The programs that can be run.
    pub targets: Targets,
    /// The program that supervises them.
    pub detach: Detach,
    /// The MCP server for children that have a shell or may start others. It must take `--via SOCKET`, to
    /// [`relay`](crate::relay), and `--for-run ID`, to serve a [`NestedCaller`](crate::NestedCaller).
    pub server: Option<Server>,
}

/// What a run needs beyond its grant.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Wait for a slot instead of being refused.
    pub queue: bool,
    /// The run that this one follows up. Take the grant from its [`Store::follow_up`].
    pub resumes: Option<Record>,
    /// The run that starts this one.
    pub parent: Option<RunId>,
    /// Kept as [`Record::fail_on`].
    pub fail_on: Option<u8>,
    /// What to call the run, if not by the first line of its prompt.
    pub title: Option<String>,
    /// Added to the run's notes.
    pub notes: Vec<String>,
    /// The rules of its directory, where they have been read already.
    pub privacy: Option<Privacy>,
    /// Absolute paths of files that are known to hold secrets, such as those that a diff withheld.
    pub secrets: Vec<PathBuf>,
    /// The instruction files to send: what each is called, and its text.
    pub instructions: Vec<(String, String)>,
    /// The agent's skills. It may read their folders.
    pub skills: Vec<Skill>,
    /// The folder of a plugin, other than the agent's own, whose files the task refers to.
    pub plugin_root: Option<PathBuf>,
    /// The images that go with the task.
    pub images: Vec<Image>,
    /// The commit whose files a reader is to see in place of the working tree.
    pub revision: Option<String>,
    /// A line for a shell that prepares a new worktree, in the sandbox for commands and with the network.
    pub setup: Option<String>,
}

/// Whether a run depends on its starter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// It reports activity to its [`Caller`], and is cancelled if that is dropped or dies.
    Attended,
    /// It goes on alone, and publishes an event when it ends.
    Background,
}

/// A run that is checked and ready. Nothing has been started or written for it.
#[derive(Clone, Debug)]
pub struct Job(Box<RunSpec>);

/// A run that starts others through a [`Coordinator`](crate::Coordinator), and counts as one start.
#[derive(Clone, Debug)]
pub struct Coordinated {
    /// What to call it.
    pub title: String,
    /// The directory that it is started for.
    pub cwd: PathBuf,
    /// Added to its notes.
    pub notes: Vec<String>,
    /// Kept as [`Record::fail_on`].
    pub fail_on: Option<u8>,
    /// The read-only jobs that it may start, any number of times and each time with its own task.
    pub jobs: Vec<Job>,
    /// The files that those see.
    pub files: Files,
    /// What the coordinator is told.
    pub input: Vec<u8>,
    /// Its [report](Store::report) until it saves another.
    pub report: serde_json::Value,
    /// Stored with it, as [`Store::kept`].
    pub kept: Vec<u8>,
}

/// A run or batch that has been accepted.
#[derive(Debug)]
pub struct Started {
    /// What to wait for.
    pub subject: Subject,
    /// The line to it, when it is attended. A batch reports the id of each run that ends.
    pub caller: Option<Caller>,
}

/// The process that a [`Job`] would start.
#[derive(Clone, Debug, Serialize)]
pub struct Preview {
    /// The program and its arguments.
    pub command: Vec<String>,
    /// Whether the kernel confines it. Codex brings its own sandbox instead.
    pub confined: bool,
    /// Where it may write, besides its `TMPDIR` and a directory that it was granted.
    pub writable: Vec<PathBuf>,
    /// What it may read, besides the system and toolchains.
    pub readable: Vec<PathBuf>,
    /// What it can't read there.
    pub hidden: Vec<PathBuf>,
    /// What a writer can't change in its directory.
    pub protected: Vec<PathBuf>,
    /// The instruction files that it is sent.
    pub instructions: Vec<String>,
    /// The skills that it is sent.
    pub skills: Vec<String>,
    /// The variables that it doesn't inherit.
    pub removed_env: Vec<String>,
    /// The line that prepares its worktree.
    pub setup: Option<String>,
}

impl Runner {
    /// Checks all that can be checked before a start.
    pub fn prepare(&self, grant: &Grant, options: Options) -> Result<Job> {
        let cwd = grant.cwd().to_owned();
        if cwd.to_str().is_none() {
            return Err(Error::BadPath { path: cwd, why: "its name is not UTF-8".into() });
        }
        let deadline = Instant::now().checked_add(grant.timeout());
        // A follow-up stays where its conversation is.
        let isolate = grant.isolate() && options.resumes.is_none();
        if isolate {
            Worktree::check(&cwd, deadline)?;
        } else if grant.isolate()
            && options.resumes.iter().all(|earlier| earlier.worktree.is_none())
        {
            let why =
                "A check needs a worktree, and this conversation writes in place. Start a new run.";
            return Err(Error::Unenforceable(why.into()));
        }
        if grant.shell().is_some() && self.server.is_none() {
            return Err(Error::Unenforceable(
                "A shell needs the MCP server of `depute`, and this program names none.".into(),
            ));
        }
        let privacy = options.privacy.map_or_else(|| self.store.privacy(&cwd, &[]), Ok)?;
        let mut scope = Scope::new(grant, &privacy)?;
        let worktree = options.resumes.as_ref().and_then(|earlier| earlier.worktree.clone());
        let run_id = RunId::random();
        let mut job = self.targets.assign(self.store.environment(), grant, run_id.as_str())?;
        let facts = job.driver().facts();
        let mut record = Record {
            conversation: options.resumes.map_or(run_id.clone(), |earlier| earlier.conversation),
            run_id,
            title: options.title.unwrap_or_else(|| title_of(grant.prompt())),
            agent: grant.agent().definition.name.clone(),
            source: grant.agent().source,
            target: grant.target().to_owned(),
            driver: Some(facts.name.to_owned()),
            model: grant.model().map(str::to_owned),
            role: grant.role(),
            access: grant.access(),
            project: project_root(&cwd),
            cwd,
            worktree,
            parent: options.parent,
            batch: None,
            is_coordinator: false,
            background: false,
            fail_on: options.fail_on,
            created_at: Timestamp::now(),
            started_at: None,
            notes: [grant.notes(), &options.notes].concat(),
            attempts: Vec::new(),
            checks: Vec::new(),
            owners: Vec::new(),
            ending: None,
        };

        let sign_in = ProjectSignIn::find(&job, &privacy, deadline)?;
        record.notes.extend(sign_in.notes);
        scope.secrets = [options.secrets, sign_in.secret].concat();
        (job.settings_dirs, job.own_settings) = (privacy.settings_dirs, sign_in.own);
        let needed =
            options.skills.iter().flat_map(|skill| skill.plugin_root.iter().chain([&skill.dir]));
        let needed = needed.chain(&options.plugin_root);
        scope.needed.extend(needed.flat_map(|dir| dir.canonicalize()));
        (job.instructions, job.skills, job.images) =
            (options.instructions, options.skills, options.images);
        if !facts.takes_images && !job.images.is_empty() {
            let why =
                format!("The target \"{}\" takes no images. Choose another target.", record.target);
            return Err(Error::Unenforceable(why));
        }
        Ok(Job(Box::new(RunSpec {
            job,
            scope,
            revision: options.revision.filter(|_| grant.access() == Access::ReadOnly),
            terms: facts.has_conversations.then(|| StoredTerms(grant.follow_up())),
            server: self
                .server
                .clone()
                .filter(|_| grant.tools().contains(&Tool::Task) || grant.shell().is_some()),
            fallbacks: Vec::new(),
            shell: grant.shell().cloned(),
            setup: options.setup.filter(|_| isolate),
            record,
            store: self.store.clone(),
            limits: self.limits,
            // A nested run that queued could wait for the slot of the run that waits for it.
            queue: options.queue && grant.depth() == 1,
            attended: false,
            shared_copy: None,
            is_continuation: false,
            isolate,
        })))
    }

    /// Returns as soon as the run has a slot or a place in the queue.
    pub fn start(&self, Job(mut spec): Job, mode: Mode) -> Result<Started> {
        spec.attended = mode == Mode::Attended;
        spec.record.background = mode == Mode::Background;
        self.hand_over(Subject::Run(spec.record.run_id.clone()), Work::Run(spec), mode)
    }

    /// Queues named jobs, `at_once` at a time, from a process of their own.
    pub fn start_batch(
        &self,
        mut jobs: Vec<(String, Job)>,
        at_once: usize,
        mode: Mode,
    ) -> Result<Started> {
        let (batch_id, mut tasks) = (RunId::random(), Vec::new());
        for (id, Job(spec)) in &mut jobs {
            spec.queue = spec.record.parent.is_none();
            spec.record.background = mode == Mode::Background;
            spec.record.batch = Some(batch_id.clone());
            tasks.push(BatchTask { id: id.clone(), record: spec.record.clone(), accepted: false });
        }
        let feed = Feed {
            store: self.store.clone(),
            batch_id,
            jobs: at_once.clamp(1, MOST_JOBS),
            attended: mode == Mode::Attended,
        };
        let dir = self.store.batch_dir(&feed.batch_id);
        let subject = Subject::Batch(feed.batch_id.clone());
        let spooled = dir.create(&tasks).and_then(|()| feed.spool(jobs.iter().map(|j| &*j.1.0)));
        spooled
            .and_then(|()| self.store.add_to_index(&feed.batch_id))
            .and_then(|()| self.hand_over(subject, Work::Batch(feed), mode))
            .inspect_err(|_| dir.remove())
    }

    /// Starts a process that runs the function given to [`serve_with`](crate::serve_with).
    pub fn start_coordinator(&self, work: Coordinated, mode: Mode) -> Result<Started> {
        let mut jobs: Vec<_> = work.jobs.into_iter().map(|Job(spec)| *spec).collect();
        jobs.iter_mut().for_each(|spec| spec.job.prompt.clear());
        let first =
            jobs.first().filter(|_| jobs.iter().all(|spec| spec.record.access == Access::ReadOnly));
        let first =
            first.ok_or(Error::Unenforceable("A coordinator takes read-only jobs.".into()))?;
        let listed = |name: fn(&Record) -> &str| {
            let mut seen = HashSet::new();
            jobs.iter()
                .map(|spec| name(&spec.record))
                .filter(|name| seen.insert(*name))
                .collect::<Vec<_>>()
                .join(",")
        };
        let id = RunId::random();
        let record = Record {
            run_id: id.clone(),
            conversation: id.clone(),
            title: work.title,
            agent: listed(|record| &record.agent),
            target: listed(|record| &record.target),
            driver: Some(COMMAND.facts().name.to_owned()),
            model: None,
            cwd: work.cwd,
            is_coordinator: true,
            background: mode == Mode::Background,
            fail_on: work.fail_on,
            notes: work.notes,
            ..first.record.clone()
        };
        let dir = self.store.run_dir(&id);
        let brief = Brief {
            record,
            jobs,
            files: work.files,
            store: self.store.clone(),
            limits: self.limits,
        };
        dir.store_for_coordinator(&work.input, &work.report, &work.kept)
            .and_then(|()| {
                self.hand_over(Subject::Run(id), Work::Coordinator(Box::new(brief)), mode)
            })
            .inspect_err(|_| drop(dir.remove()))
    }

    fn hand_over(&self, subject: Subject, work: Work, mode: Mode) -> Result<Started> {
        let caller = hand_over(&work, &self.detach, self.store.environment())?;
        if caller.is_none() {
            // The run exists if its supervisor got as far as its record. The guard then ends it.
            self.store.wait(std::slice::from_ref(&subject), Until::All, None, &[])?;
            let died = Error::System("start the run: its supervisor died".into());
            self.store.record(subject.id()).map_err(|_| died)?;
            self.store.ensure_indexed(subject.id());
        }
        Ok(Started { subject, caller: caller.filter(|_| mode == Mode::Attended) })
    }
}

impl Job {
    /// The record that the run will begin with.
    pub fn record(&self) -> &Record {
        &self.0.record
    }

    /// Lets it go to the target of `other`, which is the same job, if its own and those added before
    /// are out of quota, signed out or without a sandbox.
    pub fn fall_back_to(&mut self, Job(mut other): Job) {
        let id = &self.0.record.run_id;
        if let Some(job) = other.job.with_task(id.as_str(), other.job.prompt.clone()) {
            (other.job, other.record.run_id, other.record.conversation) =
                (job, id.clone(), id.clone());
            self.0.fallbacks.push(*other);
        }
    }

    /// The targets that it may go to.
    pub fn fallbacks(&self) -> Vec<&str> {
        self.0.fallbacks.iter().map(|spec| spec.record.target.as_str()).collect()
    }

    /// Adds to its record: notes, and the targets that it has fallen back from already.
    pub fn add_history(&mut self, notes: Vec<String>, attempts: Vec<Attempt>) {
        self.0.record.notes.extend(notes);
        self.0.record.attempts.extend(attempts);
    }

    /// What the instruction files that it is sent are called.
    pub fn instruction_names(&self) -> Vec<String> {
        self.0.job.instructions.iter().map(|(name, _)| name.clone()).collect()
    }

    /// What it would start. This starts no CLI, so Codex's line lacks the MCP servers to turn off,
    /// and it makes no copy, so the paths are those of the user's own tree.
    pub fn preview(&self) -> Result<Preview> {
        let spec = &*self.0;
        let (job, cwd) = (&spec.job, &spec.record.cwd);
        let session = spec.store.conversation_state(&spec.record.conversation)?.session;
        let boundary = &spec.scope.scan(job, &spec.store, cwd, None)?;
        let turn = Turn {
            job,
            folders: &spec.folders(),
            boundary,
            isolated: !spec.writes_in_place(),
            cwd,
            prompt: "",
            images: &job.images,
            session: session.as_deref(),
            server: spec.server.clone(),
            learned: &Learned { servers: "[]".to_owned(), ..Learned::default() },
        };
        let call = turn.invocation()?;
        let program = job.program.path.to_string_lossy().into_owned();
        Ok(Preview {
            confined: kernel_rules(&turn, &call).map_err(Error::Unenforceable)?.is_some(),
            readable: boundary.workspace().cloned().collect(),
            hidden: boundary.hidden.clone(),
            protected: [&boundary.protected[..], &boundary.read_only].concat(),
            instructions: self.instruction_names(),
            skills: job.skills.iter().map(|skill| skill.name.clone()).collect(),
            removed_env: call.withheld(job),
            setup: spec.setup.clone(),
            writable: [&call.writable[..], &job.program.writable].concat(),
            command: [program].into_iter().chain(call.args).collect(),
        })
    }
}

/// A task's first line, kept short.
pub fn title_of(prompt: &str) -> String {
    let line = prompt.trim_start().lines().next().unwrap_or_default();
    crate::shorten(line, LONGEST_TITLE)
}
