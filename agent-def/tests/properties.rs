#![allow(missing_docs, clippy::unwrap_used)]

use agent_def::{Definition, Format, Spawns, Template, parse, yaml_to_json};
use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

fn config() -> Config {
    let cases = Config::default().cases * 8;
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

fn pieces(parts: &'static [&'static str], most: usize) -> impl Strategy<Value = String> {
    vec(select(parts), 0..most).prop_map(|parts| parts.concat())
}

const SYNTAX: &[&str] = &[
    "\n",
    "\n",
    "\n  ",
    "\n\t",
    "\r",
    " ",
    "---",
    "...",
    "name: ",
    "description: ",
    "tools: ",
    "output:",
    "role",
    "spawns:",
    ":",
    "：",
    "- ",
    "[",
    "]",
    "{",
    "}",
    "(",
    ")",
    ",",
    "\"",
    "'",
    "\\",
    "#",
    "|",
    ">",
    "*",
    "&a",
    "*a",
    "!",
    "?",
    "=",
    "<<: ",
    "<example>",
    "</example>",
    "é",
    "\u{85}",
    "\u{2028}",
    "\u{a0}",
    "\u{feff}",
    "a",
    "Read",
    "$1",
    "$",
];

const WORDS: &[&str] = &[
    "a", "b c", "é", " ", ":", ": ", " #", "#", ",", "'", "''", "\"", "\\\"", "\\\\", "-", "\t",
    "[",
];

/// What may follow `key:`. Much of it is valid YAML.
fn yaml_value() -> impl Strategy<Value = String> {
    let text = || pieces(WORDS, 5);
    let scalar = move || {
        (select(&["", "", "'", "\""][..]), text()).prop_map(|(q, text)| format!("{q}{text}{q}"))
    };
    let lines = (select(&["  ", "  ", "  ", "   ", " ", ""][..]), text());
    let lines = vec(lines.prop_map(|(indent, text)| format!("\n{indent}{text}")), 0..4);
    let headers = select(&["|", ">", "|-", ">-", ">+", "|2", "", "a", "\"a"][..]);
    prop_oneof![
        scalar().prop_map(|text| format!(" {text}")),
        vec(scalar(), 0..3).prop_map(|items| format!(" [{}]", items.join(", "))),
        vec(scalar(), 0..3).prop_map(|items| items.iter().map(|i| format!("\n  - {i}")).collect()),
        (headers, lines).prop_map(|(header, lines)| format!(" {header}{}", lines.concat())),
    ]
}

fn json_value() -> impl Strategy<Value = Value> {
    let text = || pieces(SYNTAX, 4);
    let leaf = prop_oneof![text().prop_map(Value::from), any::<i32>().prop_map(Value::from)];
    leaf.prop_recursive(3, 12, 3, move |inner| {
        let key = text().prop_map(|key| format!("k{key}"));
        prop_oneof![
            vec(inner.clone(), 0..3).prop_map(Value::from),
            vec((key, inner), 0..3).prop_map(|pairs| pairs.into_iter().collect()),
        ]
    })
}

fn definition() -> impl Strategy<Value = Definition> {
    let names = || {
        let all = &["Read", "Task", "Agent(a, b)", "Bash(git: *)", "Street Maps", "mcp__x__*", "*"];
        vec(select(&all[..]).prop_map(String::from), 0..4)
    };
    let word = || option::of(select(&["high", "no", "1.10", "a: b"][..]).prop_map(String::from));
    let text = |most| pieces(SYNTAX, most).prop_map(|text| format!("{text}x").trim().to_owned());
    let only = vec(select(&["a", "b c"][..]).prop_map(String::from), 0..3).prop_map(Spawns::Only);
    let spawns = option::of(prop_oneof![Just(Spawns::Any), only]);
    let rights = (option::of(names()), names(), spawns, word(), any::<bool>());
    let rest = (names(), word(), word(), option::of(json_value()), names(), option::of(1..100_u32));
    (text(4), text(12), text(12), rights, rest).prop_map(
        |(name, description, body, rights, rest)| Definition {
            name: name.replace(char::is_control, "_"),
            description: description.replace("\\n", "_"),
            system_prompt: body.replace('\r', "_"),
            tools: rights.0,
            disallowed_tools: rights.1,
            spawns: rights.2,
            role: rights.3,
            read_only: rights.4,
            model: rest.0,
            thinking_level: rest.1,
            target: rest.2,
            output: rest.3.map(|value| json!({ "properties": value })),
            skills: rest.4,
            max_turns: rest.5,
            unsupported: Vec::new(),
        },
    )
}

fn read(head: &str) -> Option<agent_def::Parsed> {
    parse(format!("---\nname: a\n{head}\n---\nBody").as_bytes(), Format::Markdown).ok()
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn no_input_panics(text in pieces(SYNTAX, 40), bytes in vec(any::<u8>(), 0..8)) {
        let fenced = [b"---\nname: a\n", text.as_bytes(), &bytes, b"\n---\nBody"].concat();
        for file in [text.as_bytes(), &fenced] {
            for format in [Format::Markdown, Format::Toml] {
                if let Ok(parsed) = parse(file, format) {
                    prop_assert!(!parsed.definition.system_prompt.is_empty());
                }
                if let Ok(parsed) = Template::parse(file, format) {
                    prop_assert!(parsed.definition.fill("needle").contains("needle"));
                }
            }
        }
        drop(yaml_to_json(&text));
    }

    #[test]
    fn a_definition_survives_being_written_and_read(definition in definition()) {
        let text = definition.to_markdown();
        let parsed = parse(text.as_bytes(), Format::Markdown).unwrap();
        prop_assert_eq!((parsed.definition, parsed.warnings), (definition, vec![]), "{}", text);
    }

    /// The same value is read as typed, and as `serde_yaml` understood it and JSON spells it.
    #[test]
    fn valid_yaml_reads_as_serde_yaml_reads_it(value in yaml_value()) {
        let reference = serde_yaml::from_str::<Value>(&format!("key:{value}\n")).unwrap_or_default();
        if reference.as_object().is_some_and(|map| map.len() == 1) {
            let (reference, head) = (&reference["key"], "description: d\n");
            for key in ["target", "model", "tools"] {
                let typed = read(&format!("{head}{key}:{value}")).unwrap();
                let spelt = json!({"name": "a", "description": "d", key: reference});
                let spelt = parse(format!("---\n{spelt}\n---\nBody").as_bytes(), Format::Markdown);
                prop_assert_eq!(typed.definition, spelt.unwrap().definition);
            }
            // In a description, `#` is text.
            if let Some(text) = reference.as_str().filter(|_| !value.contains('#')) {
                let typed = read(&format!("description:{value}")).map(|it| it.definition.description);
                prop_assert_eq!(typed.unwrap_or_default(), text.trim());
            }
        }
    }

    #[test]
    fn text_full_of_brackets_is_never_taken_for_nesting(value in json_value()) {
        let brackets = value.to_string().replace('é', &"[{".repeat(40));
        let value: Value = serde_json::from_str(&brackets).unwrap();
        let text = serde_yaml::to_string(&value).unwrap();
        prop_assert_eq!(yaml_to_json(&text).unwrap(), serde_yaml::from_str::<Value>(&text).unwrap());
    }

    #[test]
    fn no_description_frees_an_agent_from_the_restrictions_after_it(
        text in pieces(SYNTAX, 12),
        indent in select(&["", " ", "  ", "\t"][..]),
    ) {
        // A fence in the text would end the front matter, rightly.
        let text = text.replace("---", "-").replace("...", ".");
        // Indented like the restrictions, the text starts no map of its own for them to be part of.
        let text = text.replace(['\n', '\r'], &format!("\n{indent}"));
        let head = format!("description: x{text}\n{indent}permissionMode: plan\n{indent}tools: Read");
        if let Some(parsed) = read(&head) {
            let tools = parsed.definition.tools;
            prop_assert!(parsed.definition.read_only, "{}", head);
            prop_assert!(tools.is_some_and(|tools| tools.iter().all(|it| it == "Read")), "{}", head);
        }
    }
}
