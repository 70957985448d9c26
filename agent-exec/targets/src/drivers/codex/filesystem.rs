//! The boundary as a permission profile: all that Codex's commands and patches can reach.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use agent_policy::Forbids;
use toml::Table;

use super::user_settings::codex_home;
use crate::{Error, Invocation, Result, Turn};

/// The names that the sandbox protects by itself in each writable directory.
const OWN_PROTECTED: [&str; 4] = [".git", ".codex", ".agents", ".aws"];
/// Codex takes a name with these for a pattern, and allows patterns only in denials.
const PATTERN_MARKS: [char; 4] = ['*', '?', '[', ']'];
const WORKING_DIRECTORY: &str = ":workspace_roots";

/// The profile's `filesystem` table. Also tells `call` where the sandbox leaves placeholders.
pub(super) fn rules(turn: &Turn, config: &Table, call: &mut Invocation) -> Result<Table> {
    let boundary = turn.boundary;
    let own = own_files(turn);
    let readable = boundary.workspace().chain(&boundary.system).chain(&boundary.git).chain(&own);
    let readable: Vec<&Path> = readable.map(|path| &**path).collect();
    let hidden = boundary.hidden_within(&readable);

    let mut paths: BTreeMap<PathBuf, &str> =
        readable.iter().map(|path| (path.to_path_buf(), "read")).collect();
    paths.insert(turn.cwd.to_owned(), if turn.writes() { "write" } else { "read" });
    if turn.writes() {
        protect(turn, &hidden, &mut paths)?;
        let writable = paths.iter().filter(|(_, access)| **access == "write");
        let own = writable.flat_map(|(dir, _)| OWN_PROTECTED.map(|name| dir.join(name)));
        let named = paths.keys().filter(|path| path.starts_with(turn.cwd)).cloned();
        call.placeholders.extend(own.chain(named).filter(|path| path.symlink_metadata().is_err()));
    }
    paths.extend(hidden.into_iter().map(|path| (path.clone(), "deny")));

    let (mut table, mut relative) = users_denials(config);
    for (path, access) in paths {
        // A relative name serves even where the directory's own has a pattern's marks.
        let (table, name) = match path.strip_prefix(turn.cwd) {
            Ok(rest) => {
                (&mut relative, if rest.as_os_str().is_empty() { Path::new(".") } else { rest })
            }
            Err(_) => (&mut table, &*path),
        };
        let key = match name.to_str().filter(|_| is_plain(name)) {
            Some(plain) => plain.to_owned(),
            None if access == "deny" => pattern(name) + if path.is_dir() { "/**" } else { "" },
            None => continue,
        };
        table.entry(key).or_insert(access.into());
    }
    table.extend([(":minimal".to_owned(), "read".into()), (":tmpdir".to_owned(), "write".into())]);
    table.insert(WORKING_DIRECTORY.to_owned(), relative.into());
    Ok(table)
}

/// Its program, which the sandbox runs again, and the skills that it tells its model to open.
fn own_files(turn: &Turn) -> Vec<PathBuf> {
    let env = &turn.job.env;
    let program = turn.job.program.path.canonicalize().unwrap_or_default();
    let places = [
        installation(&program).to_owned(),
        codex_home(env).join("packages"),
        codex_home(env).join("skills"),
        env.home().join(".agents/skills"),
    ];
    places.into_iter().filter(|path| path.exists()).collect()
}

/// The packages that hold `program` and its helpers, or else that file alone.
pub(super) fn installation(program: &Path) -> &Path {
    program.ancestors().filter(|dir| dir.ends_with("node_modules")).last().unwrap_or(program)
}

fn protect(turn: &Turn, hidden: &[&PathBuf], paths: &mut BTreeMap<PathBuf, &str>) -> Result<()> {
    let (boundary, cwd) = (turn.boundary, turn.cwd);
    let refuse = |path: &Path, why| {
        let advice = "Add --isolate, or choose another target";
        Err(Error::Unenforceable(format!(
            "Codex's sandbox can't protect {}, {why}. {advice}",
            path.display()
        )))
    };
    // A placeholder for a deeper path would take the name of its missing directory.
    let has_parent = |path: &&PathBuf| path.parent().is_some_and(Path::is_dir);
    let named = turn
        .job
        .protected_names
        .iter()
        .map(|name| cwd.join(name))
        .chain(boundary.protected.iter().cloned());
    let read_only = named.chain(boundary.read_only.iter().filter(has_parent).cloned());
    let hidden = hidden
        .iter()
        .filter(|path| path.starts_with(cwd))
        .map(|path| (path.to_path_buf(), Forbids::Reading));
    for (path, forbids) in read_only.map(|path| (path, Forbids::Editing)).chain(hidden) {
        // `apply` refuses protected paths, so in a worktree a change to one goes nowhere.
        let may_go_unprotected = turn.isolated && forbids == Forbids::Editing;
        if path.is_symlink() {
            if !may_go_unprotected {
                return refuse(&path, "which is a symbolic link");
            }
            continue;
        }
        let can_be_named = |part: &&Path| part.strip_prefix(cwd).is_ok_and(is_plain);
        let mut nearest = path.ancestors().find(can_be_named).unwrap_or(cwd);
        // A pattern hides it, so it is enough that its directory stays where it is.
        if forbids == Forbids::Reading && path.parent() == Some(nearest) {
            nearest = &path;
        }
        match nearest {
            _ if nearest != cwd => drop(paths.insert(nearest.to_owned(), "read")),
            _ if may_go_unprotected => continue,
            _ => return refuse(&path, "whose name it takes for a pattern"),
        }
        // The sandbox is built anew for each command, so a directory that was renamed would come
        // out of its rules. One that is named here is a mount point, and can't be renamed.
        for dir in nearest.ancestors().skip(1).take_while(|dir| *dir != cwd) {
            paths.entry(dir.to_owned()).or_insert("write");
        }
    }
    let closed: Vec<_> = paths
        .iter()
        .filter(|(path, access)| **access == "read" && path.starts_with(cwd))
        .map(|(path, _)| path.clone())
        .collect();
    paths.retain(|path, access| {
        *access != "write" || !closed.iter().any(|dir| path.starts_with(dir))
    });
    Ok(())
}

fn is_plain(path: &Path) -> bool {
    path.to_str().is_some_and(|name| !name.contains(PATTERN_MARKS))
}

fn pattern(path: &Path) -> String {
    let each = |c: char| match c {
        '*' | '?' | '[' | ']' | '{' | '}' => format!("[{c}]"),
        '\\' | char::REPLACEMENT_CHARACTER => "*".to_owned(),
        _ => c.to_string(),
    };
    path.to_string_lossy().chars().map(each).collect()
}

/// What the user's own default profile denies, which ours replaces: by absolute and relative path.
fn users_denials(config: &Table) -> (Table, Table) {
    let profile = |name: &toml::Value| config.get("permissions")?.get(name.as_str()?);
    let chain = std::iter::successors(config.get("default_permissions").and_then(profile), |own| {
        profile(own.get("extends")?)
    });
    let tables: Vec<_> =
        chain.take(16).filter_map(|own| own.get("filesystem")?.as_table()).collect();
    let is_denial =
        |(_, access): &(&String, &toml::Value)| matches!(access.as_str(), Some("deny" | "none"));
    let denials = |table: &Table| {
        table
            .iter()
            .filter(is_denial)
            .map(|(path, access)| (path.clone(), access.clone()))
            .collect::<Vec<_>>()
    };
    let relative = tables.iter().filter_map(|table| table.get(WORKING_DIRECTORY)?.as_table());
    let absolute =
        tables.iter().flat_map(|table| denials(table)).filter(|(path, _)| !path.starts_with(':'));
    (absolute.collect(), relative.flat_map(denials).collect())
}
