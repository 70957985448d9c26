//! The definitions embedded in the program. Each is parsed only when it is asked for.

use agent_def::{Definition, Format, Parser, Template};

pub(crate) const AGENTS: [&str; 6] =
    ["designer", "explore", "plan", "quick_task", "reviewer", "task"];

/// A file of front matter, followed by the prompt that `task` and `quick_task` share.
macro_rules! worker {
    ($file:literal) => {
        concat!(include_str!($file), include_str!("../bundled/task.prompt.txt"))
    };
}

pub(crate) fn agent(name: &str, omit_prompt: bool) -> Option<Definition> {
    let text = match name {
        "designer" => include_str!("../bundled/designer.md"),
        "explore" => include_str!("../bundled/explore.md"),
        "plan" => include_str!("../bundled/plan.md"),
        "quick_task" => worker!("../bundled/quick_task.md"),
        "reviewer" => include_str!("../bundled/reviewer.md"),
        "task" => worker!("../bundled/task.md"),
        _ => return None,
    };
    let parser = Parser { omit_prompt, ..Parser::default() };
    let parsed = parser.parse(text.as_bytes(), Format::Markdown);
    let parsed = parsed.expect("an embedded agent is broken");
    assert_eq!(parsed.warnings, [], "the embedded agent {name} is damaged");
    Some(parsed.definition)
}

pub(crate) fn init() -> Template {
    let parsed = Template::parse(include_bytes!("../bundled/init.md"), Format::Markdown);
    parsed.expect("the embedded command is broken").definition
}
