//! The kinds of oddity that real agent files have, and what each reads as.
#![allow(missing_docs, clippy::unwrap_used)]

use agent_def::{Format, Parsed, parse};
use serde_json::{Value, json};

fn file(text: &str) -> Parsed {
    parse(text.as_bytes(), Format::Markdown).unwrap_or_else(|why| panic!("{text}: {why}"))
}

/// Each row is front matter, to which a name and a description are added if it lacks them.
#[track_caller]
fn assert_reads(field: &str, rows: &[(&str, Value)]) {
    for (head, expected) in rows {
        let lacks = |key: &str| !head.to_lowercase().contains(key);
        let name = if lacks("name:") || head.contains("- name:") { "name: a\n" } else { "" };
        let description = if lacks("description:") { "description: d\n" } else { "" };
        let parsed = file(&format!("---\n{description}{name}{head}\n---\nBody"));
        assert_eq!(&json!(parsed.definition)[field], expected, "{head}");
    }
}

#[test]
fn names_stay_as_typed() {
    assert_reads(
        "name",
        &[
            ("name: 007", json!("007")),
            ("name: 1.10", json!("1.10")),
            ("name: true", json!("true")),
            ("Name:\tC# helper # a comment", json!("C# helper")),
            ("name: \"unclosed", json!("unclosed")),
            ("name: 'it''s'", json!("it's")),
            ("name: Review: deep", json!("Review: deep")),
            ("name: @helper", json!("@helper")),
            ("name: [draft]", json!("[draft]")),
            ("name:tight", json!("tight")),
            ("name: first\nname: last", json!("last")),
        ],
    );
}

#[test]
fn descriptions_stay_whole() {
    assert_reads(
        "description",
        &[
            (r#"description: "Say "go" to begin.""#, json!("Say \"go\" to begin.")),
            ("description: 'It's fine'", json!("It's fine")),
            ("description: \"Never closed\nmodel: opus", json!("Never closed")),
            ("description: \"Fast\" is the aim", json!("\"Fast\" is the aim")),
            ("description: \"Quoted\" # comment", json!("Quoted")),
            (r#"description: "Matches \d+ in C:\\x""#, json!(r"Matches \d+ in C:\x")),
            ("description: [WIP] Does things", json!("[WIP] Does things")),
            ("description: **Bold** start", json!("**Bold** start")),
            ("description: `code` start", json!("`code` start")),
            ("description: #1 helper", json!("#1 helper")),
            ("description: 42", json!("42")),
            ("description: \"One\nnote: two\"", json!("One note: two")),
            ("description: A: b \nc", json!("A: b\nc")),
            (
                "description: One\n  two #2\n\n  three\n# comment\ncolor: red",
                json!("One two #2\nthree"),
            ),
            ("description:\n  Good for: dates\n  and times", json!("Good for: dates\nand times")),
            ("description:\n  - one\n  - two", json!("- one\n- two")),
            ("description: |\nNot indented\nat all", json!("Not indented\nat all")),
            ("description: >\n  One\n  two", json!("One two")),
            ("description: Use for:\n- a\n- b\ncolor: red", json!("Use for:\n- a\n- b")),
            ("description: A: b\nNote: c\nuser: d\nversion: 1", json!("A: b\nNote: c\nuser: d")),
            ("description: Valid\nAuthor: Someone\nContext: x", json!("Valid")),
            ("description: A: b\nModel: opus", json!("A: b")),
            (
                "description: X\n<example>\nname: y\nmodel: z\n</example>\nname: a",
                json!("X\n<example>\nname: y\nmodel: z\n</example>"),
            ),
        ],
    );
}

#[test]
fn tools_are_read_however_they_are_punctuated() {
    let rows = [
        "tools: Read Grep",
        "tools: Read; Grep",
        "tools: Read，Grep",
        "tools: Read,Grep, # and a comment",
        "tools: Read,\nGrep",
        "tools: \"Read\", \"Grep\"",
        "tools: 'Read, Grep'",
        "tools: [Read, Grep",
        "tools: [\n\"Read\",\n\"Grep\"\n]",
        "tools: [[Read], [Grep]]",
        "tools:\n- Read\n- Grep",
        "tools:\n\t- Read\n\t- Grep",
        "tools:\n  * Read\n  * Grep",
        "tools:\n  - name: Read\n  - name: Grep",
        "tools:\n  - Read # looks\n  # - Write\n  - Grep",
        "tools:\n\tRead: true\n\tWrite: false\n\tGrep: yes",
        "tools:\nRead: true\nWrite: false\nGrep: true",
        "tools: Read, Grep\n\n<example>\nContext: late\n</example>",
        "Tools: Read, Grep",
        "\"tools\" : Read, Grep",
        "tools:Read,Grep",
        "tools = [\"Read\", \"Grep\"]",
        "allowed-tools: Read, Grep",
        "tools: Read, Grep\nallowed-tools: Bash",
        "shared: &kit [Read, Grep]\ntools: *kit",
        "shared: &kit {tools: [Read, Grep]}\n<<: *kit",
    ];
    assert_reads("tools", &rows.map(|head| (head, json!(["Read", "Grep"]))));
    assert_reads(
        "tools",
        &[
            ("tools: [Bash(git log:*, git show:*)]", json!(["Bash(git log:*, git show:*)"])),
            ("tools:\n  - Bash(npm run: *)", json!(["Bash(npm run: *)"])),
            ("tools: null", json!(null)),
        ],
    );
}

#[test]
fn a_misplaced_or_repeated_tool_list_still_limits() {
    let rows = [
        "tools: Read, Write\ntools: Read, Edit",
        "tools: Read\ntools: \"*\"",
        "tools: Read\ntools:",
        "color: red\n  tools: Read",
        "skills:\n  - x\n  tools: Read",
        "tols: Read",
        "description: X\n\n---\n\nmore\ntools: Read",
        "\u{200b}tools: Read",
        "tools:\u{a0}Read",
        "output:\n  type: object\n  tools: Read",
        "model: |\n  opus\n  tools: Read",
        "tools Read",
        "description: Looks.\n  tools: Read",
        "description: Looks.\n  tools:\n    - Read",
        "description: |\n  Looks.\n  tools: Read",
        "description: \"Looks.\ntools: Read\nmodel: \"opus\"",
        "description: X\n<example>\ntools: Read\n</example>",
        "description: X\n<example>\ntools: Read",
        "description: X\n...\nmore\ntools: Read",
        "description: X\n---\nmore\ntools: Read",
    ];
    assert_reads("tools", &rows.map(|head| (head, json!(["Read"]))));
}

#[test]
fn prose_and_other_tools_settings_are_not_restrictions() {
    assert_reads(
        "tools",
        &[
            ("description: |\n  X\n  Tools: Read", json!(null)),
            ("description: |\n  X\n  tools: whichever are at hand", json!(null)),
            ("metadata:\n  tools: [x]", json!(null)),
        ],
    );
    assert_reads(
        "role",
        &[
            ("persona:\n  role: Architect", json!(null)),
            ("output:\n  properties:\n    role: {type: string}", json!(null)),
        ],
    );
}

#[test]
fn only_a_word_for_all_that_stands_alone_means_all() {
    assert_reads(
        "tools",
        &[
            ("tools: All tools", json!(["*"])),
            ("tools: inherit", json!(["*"])),
            ("tools: all, except Write", json!(["all", "except Write"])),
            ("tools: all but Write Edit", json!(["all but Write Edit"])),
            ("tools: \"\"", json!([])),
            ("tools: {allow: [Read]}", json!([])),
            ("tools: {\"*\": true, bash: {git: ask}}", json!([])),
            ("tools: *missing", json!(["*missing"])),
        ],
    );
    let warnings = file("---\nname: a\ndescription: d\ntools: all but Write\n---\nBody").warnings;
    assert_eq!((warnings[0].line, warnings[0].fix.contains("\"*\"")), (Some(4), true));
}

#[test]
fn a_damaged_denial_denies_at_least_as_much() {
    assert_reads(
        "disallowed_tools",
        &[
            ("disallowedTools: Write\ndisallowed_tools: Edit", json!(["Write", "Edit"])),
            ("disallowedTools: Write Edit", json!(["Write", "Edit"])),
            ("disallowedTools: Write\nEdit", json!(["Write", "Edit"])),
            ("disallowedTools: [\"Write\", \"Edit", json!(["Write", "Edit"])),
            ("disalowedTools: Write", json!(["Write"])),
            ("permision:\n  edit: deny", json!(["edit", "write"])),
            ("permissions:\n  edit: deny", json!(["edit", "write"])),
            ("permission:\nedit: deny", json!(["*"])),
            ("tools: Read\n  disallowedTools: Write", json!(["Write"])),
            ("tools: [Read]\n  disallowedTools: Write", json!(["Write"])),
            ("tools: {\"*\": true, write: false}", json!(["write"])),
            ("tools: \"*, !Write\"", json!(["Write"])),
            ("disallowedTools: Bash(rm, Write", json!(["Bash(rm, Write", "*"])),
            ("disallowedTools: *missing", json!(["*missing", "*"])),
            ("disallowedTools: all", json!(["all", "*"])),
            ("disallowedTools: {files: [Write]}", json!(["*"])),
        ],
    );
}

#[test]
fn a_damaged_mode_or_role_is_the_strict_one() {
    let rows = [
        "permissionMode: Plan # for now",
        "permission-mode: \"plan",
        "permissionMode: plan\npermissionMode: default",
        "permissionMode: pln",
        "permissionMode: [plan]",
        "description: X\n  permissionMode: plan",
        "sandbox_mode: read_only",
        "readonly: true",
        "readonyl: true",
        "metadata:\n  version: 1\n  permissionMode: plan",
    ];
    assert_reads("read_only", &rows.map(|head| (head, json!(true))));
    assert_reads("read_only", &[("permissionMode: acceptEdits", json!(false))]);
    assert_reads(
        "role",
        &[
            ("role: reviewer\nrole: worker", json!("reviewer")),
            ("role: worker\nrole: reviewer", json!("reviewer")),
            ("role: [worker]", json!("advisor")),
        ],
    );
}

#[test]
fn spawns_follow_the_task_tool_unless_stated() {
    assert_reads(
        "spawns",
        &[
            ("tools: Agent(a, b), Read", json!(["a", "b"])),
            ("tools: [Task(a, b)]", json!(["a", "b"])),
            ("tools: Agent(a, b)\ndisallowedTools: Agent(b)", json!(["a"])),
            ("tools: Agent(a, b", json!([])),
            ("tools: Task\ndisallowedTools: Agent", json!(null)),
            ("tools: Task\nspawns:", json!(null)),
            ("tools: Task\nspawns: {a: [b]}", json!([])),
            ("spawns: a, b\nspawns: *", json!(["a", "b"])),
        ],
    );
}

#[test]
fn keys_in_the_body_stay_in_the_body() {
    let found = file("---\nname: a\ndescription: d\n---\n\ntools: Read\n---\nMore").definition;
    assert_eq!((found.tools, found.system_prompt.as_str()), (None, "tools: Read\n---\nMore"));
}

#[test]
fn fences_may_be_untidy() {
    for text in [
        "---\rname: a\rdescription: d\r---\rBody\r",
        "<!-- generated\n-->\n# Title\n\n---\nname: a\ndescription: d\n---\nBody",
        "---\nname: a\ndescription: d\n...\nBody",
        "----\nname: a\ndescription: d\n-----\nBody",
        "  ---\n  name: a\n  description: d\n  ---\nBody",
        "---\nname: a\n  description: d\n---\nBody",
        "---\n{\"name\": \"a\",\n\"description\": \"d\"}\n---\nBody",
    ] {
        let found = file(text).definition;
        assert_eq!([found.name, found.description, found.system_prompt], ["a", "d", "Body"]);
    }
}

#[test]
fn what_came_from_pasting_reads_like_the_clean_file() {
    let toml = "name = 'a'\ndescription = 'd'\nprompt = '''\n```\na\u{a0}b\n```\n'''\n";
    let markdown = "---\nname: a\ndescription: d\ntools: Read\n---\nBody";
    for (clean, pasted, format) in [
        (toml, format!("```toml\n{toml}```\n"), Format::Toml),
        (toml, toml.replace(" = ", "\u{a0}=\u{a0}"), Format::Toml),
        (markdown, markdown.replace("tools", "\x1b[1;31mtools\x1b[0m"), Format::Markdown),
    ] {
        let read = |text: &str| parse(text.as_bytes(), format).unwrap().definition;
        assert_eq!(read(&pasted), read(clean), "{pasted}");
    }
}

#[test]
fn what_cannot_be_undone_is_named_as_the_cause() {
    let erased = "---\nname: a\nx\x1b[2Ktools: Read\n---\nBody";
    assert!(parse(erased.as_bytes(), Format::Markdown).unwrap_err().cause.contains("escape codes"));
    let bytes: Vec<u8> = "\u{feff}---\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert!(parse(&bytes, Format::Markdown).unwrap_err().cause.contains("UTF-16"));
}

#[test]
fn codex_tables_are_told_from_restrictions() {
    let toml = |rest: &str| {
        let text =
            format!("name = 'a'\ndescription = 'd'\ndeveloper_instructions = 'Body'\n{rest}");
        parse(text.as_bytes(), Format::Toml)
    };
    assert_eq!(toml("[tools]\nweb_search = true").unwrap().definition.tools, None);
    assert_eq!(toml("tools = ['read']").unwrap().definition.tools, Some(vec!["read".into()]));
    let buried = toml("[mcp_servers.x]\nsandbox_mode = 'read-only'").unwrap();
    assert_eq!((buried.definition.read_only, buried.warnings[0].line), (true, Some(5)));
    let repeated = toml("sandbox_mode = 'read-only'\nsandbox_mode = 'workspace-write'");
    assert_eq!(repeated.unwrap_err().line, Some(5));
}
