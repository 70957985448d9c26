//! An agent file of each family, on the CLI of another.

use fixtures::Cli;
use serde_json::json;

use crate::rig::{Rig, WRITE};

#[test]
fn each_family_runs_elsewhere_within_its_own_restriction() {
    let families = [
        (
            ".github/agents/a.agent.md",
            "description: d\ntarget: vscode\ntools: ['read/readFile', 'search', 'github/*']",
        ),
        (".opencode/agents/a.md", "mode: subagent\npermission:\n  edit: deny"),
        (".cursor/agents/a.md", "tools: [Read]"),
        (".qwen/agents/a.md", "name: a\ndescription: d\ntools: [ReadFile, ListFiles, Shell]"),
        (
            ".pi/agents/a.md",
            "name: a\ndescription: d\noutput: context.md\nexcludeTools: edit, write",
        ),
        (".agents/agents/a.md", "description: d\ndisallowedTools: edit/editFiles"),
    ];
    for ((path, front_matter), cli) in families.into_iter().zip(Cli::ALL.into_iter().cycle()) {
        let rig = Rig::new(cli);
        rig.write(path, format!("---\n{front_matter}\n---\nAGENT-BODY\n"));
        rig.script([rig.open(rig.project().join("pager.py")), rig.put(rig.project().join("new"))]);
        assert_eq!(
            rig.complete(&["run", "a", "Go.", WRITE])["access"],
            json!("read_only"),
            "{path}"
        );
        assert!(
            rig.count("AGENT-BODY") > 0 && rig.count("def page_count") > 0 && !rig.has("new"),
            "{path}"
        );
    }
}
