//! The program table: its row type, and the built-in rows.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

include!(concat!(env!("OUT_DIR"), "/programs.rs"));

/// A row of the program table: how a program's arguments become effects.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Program {
    /// The programs that the row describes, without directories. A name may hold a subcommand:
    /// `cargo xtask`.
    pub names: Vec<String>,
    /// What it does beyond the roles of its arguments. The default is `none`.
    #[serde(default)]
    pub effects: Effects,
    /// The role of each operand in turn; the last role also holds for all further operands.
    #[serde(default)]
    pub operands: Vec<Role>,
    /// The role of the last operand, when there are two or more.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last: Option<Role>,
    /// Options with the role of their value. A key lists the spellings of one option, as in
    /// `"-o --output" = "write"`.
    #[serde(default)]
    pub options: BTreeMap<String, Role>,
    /// Options that take no value, each with its spellings, as in `"-f --force"`.
    #[serde(default)]
    pub flags: Vec<String>,
    /// The options with which it changes nothing.
    #[serde(default)]
    pub dry_run: Vec<String>,
    /// Its first operand is a subcommand, which may have a row of its own.
    #[serde(default)]
    pub subcommands: bool,
    /// Subcommands that have several spellings, as in `"install i add"`.
    #[serde(default)]
    pub synonyms: Vec<String>,
    /// Other ways in which it works. The first whose option is given applies.
    #[serde(default)]
    pub when: Vec<Mode>,
}

/// How a program works when it is given a certain option.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Mode {
    /// The options, any of which selects this mode.
    pub given: Vec<String>,
    /// Replaces the row's `operands` and `last`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub operands: Option<Vec<Role>>,
    /// Replaces the row's `effects`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub effects: Option<Effects>,
}

/// What a program does beyond the roles of its arguments.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Effects {
    /// Nothing.
    #[default]
    None,
    /// It changes things that are no working files: a remote, a process, git's index.
    Elsewhere,
    /// It may write any file, so the files are checked after the call.
    Opaque,
}

/// What a program does with an operand or with an option's value.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    /// It is no file, or only the file's name and metadata are used.
    Text,
    /// For an option: a value that is optional and attached, as in `-i.bak` or `--color=auto`.
    Attached,
    /// For an option: two words of text.
    Pair,
    /// For an option: a word of text, then a file that is read.
    PairRead,
    /// A file that is read.
    Read,
    /// A file that is read, or a directory in which every file is.
    ReadTree,
    /// A file that is created or replaced.
    Write,
    /// A file that is added to.
    Append,
    /// A file that is rewritten in place. With a directory, the call is opaque.
    Edit,
    /// A file or a directory that is removed.
    Delete,
    /// A directory that gets new files.
    Fill,
    /// The directory to work in.
    Chdir,
    /// For an operand: it and all that follows are a command to run.
    Command,
    /// A command line for a shell.
    Shell,
}

impl Program {
    /// The built-in row for a program, or for a program and its subcommand.
    pub fn built_in(name: &str) -> Option<Self> {
        let part = |text: &'static str, start: u32, length: u32| {
            text.get(start as usize..(start + length) as usize).unwrap_or_default()
        };
        let found =
            INDEX.binary_search_by(|[start, length, ..]| part(NAMES, *start, *length).cmp(name));
        let [.., start, length] = INDEX.get(found.ok()?)?;
        serde_json::from_str(part(ROWS, *start, *length)).ok()
    }

    /// What is wrong with the row, for lint.
    pub fn problems(&self) -> Vec<String> {
        let mut problems = Vec::new();
        if self.names.is_empty() {
            problems.push("`names` is empty, so the row describes nothing".into());
        }
        for name in self.names.iter().filter(|name| name.trim().is_empty() || name.contains('/')) {
            problems.push(format!("`{name}` is no program name; give it without a directory"));
        }
        let declared = self.options.keys().chain(&self.flags).flat_map(|key| key.split(' '));
        let declared: Vec<_> = declared.collect();
        let used = self.dry_run.iter().chain(self.when.iter().flat_map(|mode| &mode.given));
        for option in declared.iter().copied().chain(used.map(String::as_str)) {
            if !option.starts_with('-') || option.len() < 2 || option.contains([' ', '=']) {
                problems.push(format!("`{option}` is no option; write it as `-o` or `--output`"));
            }
        }
        for (index, option) in declared.iter().enumerate() {
            if declared.iter().take(index).any(|earlier| earlier == option) {
                problems.push(format!("`{option}` is described twice"));
            }
        }
        let in_modes = self.when.iter().flat_map(|mode| mode.operands.iter().flatten());
        let mut roles = self.operands.iter().chain(&self.last).chain(in_modes);
        if roles.any(|role| matches!(role, Role::Attached | Role::Pair | Role::PairRead)) {
            problems.push("`attached`, `pair` and `pair-read` are roles of options only".into());
        }
        if self.options.values().any(|role| *role == Role::Command) {
            problems.push("`command` is a role of operands only; an option can be `shell`".into());
        }
        if self.when.iter().any(|mode| mode.given.is_empty()) {
            problems.push("a `when` with no `given` option never applies".into());
        }
        problems
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_built_in_row_is_valid() {
        for &[start, length, ..] in INDEX {
            let name = &NAMES[start as usize..][..length as usize];
            let row = Program::built_in(name).unwrap_or_else(|| panic!("{name} does not parse"));
            let problems = Program { names: vec![name.into()], ..row }.problems();
            assert_eq!(problems, Vec::<String>::new(), "{name}");
        }
    }

    #[test]
    fn mistakes_are_named() {
        let row = "names = ['bin/gen']\nflags = ['f']\noperands = ['pair']";
        assert_eq!(toml::from_str::<Program>(row).unwrap().problems().len(), 3);
    }
}
