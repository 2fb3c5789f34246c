//! Python, JavaScript, Perl and Ruby, read just far enough to tell what they do to named files.
//!
//! The code is always opaque as well, so this only has to find what is certain, and to raise a
//! doubt where a guarded name goes somewhere that it cannot follow.

mod archives;
mod blocks;
mod expressions;
mod handles;
mod interpreters;
mod library;
mod members;
mod naming;
mod os_walk;
mod statements;
mod strings;
mod tokens;
mod unknown;
mod value;

use std::collections::{BTreeMap, BTreeSet};

pub use interpreters::{language_of, run};
pub use tokens::{Language, Token, tokenize};
use value::Value;

use super::{Role, regular};
use crate::effects::walk::text::{UNKNOWN, dir_name, is_known};
use crate::effects::walk::{Data, Links, Status, Walk};
use crate::effects::{Access, Doubt, limits};

/// The tokens that following one program may look at.
const FUEL: usize = 500_000;
/// What one token counts as against all that a call may compute.
const TOKEN_BYTES: usize = 64;

pub struct Source<'a> {
    pub text: &'a str,
    pub language: Language,
    /// The script's name, unless the code is inline.
    pub file: Option<&'a str>,
    /// It existed before the call, so only what it certainly does is reported.
    pub is_on_disk: bool,
}

struct Reader<'r, 'w> {
    walk: &'r mut Walk<'w>,
    language: Language,
    is_on_disk: bool,
    variables: BTreeMap<String, Value>,
    handles: Vec<handles::Handle>,
    exit: Option<statements::Exit>,
    calls: usize,
    fuel: usize,
    /// Code under a condition that is not known has no effect.
    is_cautious: bool,
    /// The current code is such code.
    is_muted: bool,
    /// The strings in the code that no known function has been given.
    unexplained: BTreeSet<String>,
    /// It writes or runs something whose name is not known, or was not followed to its end.
    has_unknown_target: bool,
}

pub fn scan(walk: &mut Walk, source: &Source, arguments: &[String]) {
    let before = match (source.language, source.file) {
        (Language::JavaScript, Some(file)) => vec!["node", file],
        (Language::JavaScript | Language::Python, file) => vec![file.unwrap_or("-")],
        _ => Vec::new(),
    };
    let argv = Value::list(before.into_iter().chain(arguments.iter().map(String::as_str)));
    let file = source.file.unwrap_or(UNKNOWN);
    let variables = [
        ("ARGV", argv.clone()),
        ("@ARGV", argv),
        ("__name__", "__main__".into()),
        ("__file__", file.into()),
        ("__dirname", dir_name(file).into()),
    ];
    walk.subshell(|walk| {
        walk.set_stream(1, None);
        let mut reader = Reader {
            walk,
            language: source.language,
            is_on_disk: source.is_on_disk,
            variables: variables.into_iter().map(|(name, value)| (name.into(), value)).collect(),
            handles: Vec::new(),
            exit: None,
            calls: 0,
            fuel: FUEL,
            is_cautious: source.is_on_disk,
            is_muted: false,
            unexplained: arguments.iter().cloned().collect(),
            has_unknown_target: false,
        };
        reader.follow(source.text);
        if reader.has_unknown_target || !reader.has_fuel() {
            reader.is_muted = false;
            std::mem::take(&mut reader.unexplained).iter().for_each(|word| reader.doubt(word));
        }
        Status::Unknown
    });
}

impl Reader<'_, '_> {
    fn follow(&mut self, source: &str) -> Value {
        let tokens = tokenize(source, self.language);
        self.collect_strings(&tokens);
        self.block(&tokens)
    }

    fn collect_strings(&mut self, tokens: &[Token]) {
        for token in tokens.iter().filter(|_| !self.is_on_disk).collect::<Vec<_>>() {
            match token {
                Token::Text(text) if text.len() < limits::PATH_BYTES => {
                    _ = self.unexplained.insert(text.clone());
                }
                Token::Group(_, inner) => self.collect_strings(inner),
                _ => {}
            }
        }
    }

    fn spend(&mut self, tokens: usize) {
        let is_affordable = self.walk.compute(tokens.saturating_mul(TOKEN_BYTES)).is_some();
        self.fuel = if is_affordable { self.fuel.saturating_sub(tokens + 1) } else { 0 };
    }

    /// A variable's value. Each use is paid for, so that no value can grow without bound.
    fn lookup(&mut self, name: &str) -> Option<Value> {
        let value = self.variables.get(name).filter(|_| self.has_fuel())?.clone();
        self.spend(value.weight());
        Some(value)
    }

    fn has_fuel(&self) -> bool {
        self.fuel > 0 && !self.walk.has_failed()
    }

    fn nested<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> Option<T> {
        if !self.has_fuel() || !self.walk.descend_level() {
            self.has_unknown_target = true;
            return None;
        }
        let result = work(self);
        self.walk.ascend_level();
        Some(result)
    }

    /// Notes that `word` is given to a function that changes files, and says whether to report it.
    fn changes(&mut self, word: &str) -> bool {
        self.unexplained.remove(word);
        self.has_unknown_target |= self.walk.starts_anywhere(word);
        !self.is_muted && !self.walk.is_weary()
    }

    fn write(&mut self, word: &str, text: &str, append: bool) {
        self.spend(text.len() / TOKEN_BYTES);
        if self.changes(word) {
            let data = self.walk.data(text);
            self.walk.write_word(word, data, append);
        }
    }

    fn read(&mut self, word: &str) -> Value {
        self.unexplained.remove(word);
        // What a project's own script reads is its business.
        let content = if self.is_on_disk || self.is_muted {
            self.walk
                .locate(word, Links::Follow)
                .map_or(Data::UNKNOWN, |path| self.walk.content(&path))
        } else {
            self.walk.read_word(word)
        };
        self.deferred(content)
    }

    /// Text that is computed only if it matters. It keeps its last newline, as `$(…)` does not.
    fn deferred(&mut self, data: Data) -> Value {
        self.walk.exact_hole(data).into()
    }

    /// Does to `files` what the program with the words `start` does.
    fn tool(&mut self, start: &[&str], files: &[&str]) -> Value {
        if files.iter().filter(|file| self.changes(file)).count() == files.len() {
            let words = start.iter().chain(&["--"]).chain(files);
            self.walk.act_like(&words.map(|word| (*word).into()).collect::<Vec<_>>());
        }
        Value::unknown()
    }

    fn run_line(&mut self, line: &str, dir: Option<&str>) -> Value {
        self.has_unknown_target |= !is_known(line);
        if self.is_muted {
            return Value::unknown();
        }
        let run = |walk: &mut Walk| {
            if let Some(dir) = dir {
                regular::apply(walk, dir, Role::Chdir);
            }
            walk.run_line(line)
        };
        let is_on_disk = self.is_on_disk;
        self.walk.subshell(|walk| if is_on_disk { walk.as_found_on_disk(run) } else { run(walk) });
        Value::unknown()
    }

    fn doubt(&mut self, word: &str) {
        if !self.is_on_disk && !self.is_muted {
            self.walk.doubt(word, Access::Write, Doubt::InlineCode);
            self.walk.doubt(word, Access::Read, Doubt::InlineCode);
        }
    }
}
