//! The grammar of `commands` and `writers`.

use std::path::Path;

use super::Invocation;
use super::programs::{common_name, is_interpreter};
use super::walk::text::{base_name, from_path};
use crate::glob::stars_match as like;
use crate::repo::{self, Repo};

/// One entry of `commands` or `writers`: a program, then operands and options that a call must
/// have. Use [`CommandPattern::matches`] for `commands`, and [`CommandPattern::exempts`] for
/// `writers`.
#[derive(Debug, Clone, Default)]
pub struct CommandPattern {
    /// Variables that are set, each with a pattern for its value.
    variables: Vec<(String, String)>,
    /// A name, or a path from the policy's root.
    program: Option<String>,
    words: Vec<String>,
}

impl CommandPattern {
    /// Reads a pattern. The error says what is wrong with it.
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut words = split(text)?.into_iter().peekable();
        let mut pattern = Self::default();
        let is_assignment = |word: &String| {
            let is_name = |c: char| c.is_ascii_alphanumeric() || "_*".contains(c);
            word.split_once('=')
                .is_some_and(|(name, _)| !name.is_empty() && name.chars().all(is_name))
        };
        while let Some(word) = words.next_if(is_assignment) {
            pattern.variables.extend(word.split_once('=').map(|(a, b)| (a.into(), b.into())));
        }
        pattern.program = words.next();
        let runs_script =
            pattern.program.as_deref().is_some_and(|p| is_interpreter(common_name(p)));
        let is_script = |word: &String| !word.starts_with('-') && word.contains(['/', '.']);
        if runs_script && let Some(script) = words.next_if(is_script) {
            pattern.program = Some(script);
        }
        pattern.words = words.collect();
        match &pattern.program {
            None if pattern.variables.is_empty() => Err("the pattern is empty".into()),
            Some(program) if program.is_empty() || program.starts_with('-') => {
                Err("a pattern starts with the program, as in `git push --force`".into())
            }
            _ => Ok(pattern),
        }
    }

    /// One of the [`Invocation::keys`] of everything that matches, or `None` if any name can.
    pub fn key(&self) -> Option<String> {
        let key = match &self.program {
            Some(program) => common_name(base_name(program)).into(),
            None => format!("{}=", self.variables.first()?.0),
        };
        Some(key).filter(|key| !key.contains('*'))
    }

    /// Whether `command` is meant, whatever else it is given. A program given by a relative path
    /// is found from `root`.
    pub fn matches(&self, command: &Invocation, root: &Path, repo: &dyn Repo) -> bool {
        self.fits(command, root, repo, false)
    }

    /// [`CommandPattern::matches`] for `writers`, where a loose match would exempt too much: the
    /// operands must come first and in a row, `make fmt` does not cover `make fmt distclean`, and
    /// a guess from unparsed text is never exempt.
    pub fn exempts(&self, command: &Invocation, root: &Path, repo: &dyn Repo) -> bool {
        command.doubt.is_none() && self.fits(command, root, repo, true)
    }

    fn fits(&self, command: &Invocation, root: &Path, repo: &dyn Repo, strict: bool) -> bool {
        let is_set = |(name, value): &(String, String)| {
            command.env.iter().any(|set| like(name, &set.0) && like(value, &set.1))
        };
        if !self.variables.iter().all(is_set) {
            return false;
        }
        let Some(program) = &self.program else { return true };
        let is_meant = if program.contains('/') {
            let wanted = repo::resolve(repo, &root.join(program)).map(from_path);
            let script = command.script.as_ref().map(from_path);
            wanted.ok().zip(script).is_some_and(|(wanted, script)| like(&wanted, &script))
        } else {
            command.is_named(|name| like(common_name(program), name))
        };
        let names_rehearsal =
            |word: &String| matches!(&**word, "--help" | "--dry-run" | "-n" | "-h");
        if !is_meant || command.is_rehearsal && !self.words.iter().any(names_rehearsal) {
            return false;
        }
        let Some(mut wanted) = self.operands_if_options_fit(command) else { return false };
        let names_interpreter = like(common_name(program), common_name(&command.program));
        let skipped = usize::from(command.script_operand().is_some() && !names_interpreter);
        let operands = command.operands.get(skipped..).unwrap_or_default();
        if let Some((wanted, given)) = wanted.first_mut().zip(operands.first())
            && command.synonyms.iter().any(|spelling| spelling == wanted)
        {
            *wanted = given;
        }
        let mut verbs = wanted.iter().zip(operands).take(command.subcommands);
        verbs.all(|(wanted, given)| like(wanted, given))
            && operands_fit(&wanted, operands, command.before_subcommand, strict)
    }

    /// The pattern's operands, if the command has all of its options.
    fn operands_if_options_fit(&self, command: &Invocation) -> Option<Vec<&str>> {
        let has = |flag: &str| command.flags.iter().any(|given| like(flag, given));
        let has_value = |flag: &str, value: &str| {
            command.values.iter().any(|given| like(flag, &given.0) && like(value, &given.1))
        };
        let (mut operands, mut words) = (Vec::new(), self.words.iter().peekable());
        while let Some(word) = words.next() {
            let Some(letters) = word.strip_prefix('-').filter(|letters| !letters.is_empty()) else {
                operands.push(word.as_str());
                continue;
            };
            let is_present = match word.split_once('=') {
                Some((flag, value)) => {
                    let is_pair =
                        |pair: &[String]| matches!(pair, [a, b] if a == flag && like(value, b));
                    has_value(flag, value) || command.args.windows(2).any(is_pair)
                }
                None if word == "--" => command.args.contains(word),
                None if letters.starts_with('-') => has(word),
                None => has(word) || letters.chars().all(|letter| has(&format!("-{letter}"))),
            };
            let takes_value = command.values.iter().any(|given| given.0 == *word);
            if let Some(value) = words.next_if(|next| takes_value && !next.starts_with('-')) {
                has_value(word, value).then_some(())?;
            }
            is_present.then_some(())?;
        }
        Some(operands)
    }
}

fn operands_fit(wanted: &[&str], given: &[String], before: Option<usize>, strict: bool) -> bool {
    let same = |wanted: &str, given: &str| like(wanted, given) || like(tidy(wanted), tidy(given));
    let Some((first, others)) = wanted.split_first() else { return true };
    if strict && before.is_none() && wanted.last() != Some(&"*") {
        let named = given.iter().filter(|operand| !operand.contains('='));
        if named.count() > wanted.len() {
            return false;
        }
    }
    let starts = given.iter().enumerate().take(before.map_or(usize::MAX, |count| count + 1));
    starts.filter(|(_, operand)| same(first, operand)).take(8).any(|(start, _)| {
        let mut rest = given.iter().skip(start + 1);
        others.iter().all(|wanted| {
            if strict {
                rest.next().is_some_and(|operand| same(wanted, operand))
            } else {
                rest.any(|operand| same(wanted, operand))
            }
        })
    })
}

/// A path without the marks that do not change what it names.
fn tidy(path: &str) -> &str {
    let path = path.strip_prefix("./").filter(|rest| !rest.is_empty()).unwrap_or(path);
    path.strip_suffix('/').filter(|rest| !rest.is_empty()).unwrap_or(path)
}

fn split(text: &str) -> Result<Vec<String>, String> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<String>, None);
    for c in text.chars() {
        match (quote, c) {
            (Some(open), _) if c == open => quote = None,
            (None, '"' | '\'') => {
                quote = Some(c);
                word.get_or_insert_default();
            }
            (None, '|' | '&' | ';' | '<' | '>' | '`' | '(' | ')') => {
                return Err(format!(
                    "a pattern is one command, so it cannot hold `{c}`; list each one"
                ));
            }
            (None, _) if c.is_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(c),
        }
    }
    words.extend(word);
    quote.map_or(Ok(words), |open| Err(format!("the quote {open} is not closed")))
}
