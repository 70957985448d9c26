//! Workflow commands: prompt templates with places for arguments.

use serde::Serialize;

use crate::format::{decode, normalize};
use crate::key::Key;
use crate::toml_file::TomlFile;
use crate::{Format, Parsed, Problem, description, excerpt, fence, front_matter};

/// A prompt template. Nothing in it is ever executed or expanded but its placeholders.
///
/// ```
/// use agent_def::{Format, Template};
///
/// let template = Template::parse(b"Compare $1 with $2.", Format::Markdown)?.definition;
/// assert_eq!(template.fill(r#"main "my branch""#), "Compare main with my branch.");
/// # Ok::<(), agent_def::Problem>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Template {
    /// Its `description`, or else the start of its first line.
    pub description: String,
    /// The prompt, with its placeholders.
    pub body: String,
}

impl Template {
    /// Reads Markdown with or without front matter, or TOML with a `prompt`.
    pub fn parse(bytes: &[u8], format: Format) -> Result<Parsed<Self>, Problem> {
        let file = normalize(bytes)?;
        let mut warnings = Vec::new();
        let (stated, body) = match format {
            Format::Markdown => markdown(&file, &mut warnings)?,
            Format::Toml => {
                let text = decode(&file);
                let toml = TomlFile::parse(&text)?;
                let body = toml.prompt().unwrap_or_default().to_owned();
                (toml.text_of("description").map(str::to_owned), body)
            }
        };
        let Some(first_line) = body.lines().next() else {
            let fix = "write the prompt below any front matter, or as `prompt` in TOML";
            return Err(Problem::new("empty body", fix));
        };
        let description = stated
            .map(description::finish)
            .filter(|text| !text.is_empty())
            .unwrap_or_else(|| excerpt(first_line.trim_start_matches('#').trim(), 100));
        Ok(Parsed::new(Self { description, body }, warnings))
    }

    /// The prompt for these arguments.
    ///
    /// `$ARGUMENTS`, `$@` and `{{args}}` stand for all of `args`. `$1`, `$2`… and `$ARGUMENTS[0]`…
    /// stand for one word each, where quotes group words. A missing word is empty up to `$9`;
    /// past that, as in `$100` and `$1.50`, the text is an amount and stays. Arguments that no
    /// placeholder took are appended. Placeholders inside `args` are left alone.
    pub fn fill(&self, args: &str) -> String {
        let args = args.trim();
        let words = words(args);
        let (mut prompt, mut rest, mut is_used) = (String::new(), self.body.as_str(), false);
        while let Some(at) = rest.find(['$', '{']) {
            prompt.push_str(&rest[..at]);
            rest = &rest[at..];
            let Some((length, value)) = placeholder(rest, args, &words) else {
                prompt.push_str(&rest[..1]);
                rest = &rest[1..];
                continue;
            };
            is_used |= !value.is_empty();
            prompt.push_str(value);
            rest = &rest[length..];
        }
        prompt.push_str(rest);
        if !is_used && !args.is_empty() {
            prompt.extend(["\n\n", args]);
        }
        prompt
    }
}

fn markdown(file: &[u8], warnings: &mut Vec<Problem>) -> Result<(Option<String>, String), Problem> {
    let has_fence = file.trim_ascii_start().starts_with(b"---");
    let Some(fenced) = has_fence.then(|| fence::split(file)).transpose()?.flatten() else {
        return Ok((None, decode(file.trim_ascii()).into_owned()));
    };
    let fields = front_matter::read(&decode(fenced.head), fenced.line, warnings)?;
    let stated = fields.iter().rfind(|field| field.key == Key::Description);
    let stated = stated.and_then(|field| field.value.as_str()).map(str::to_owned);
    Ok((stated, decode(fenced.body).into_owned()))
}

/// The length of the placeholder that `text` starts with, and what it stands for.
fn placeholder<'a>(text: &str, args: &'a str, words: &[&'a str]) -> Option<(usize, &'a str)> {
    if let Some((index, rest)) = text.strip_prefix("$ARGUMENTS[").and_then(number)
        && let Some(rest) = rest.strip_prefix(']')
    {
        return Some((text.len() - rest.len(), words.get(index).copied().unwrap_or_default()));
    }
    let wholes = ["$ARGUMENTS", "$@", "{{args}}", "{{ args }}"];
    if let Some(whole) = wholes.iter().find(|whole| text.starts_with(**whole)) {
        return Some((whole.len(), args));
    }
    let (position, rest) = number(text.strip_prefix('$')?)?;
    let is_amount = rest.strip_prefix(['.', ',']).and_then(number).is_some();
    let word = words.get(position.checked_sub(1)?).copied().or((position <= 9).then_some(""))?;
    (!is_amount).then_some((text.len() - rest.len(), word))
}

fn number(text: &str) -> Option<(usize, &str)> {
    let rest = text.trim_start_matches(|c: char| c.is_ascii_digit());
    Some((text[..text.len() - rest.len()].parse().ok()?, rest))
}

/// A quote groups only from the start of a word, so the one in `don't` is a letter.
fn words(mut args: &str) -> Vec<&str> {
    let mut words = Vec::new();
    while let Some(first) = args.chars().next() {
        let quoted = matches!(first, '"' | '\'').then(|| args[1..].split_once(first)).flatten();
        let split = quoted.or_else(|| args.split_once(char::is_whitespace));
        let (word, rest) = split.unwrap_or((args, ""));
        words.push(word);
        args = rest.trim_start();
    }
    words
}
