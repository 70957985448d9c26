//! Which targets there are on this machine.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use agent_policy::{Grant, TargetKind, TargetProfile};
use serde::Deserialize;

use crate::{Assignment, Error, Program, Result, Schema};
use crate::{VENDORS, vendor};

/// The user's settings for one target. A path may begin with `~`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TargetSettings {
    /// Where a vendor's CLI is, if not on `PATH` under its usual name.
    pub program: Option<String>,
    /// A custom target's program and arguments.
    pub command: Option<Vec<String>>,
    /// Variables that it inherits though they look secret. A name may begin or end with `*`.
    pub pass_env: Vec<String>,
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
    known: Vec<(TargetProfile, Option<Program>)>,
    /// The `pass_env` of every target, installed or not.
    pub(crate) passed: Vec<String>,
}

impl Targets {
    /// Checks the settings, and looks for each program in `search_path`.
    pub fn new(
        settings: &BTreeMap<String, TargetSettings>,
        search_path: &OsStr,
        home: Option<&Path>,
    ) -> Result<Self> {
        let vendors = VENDORS.iter().map(|vendor| vendor.facts().name);
        let custom = settings.keys().map(String::as_str).filter(|name| vendor(name).is_none());
        let defaults = TargetSettings::default();
        let each = |name: &str| {
            let target = describe(name, settings.get(name).unwrap_or(&defaults), search_path, home);
            target.map_err(|why| Error::BadTarget { target: name.to_owned(), why })
        };
        let known = vendors.chain(custom).map(each).collect::<Result<_>>()?;
        Ok(Self { known, passed: settings.values().flat_map(|own| own.pass_env.clone()).collect() })
    }

    /// What policy needs to know of each.
    pub fn profiles(&self) -> Vec<TargetProfile> {
        self.known.iter().map(|(profile, _)| profile.clone()).collect()
    }

    /// The job of `grant`, for the run `run_id`.
    pub fn assign(&self, grant: &Grant, run_id: &str) -> Result<Assignment> {
        let markers = VENDORS.iter().flat_map(|vendor| vendor.facts().markers);
        Ok(Assignment {
            run_id: run_id.to_owned(),
            agent: grant.agent().definition.name.clone(),
            target: grant.target().to_owned(),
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
            schema: grant.schema().map(Schema::new).transpose()?,
            as_parent: grant.as_parent(),
        })
    }

    pub(crate) fn program(&self, name: &str) -> Result<Program> {
        let found = self.known.iter().find(|(profile, _)| profile.name == name);
        found.and_then(|(_, program)| program.clone()).ok_or_else(|| Error::NoProgram(name.into()))
    }
}

fn describe(
    name: &str,
    settings: &TargetSettings,
    search_path: &OsStr,
    home: Option<&Path>,
) -> Result<(TargetProfile, Option<Program>), String> {
    let mut profile = TargetProfile::custom(name);
    let (program, args) = match (vendor(name), settings.command.as_deref()) {
        (Some(_), Some(_)) => {
            return Err("it is built in, so it takes `program`, not `command`".into());
        }
        (Some(_), None) if settings.confine.is_some() => {
            return Err("only a custom target takes `confine`".into());
        }
        (Some(vendor), None) => {
            let facts = vendor.facts();
            (profile.model_names, profile.providers) = (facts.model_names, facts.providers);
            (profile.kind, profile.max_prompt_chars) = (facts.kind, facts.max_prompt_chars);
            profile.models.insert("pi/smol".into(), facts.small_model.into());
            (settings.program.as_deref().unwrap_or(name), &[][..])
        }
        (None, Some([program, args @ ..])) if settings.program.is_none() => {
            profile.kind = TargetKind::Custom { confine: settings.confine.unwrap_or(true) };
            (program.as_str(), args)
        }
        (None, _) => {
            return Err(
                "a custom target needs `command = [\"PROGRAM\", …]`, and no `program`".into()
            );
        }
    };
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
    let (args, pass_env) = (args.to_vec(), settings.pass_env.clone());
    Ok((profile, path.map(|path| Program { path, args, confine, writable, readable, pass_env })))
}

fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}
