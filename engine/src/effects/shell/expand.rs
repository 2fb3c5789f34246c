//! From words to arguments: braces, tildes, parameters, substitutions, splitting and globs.

use std::sync::Arc;

use super::braces::{self, Atom};
use super::syntax::{List, Part};
use crate::effects::limits;
use crate::effects::walk::text::UNKNOWN;
use crate::effects::walk::{Data, Pipe, Stream, Walk};
use crate::glob::escape;

/// Bash counts down from here for process substitution.
const FIRST_PROCESS_FD: i32 = 63;

#[derive(Default)]
struct Field {
    text: String,
    /// The text as a pattern, from the first unquoted wildcard on.
    pattern: Option<String>,
    /// It stays even if it is empty.
    is_quoted: bool,
}

/// The arguments that one word is becoming.
pub(super) struct Fields {
    done: Vec<Field>,
    current: Field,
    /// The characters that split unquoted values; `None` where the word stays whole.
    separators: Option<String>,
    /// Whether output that is costly to compute is needed now, or can stay a hole.
    pub is_needed: bool,
}

impl Fields {
    fn new(separators: Option<String>, is_needed: bool) -> Self {
        Self { done: Vec::new(), current: Field::default(), separators, is_needed }
    }

    fn push_quoted(&mut self, text: &str) {
        self.current.is_quoted = true;
        self.current.text += text;
        if let Some(pattern) = &mut self.current.pattern {
            *pattern += &escape(text);
        }
    }

    fn push_bare(&mut self, text: &str) {
        let field = &mut self.current;
        if field.pattern.is_none() && text.contains(['*', '?', '[', '(']) {
            field.pattern = Some(escape(&field.text));
        }
        field.text += text;
        if let Some(pattern) = &mut field.pattern {
            *pattern += text;
        }
    }

    pub fn push_value(&mut self, value: &str, in_quotes: bool) {
        let Some(separators) = self.separators.clone().filter(|_| !in_quotes) else {
            return if in_quotes { self.push_quoted(value) } else { self.push_bare(value) };
        };
        for piece in value.split_inclusive(|c| separators.contains(c)) {
            let text = piece.strip_suffix(|c| separators.contains(c));
            self.push_bare(text.unwrap_or(piece));
            if text.is_some() {
                // Two separators in a row leave an empty field, unless they are white space.
                self.current.is_quoted |= !piece.ends_with(char::is_whitespace);
                self.end_field();
            }
        }
    }

    /// Goes on to the next item of `$@`.
    pub fn end_field(&mut self) {
        if self.separators.is_none() {
            self.push_bare(" ");
        } else if self.current.is_quoted || !self.current.text.is_empty() {
            self.done.push(std::mem::take(&mut self.current));
        }
    }

    pub fn splits(&self) -> bool {
        self.separators.is_some()
    }
}

impl Walk<'_> {
    /// A word as arguments.
    pub(super) fn expand_word(&mut self, word: &[Part], is_needed: bool) -> Vec<String> {
        let is_special = |c| matches!(c, '*' | '?' | '[' | '(' | '{' | '~');
        match word {
            [Part::Bare(text)] if !text.contains(is_special) => return vec![text.clone()],
            [Part::Quoted(text)] => return vec![text.clone()],
            _ => {}
        }
        let mut fields =
            Fields::new(Some(self.variable("IFS").unwrap_or(" \t\n".into())), is_needed);
        if word.iter().any(|part| matches!(part, Part::Bare(text) if text.contains('{'))) {
            let Some(words) = braces::expand(word) else {
                self.exceed(&format!("has braces that give over {} words", limits::BRACE_WORDS));
                return Vec::new();
            };
            for atoms in words {
                self.push_atoms(&atoms, &mut fields);
                fields.end_field();
            }
        } else {
            self.push_parts(word, false, &mut fields);
            fields.end_field();
        }
        let mut arguments = Vec::new();
        for field in fields.done {
            let pattern = field.pattern.filter(|_| !self.shell.has_option("noglob"));
            match pattern.and_then(|pattern| self.shell_glob(&pattern)) {
                Some(names) if !names.is_empty() || self.shell.has_option("nullglob") => {
                    arguments.extend(names);
                }
                _ => arguments.push(field.text),
            }
        }
        self.expand(arguments.len() * size_of::<String>());
        arguments
    }

    fn whole(&mut self, word: &[Part], is_needed: bool) -> Field {
        let mut fields = Fields::new(None, is_needed);
        self.push_parts(word, false, &mut fields);
        fields.current
    }

    /// A word as one text, not split and not globbed.
    pub(super) fn expand_text(&mut self, word: &[Part]) -> String {
        self.whole(word, true).text
    }

    /// Like [`Walk::expand_text`], for a value that may never be looked at.
    pub(super) fn expand_value(&mut self, word: &[Part]) -> String {
        self.whole(word, false).text
    }

    /// A word as a pattern, in which what was quoted matches only itself.
    pub(super) fn expand_pattern(&mut self, word: &[Part]) -> String {
        let field = self.whole(word, true);
        field.pattern.unwrap_or_else(|| escape(&field.text))
    }

    fn push_atoms(&mut self, atoms: &[Atom], fields: &mut Fields) {
        let are_chars = |a: &Atom, b: &Atom| matches!((a, b), (Atom::Char(_), Atom::Char(_)));
        for (index, run) in atoms.chunk_by(are_chars).enumerate() {
            match run {
                [Atom::Part(part)] => self.push_part(part, false, false, fields),
                _ => {
                    let bare = Part::Bare(run.iter().filter_map(Atom::char).collect());
                    self.push_part(&bare, index == 0, false, fields);
                }
            }
        }
    }

    pub(super) fn push_parts(&mut self, parts: &[Part], in_quotes: bool, fields: &mut Fields) {
        for (index, part) in parts.iter().enumerate() {
            self.push_part(part, index == 0, in_quotes, fields);
        }
    }

    fn push_part(&mut self, part: &Part, is_first: bool, in_quotes: bool, fields: &mut Fields) {
        let value = match part {
            _ if self.has_failed() => return,
            Part::Bare(text) if !in_quotes => return self.push_unquoted(text, is_first, fields),
            Part::Bare(text) | Part::Quoted(text) => {
                self.expand(text.len());
                return fields.push_quoted(text);
            }
            Part::DoubleQuoted(parts) if parts.is_empty() => return fields.push_quoted(""),
            Part::DoubleQuoted(parts) => return self.push_parts(parts, true, fields),
            Part::Parameter(parameter) => return self.push_parameter(parameter, in_quotes, fields),
            Part::Substitution(list, written) => {
                self.substitute(list, written, fields.is_needed || !in_quotes && fields.splits())
            }
            Part::Arithmetic(expression, written) => match self.calculate(expression) {
                Some(number) => number.to_string(),
                None => self.hole(written, true, None),
            },
            Part::Process(is_input, list) => {
                let output = if *is_input { self.output_of(list) } else { Data::EMPTY };
                let fd = self.free_descriptor(FIRST_PROCESS_FD);
                self.set_stream(fd, Some(Stream::Pipe(Pipe::holding(output))));
                self.shell.consumers.push((fd, (!is_input).then(|| list.clone())));
                format!("/dev/fd/{fd}")
            }
        };
        if self.expand(value.len()) {
            fields.push_value(&value, in_quotes);
        }
    }

    fn push_unquoted(&mut self, text: &str, is_first: bool, fields: &mut Fields) {
        let name = super::variables::split_assignment(text).map_or(0, |(name, _)| name.len() + 1);
        let (name, value) = text.split_at(name);
        let Some(rest) = value.strip_prefix('~').filter(|_| is_first) else {
            return fields.push_bare(text);
        };
        fields.push_bare(name);
        let (user, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let dir = match user {
            "" => self.variable("HOME"),
            "+" => self.variable("PWD"),
            "-" => self.variable("OLDPWD"),
            _ => None,
        };
        fields.push_quoted(dir.as_deref().unwrap_or(UNKNOWN));
        fields.push_bare(path);
    }

    fn output_of(&mut self, list: &List) -> Data {
        let cause = self.actor.cause.clone();
        let (status, output) = self.capturing(|walk| walk.subshell(|walk| walk.run_list(list)));
        (self.shell.status, self.actor.cause) = (status, cause);
        output
    }

    fn substitute(&mut self, list: &List, written: &Arc<str>, is_needed: bool) -> String {
        let output = self.output_of(list);
        if is_needed || self.is_at_hand(output) {
            self.substituted(output, written)
        } else {
            self.hole(written, false, Some(output))
        }
    }
}
