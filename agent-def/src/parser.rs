//! From the bytes of an agent file to its definition.

use crate::fields::{self, Field};
use crate::format::{decode, normalize};
use crate::key::Key;
use crate::toml_file::{self, TomlFile};
use crate::{Definition, Family, Format, Problem, dialect, fence, front_matter};

/// More warnings than this about one file help nobody.
const MAX_WARNINGS: usize = 20;

/// What a file held, and what had to be forgiven to read it.
#[derive(Clone, Debug, PartialEq)]
pub struct Parsed<T = Definition> {
    /// The agent or template.
    pub definition: T,
    /// At most 20, in the order of their lines.
    pub warnings: Vec<Problem>,
}

impl<T> Parsed<T> {
    pub(crate) fn new(definition: T, mut warnings: Vec<Problem>) -> Self {
        warnings.sort_by_key(|warning| warning.line);
        warnings.truncate(MAX_WARNINGS);
        Self { definition, warnings }
    }
}

/// Reads an agent file. An error means that it defines no agent.
pub fn parse(bytes: &[u8], format: Format) -> Result<Parsed, Problem> {
    Parser::default().parse(bytes, format)
}

/// [`parse`] with options.
#[derive(Clone, Copy, Debug, Default)]
pub struct Parser<'a> {
    /// Leaves `system_prompt` empty, which saves a listing most of its work. The same files load.
    pub omit_prompt: bool,
    /// The name of a file that has none, as from a role's table in Codex's `config.toml`.
    pub name: Option<&'a str>,
    /// The description of a file that has none.
    pub description: Option<&'a str>,
    /// The tool that it was written for, by which some keys mean something else.
    pub family: Option<Family>,
}

impl Parser<'_> {
    /// Reads an agent file. An error means that it defines no agent.
    pub fn parse(&self, bytes: &[u8], format: Format) -> Result<Parsed, Problem> {
        let file = normalize(bytes)?;
        match format {
            Format::Markdown => self.markdown(&file),
            Format::Toml => self.toml(&decode(&file)),
        }
    }

    fn markdown(&self, file: &[u8]) -> Result<Parsed, Problem> {
        let fenced = fence::split(file)?.ok_or_else(|| {
            let fix = "start the file with `name:` and `description:` between two lines of `---`";
            Problem::new("no front matter", fix).at(1)
        })?;
        let mut warnings = Vec::new();
        if !fenced.preamble.is_empty() {
            let cause = "the text before the front matter was ignored";
            warnings.push(Problem::new(cause, "make `---` the first line").at(1));
        }
        let fields = front_matter::read(&decode(fenced.head), fenced.line, &mut warnings)?;
        let parsed = self.finish(fields, fenced.body, warnings);
        let parsed = parsed.map_err(|problem| problem.at(fenced.line - 1))?;
        if fenced.body.is_empty() {
            let closing = fenced.line + memchr::memchr_iter(b'\n', fenced.head).count();
            let fix = "write the system prompt below the closing `---`";
            return Err(Problem::new("empty body", fix).at(closing));
        }
        Ok(parsed)
    }

    fn toml(&self, text: &str) -> Result<Parsed, Problem> {
        let mut warnings = Vec::new();
        let mended;
        let file = match TomlFile::parse(text) {
            Ok(file) => file,
            Err(problem) if text.len() > toml_file::LONGEST_MENDED => return Err(problem),
            Err(_) => {
                mended = toml_file::mend(text, &mut warnings);
                TomlFile::parse(&mended)?
            }
        };
        let prompt = file.prompt().ok_or_else(|| {
            let fix = "put the system prompt in `developer_instructions`, above any [table]";
            Problem::new("empty body: no `developer_instructions`", fix)
        })?;
        self.finish(file.fields(&mut warnings), prompt.as_bytes(), warnings)
    }

    fn finish(
        &self,
        mut fields: Vec<Field>,
        prompt: &[u8],
        mut warnings: Vec<Problem>,
    ) -> Result<Parsed, Problem> {
        for (key, fallback) in [(Key::Name, self.name), (Key::Description, self.description)] {
            if let Some(text) = fallback
                && fields.iter().all(|field| field.key != key)
            {
                fields.push(Field { key, line: None, value: text.into() });
            }
        }
        let mut definition =
            fields::build(dialect::translate(fields, self.family)?, &mut warnings)?;
        if !self.omit_prompt {
            definition.system_prompt = decode(prompt).into_owned();
        }
        Ok(Parsed::new(definition, warnings))
    }
}
