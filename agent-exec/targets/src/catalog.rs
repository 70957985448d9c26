//! Which targets there are on this machine.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use agent_policy::{Grant, MAX_PROMPT_BYTES, TargetKind, TargetProfile};
use serde::Deserialize;

use crate::protected::PROTECTED_NAMES;
use crate::{
    Assignment, COMMAND, DRIVERS, Driver, Environment, Error, Program, Result, Schema, driver,
};

/// The user's settings for one target. A path may begin with `~`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TargetSettings {
    /// The driver. By default that is `command` for a table with a `command`, and otherwise the
    /// one with the target's name.
    pub driver: Option<String>,
    /// Where a vendor's CLI is, if not on `PATH` under its usual name.
    pub program: Option<String>,
    /// A custom target's program and arguments.
    pub command: Option<Vec<String>>,
    /// Variables that it inherits though they look secret. A name may begin or end with `*`.
    pub pass_env: Vec<String>,
    /// Variables that only it gets, as for a second account. An empty value removes one.
    pub env: BTreeMap<String, String>,
    /// More paths that it may write.
    pub writable: Vec<String>,
    /// More paths that it may read, such as a store of secrets that it needs.
    pub readable: Vec<String>,
    /// False lets a custom target read and write anywhere.
    pub confine: Option<bool>,
    /// Aliases, and the model that each stands for.
    pub models: BTreeMap<String, String>,
}

/// The vendors' CLIs and the user's own commands.
#[derive(Clone, Debug)]
pub struct Targets {
    known: Vec<Target>,
    /// The `pass_env` of every target, installed or not.
    pub(crate) passed: Vec<String>,
}

#[derive(Clone, Debug)]
struct Target {
    profile: TargetProfile,
    driver: &'static str,
    env: BTreeMap<String, String>,
    /// `None` if it is not installed.
    program: Option<Program>,
}

impl Targets {
    /// Checks the settings, and looks for each program in `search_path`.
    pub fn new(
        settings: &BTreeMap<String, TargetSettings>,
        search_path: &OsStr,
        home: Option<&Path>,
    ) -> Result<Self> {
        let facts = DRIVERS.iter().map(|driver| driver.facts());
        let built_in: Vec<_> =
            facts.filter(|facts| !facts.is_custom()).map(|facts| facts.name).collect();
        let named = settings.keys().map(String::as_str).filter(|name| !built_in.contains(name));
        let defaults = TargetSettings::default();
        let each = |name: &str| {
            let target = describe(name, settings.get(name).unwrap_or(&defaults), search_path, home);
            target.map_err(|why| Error::BadTarget { target: name.to_owned(), why })
        };
        let known = built_in.iter().copied().chain(named).map(each).collect::<Result<_>>()?;
        Ok(Self { known, passed: settings.values().flat_map(|own| own.pass_env.clone()).collect() })
    }

    /// What policy needs to know of each.
    pub fn profiles(&self) -> Vec<TargetProfile> {
        self.known.iter().map(|target| target.profile.clone()).collect()
    }

    /// The driver of the target `name`.
    pub fn driver(&self, name: &str) -> Option<&'static dyn Driver> {
        driver(self.find(name)?.driver)
    }

    /// The caller's variables `env`, as the target `name` has them.
    pub fn environment(&self, env: &Environment, name: &str) -> Environment {
        self.find(name).map_or_else(|| env.clone(), |target| env.with(&target.env))
    }

    /// The same for each target that has variables of its own.
    pub fn other_environments(&self, env: &Environment) -> Vec<Environment> {
        self.known
            .iter()
            .filter(|target| !target.env.is_empty())
            .map(|target| env.with(&target.env))
            .collect()
    }

    fn find(&self, name: &str) -> Option<&Target> {
        self.known.iter().find(|target| target.profile.name == name)
    }

    /// The job of `grant`, for the run `run_id`.
    pub fn assign(&self, env: &Environment, grant: &Grant, run_id: &str) -> Result<Assignment> {
        let target =
            self.find(grant.target()).ok_or_else(|| Error::NoProgram(grant.target().into()))?;
        let markers = DRIVERS.iter().flat_map(|driver| driver.facts().markers);
        Ok(Assignment {
            run_id: run_id.to_owned(),
            agent: grant.agent().definition.name.clone(),
            driver: target.driver.to_owned(),
            env: self.environment(env, grant.target()),
            protected_names: PROTECTED_NAMES.iter().map(|&name| name.to_owned()).collect(),
            access: grant.access(),
            model: grant.model().map(str::to_owned),
            system_prompt: grant.system_prompt(),
            tools: grant.tools().clone(),
            thinking: grant.thinking(),
            parent_markers: markers.map(|&marker| marker.to_owned()).collect(),
            settings_dirs: Vec::new(),
            own_settings: Vec::new(),
            instructions: Vec::new(),
            skills: Vec::new(),
            images: Vec::new(),
            max_turns: grant.agent().definition.max_turns,
            program: self.program(grant.target())?,
            prompt: grant.prompt().to_owned(),
            timeout: grant.timeout(),
            check: grant.check().cloned(),
            schema: grant.schema().map(Schema::new).transpose()?,
            as_parent: grant.as_parent(),
        })
    }

    pub(crate) fn program(&self, name: &str) -> Result<Program> {
        self.find(name)
            .and_then(|target| target.program.clone())
            .ok_or_else(|| Error::NoProgram(name.into()))
    }
}

impl Assignment {
    /// The same job with another task, for the run `run_id`. `None` if its CLI takes no such length.
    pub fn with_task(&self, run_id: &str, prompt: String) -> Option<Self> {
        let fits = prompt.len() <= MAX_PROMPT_BYTES
            && prompt.chars().count() <= self.driver().facts().max_prompt_chars;
        fits.then(|| Self { run_id: run_id.to_owned(), prompt, ..self.clone() })
    }
}

fn driver_of(name: &str, settings: &TargetSettings) -> Result<&'static dyn Driver, String> {
    let Some(wanted) = &settings.driver else {
        return Ok(driver(name).filter(|_| settings.command.is_none()).unwrap_or(COMMAND));
    };
    driver(wanted).ok_or_else(|| {
        let names: Vec<_> = DRIVERS.iter().map(|driver| driver.facts().name).collect();
        format!("there is no driver {wanted:?}. The drivers are {}", names.join(", "))
    })
}

fn describe(
    name: &str,
    settings: &TargetSettings,
    search_path: &OsStr,
    home: Option<&Path>,
) -> Result<Target, String> {
    let facts = driver_of(name, settings)?.facts();
    let mut profile = TargetProfile {
        kind: facts.kind,
        model_names: facts.model_names,
        providers: facts.providers,
        folders: facts.folders,
        tool_names: facts.tools,
        max_prompt_chars: facts.max_prompt_chars,
        ..TargetProfile::custom(name)
    };
    let (program, args) = match (facts.is_custom(), settings.command.as_deref()) {
        (false, Some(_)) => {
            return Err(format!("the driver {} takes `program`, not `command`", facts.name));
        }
        (false, None) if settings.confine.is_some() => {
            return Err("only a custom target takes `confine`".into());
        }
        (false, None) => (settings.program.as_deref().unwrap_or(facts.name), &[][..]),
        (true, Some([program, args @ ..])) if settings.program.is_none() => {
            profile.kind = TargetKind::Custom { confine: settings.confine.unwrap_or(true) };
            (program.as_str(), args)
        }
        (true, _) => {
            return Err("a custom target needs `command = [\"PROGRAM\", …]`, and no `program`. A vendor's CLI under another name needs `driver`".into());
        }
    };
    profile.models.extend(facts.small_model.map(|model| ("pi/smol".into(), model.into())));
    profile.models.extend(settings.models.clone());

    // A relative path would mean a file of whichever repository is being worked on.
    let absolute = |written: &str| {
        let path = match (Path::new(written).strip_prefix("~"), home) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => PathBuf::from(written),
        };
        path.is_absolute().then_some(path).ok_or(format!("{written:?} must be an absolute path"))
    };
    let path = if program.contains('/') {
        Some(absolute(program)?).filter(|path| is_executable(path))
    } else {
        let dirs = std::env::split_paths(search_path).filter(|dir| dir.is_absolute());
        dirs.map(|dir| dir.join(program)).find(|path| is_executable(path))
    };
    let all = |paths: &[String]| paths.iter().map(|path| absolute(path)).collect::<Result<_, _>>();
    let (writable, readable) = (all(&settings.writable)?, all(&settings.readable)?);
    let confine = match profile.kind {
        TargetKind::Custom { confine } => confine,
        TargetKind::Tools => true,
        TargetKind::Sandboxed => false,
    };
    profile.installed = path.is_some();
    let variable = |(name, value): (&String, &String)| match name.as_str() {
        "HOME" => Err(
            "`env` can't move HOME, by which secrets are found. Move the CLI's own folder instead"
                .to_owned(),
        ),
        _ if name.is_empty() || name.contains(['=', '*', '\0']) || value.contains('\0') => {
            Err(format!("{name:?} can't be set as a variable"))
        }
        _ if value.starts_with("~/") => Ok((name.clone(), absolute(value)?.display().to_string())),
        _ => Ok((name.clone(), value.clone())),
    };
    let env: BTreeMap<_, _> = settings.env.iter().map(variable).collect::<Result<_, String>>()?;
    let (args, pass_env) =
        (args.to_vec(), settings.pass_env.iter().chain(env.keys()).cloned().collect());
    let program = path.map(|path| Program {
        path,
        args,
        confine,
        writable,
        readable,
        pass_env,
        env: env.clone(),
    });
    Ok(Target { profile, driver: facts.name, env, program })
}

fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}
