//! Prints the most that each agent file could ever be granted.
//!
//! ```sh
//! cargo run -p agent-policy --example audit -- .claude/agents/*.md
//! ```

#![allow(clippy::print_stdout)]

use std::path::PathBuf;

use agent_def::Format;
use agent_policy::{Access, Agent, Host, Parent, Request, Source, TargetProfile, decide};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut host = Host::new(vec![TargetProfile::custom("any")]);
    (host.default_target, host.max_depth) = (Some("any".into()), 2);

    for path in std::env::args_os().skip(1).map(PathBuf::from) {
        let format = Format::from_path(&path).unwrap_or(Format::Markdown);
        let parsed = agent_def::parse(&std::fs::read(&path)?, format)?;
        let agent = Agent::new(parsed.definition, Source::Project);
        let ask = |access| {
            let request =
                Request { access: Some(access), web: true, ..Request::new("?", "/project") };
            decide(&request, &agent, &Parent::default(), &host)
        };
        let grant = ask(Access::WorkspaceWrite).or_else(|_| ask(Access::ReadOnly))?;
        let tools: Vec<_> = grant.tools().iter().map(|tool| tool.name()).collect();
        println!("{}: {}, {}: {}", path.display(), grant.role(), grant.access(), tools.join(", "));
    }
    Ok(())
}
