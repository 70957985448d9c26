#![allow(missing_docs, clippy::unwrap_used)]

use agent_def::{Format, Template};

fn read(text: &str, format: Format) -> [String; 2] {
    let template = Template::parse(text.as_bytes(), format).unwrap().definition;
    [template.description, template.body]
}

#[test]
fn front_matter_is_optional() {
    let hinted = "---\nargument-hint: [a] [b]\ndescription: Fix: fast\n---\nGo.";
    assert_eq!(read(hinted, Format::Markdown), ["Fix: fast", "Go."]);
    let ruled = "# Ship it\n---\nNote: x\n---\nGo.";
    assert_eq!(read(ruled, Format::Markdown), ["Ship it", ruled]);
    assert_eq!(read("description = 'D'\nprompt = 'Go.'", Format::Toml), ["D", "Go."]);
    assert_eq!(
        Template::parse(b"description = 'D'", Format::Toml).unwrap_err().cause,
        "empty body"
    );
}

#[test]
fn placeholders_are_filled_once_and_arguments_are_never_lost() {
    for (body, args, expected) in [
        ("$ARGUMENTS|$@|{{args}}", "a  b", "a  b|a  b|a  b"),
        ("$2, $1, $3.", "don't 'b c'", "b c, don't, ."),
        ("$ARGUMENTS[1]", "a b", "b"),
        ("$10", "1 2 3 4 5 6 7 8 9 ten", "ten"),
        ("$1 $2", "$2 {{args}}", "$2 {{args}}"),
        ("Costs $100 or $1.50, $0 é{", "x", "Costs $100 or $1.50, $0 é{\n\nx"),
        ("No place.", "", "No place."),
        ("!`date` !{date} @{file} $(date) $1", "x", "!`date` !{date} @{file} $(date) x"),
    ] {
        let template = Template { description: String::new(), body: body.into() };
        assert_eq!(template.fill(args), expected);
    }
}
