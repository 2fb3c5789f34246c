//! A program's arguments, read as its row describes them.

use super::{Effects, Program, Role};
use crate::effects::walk::Walk;
use crate::effects::walk::text::is_among;

/// One option as it was given.
#[derive(Clone)]
pub struct Given {
    /// All of its spellings, with spaces between them.
    pub spellings: String,
    pub value: Option<String>,
    pub role: Role,
}

impl Given {
    pub fn is(&self, spelling: &str) -> bool {
        is_among(&self.spellings, spelling)
    }
}

#[derive(Clone, Default)]
pub struct Call {
    /// The program's common name, then its subcommands that have rows.
    pub name: String,
    /// The arguments after the last subcommand.
    pub words: Vec<String>,
    pub options: Vec<Given>,
    /// The options that come before a subcommand.
    pub outer_options: Vec<Given>,
    pub operands: Vec<String>,
    /// How many operands stand before `--`, if it is given.
    pub before_dashes: Option<usize>,
    /// How many operands at the start directly follow an option that the row does not describe.
    pub doubtful_operands: usize,
    pub row: Program,
    /// The outermost row's `synonyms`.
    pub synonyms: Vec<String>,
}

impl Call {
    /// Reads `words`. With `in_order`, options end at the first operand.
    pub fn read(name: &str, row: Program, words: &[String], in_order: bool) -> Self {
        let mut call = Self { name: name.into(), words: words.into(), row, ..Self::default() };
        let (mut rest, mut follows_unknown) = (words.iter(), false);
        while let Some(word) = rest.next() {
            if word == "--" {
                call.before_dashes = Some(call.operands.len());
                break;
            }
            if word.len() > 1 && word.starts_with('-') {
                follows_unknown = !call.read_option(word, &mut rest);
                continue;
            }
            if std::mem::take(&mut follows_unknown) && call.doubtful_operands == call.operands.len()
            {
                call.doubtful_operands += 1;
            }
            call.operands.push(word.clone());
            if in_order || role_at(&call.row.operands, call.operands.len() - 1) == Role::Command {
                break;
            }
        }
        call.operands.extend(rest.cloned());
        call
    }

    /// Reads one option or cluster, and says whether it is certain where its value ends.
    fn read_option(&mut self, word: &str, rest: &mut std::slice::Iter<String>) -> bool {
        let (name, attached) = word.split_once('=').map_or((word, None), |(a, b)| (a, Some(b)));
        let is_long = word.starts_with("--");
        let found = self.described(name, is_long).filter(|_| is_long || name.len() > 2);
        if is_long || found.is_some() {
            let is_certain = found.is_some() || attached.is_some();
            self.push(found.unwrap_or((name.into(), None)), attached, rest);
            return is_certain;
        }
        let mut is_certain = true;
        for (index, letter) in word.char_indices().skip(1).take(64) {
            let name = format!("-{letter}");
            let found = self.described(&name, false);
            is_certain = found.is_some();
            let takes_value = found.as_ref().is_some_and(|found| found.1.is_some());
            let attached =
                word.get(index + letter.len_utf8()..).filter(|a| takes_value && !a.is_empty());
            self.push(found.unwrap_or((name, None)), attached, rest);
            if takes_value {
                break;
            }
        }
        is_certain
    }

    fn push(
        &mut self,
        option: (String, Option<Role>),
        attached: Option<&str>,
        rest: &mut std::slice::Iter<String>,
    ) {
        let (spellings, role) = option;
        let value = match role {
            None | Some(Role::Attached) => attached.map(Into::into),
            Some(Role::Pair | Role::PairRead) => rest.nth(1).cloned(),
            Some(_) => attached.map(Into::into).or_else(|| rest.next().cloned()),
        };
        self.options.push(Given { spellings, value, role: role.unwrap_or(Role::Text) });
    }

    /// The spellings of an option and the role of its value. A long one may be cut short.
    fn described(&self, name: &str, is_long: bool) -> Option<(String, Option<Role>)> {
        let valued = self.row.options.iter().map(|(key, role)| (key, Some(*role)));
        let modes = self.row.when.iter().flat_map(|mode| &mode.given);
        let flags = self.row.flags.iter().chain(&self.row.dry_run).chain(modes);
        let mut all = valued.chain(flags.map(|key| (key, None)));
        let exact = all.clone().find(|(key, _)| is_among(key, name));
        let shortened = || {
            let starts =
                |key: &str| key.split(' ').filter(|s| s.starts_with(name)).map(str::len).min();
            all.by_ref().filter(|(key, _)| starts(key).is_some()).min_by_key(|(key, _)| starts(key))
        };
        let found =
            exact.or((is_long && name.len() > 3 && exact.is_none()).then(shortened).flatten());
        found.map(|(key, role)| (key.clone(), role))
    }

    pub fn has(&self, spelling: &str) -> bool {
        self.options.iter().any(|option| option.is(spelling))
    }

    /// Whether it has any of the options in `spellings`, which spaces separate.
    pub fn has_any(&self, spellings: &str) -> bool {
        spellings.split(' ').any(|spelling| self.has(spelling))
    }

    /// Whether it has no option but those in `spellings`.
    pub fn has_only(&self, spellings: &str) -> bool {
        self.options.iter().all(|option| spellings.split(' ').any(|allowed| option.is(allowed)))
    }

    pub fn values<'c>(&'c self, spelling: &'c str) -> impl Iterator<Item = &'c str> {
        self.options.iter().filter(move |o| o.is(spelling)).filter_map(|o| o.value.as_deref())
    }

    pub fn value<'c>(&'c self, spelling: &'c str) -> Option<&'c str> {
        self.values(spelling).last()
    }

    /// The scripts or patterns that `-e` gives, then those in the files that `-f` names.
    pub fn scripts(&self, walk: &mut Walk) -> Vec<String> {
        let in_files = self.values("-f").map(|file| {
            let content = walk.read_word(file);
            walk.text(content)
        });
        self.values("-e").map(Into::into).chain(in_files).collect()
    }

    /// The values of the options that the row does not list.
    pub fn undescribed_values(&self) -> impl Iterator<Item = &str> {
        self.options.iter().filter(|o| !self.describes(o)).filter_map(|o| o.value.as_deref())
    }

    /// Whether the row says what the option's value is.
    pub fn describes(&self, option: &Given) -> bool {
        self.row.options.contains_key(&option.spellings)
    }

    pub fn operand(&self, index: usize) -> Option<&str> {
        self.operands.get(index).map(String::as_str)
    }

    pub fn operands_from(&self, index: usize) -> &[String] {
        self.operands.get(index..).unwrap_or_default()
    }

    /// Whether it is a dry run, or only prints its help.
    pub fn is_rehearsal(&self) -> bool {
        let is_on = |option: &String| {
            self.has(option) && !matches!(self.value(option), Some("false" | "none"))
        };
        self.has("--help") || self.row.dry_run.iter().any(is_on)
    }

    pub fn asks_for_version(&self) -> bool {
        let short = match self.name.as_str() {
            "python" | "pip" | "cargo" | "rustc" => "-V",
            "node" | "npm" | "pnpm" | "yarn" | "bun" | "perl" | "php" => "-v",
            "java" | "javac" => "-version",
            _ => "--version",
        };
        !self.name.contains(' ') && (self.words == ["--version"] || self.words == [short])
    }

    fn mode(&self) -> Option<&super::Mode> {
        self.row.when.iter().find(|mode| mode.given.iter().any(|option| self.has(option)))
    }

    pub fn effects(&self) -> Effects {
        self.mode().and_then(|mode| mode.effects).unwrap_or(self.row.effects)
    }

    /// Each operand's role.
    pub fn roles(&self) -> Vec<Role> {
        let replaced = self.mode().and_then(|mode| mode.operands.as_ref());
        let count = self.operands.len();
        let last = self.row.last.filter(|_| replaced.is_none() && count > 1);
        let role = |index| {
            let own = role_at(replaced.unwrap_or(&self.row.operands), index);
            last.filter(|_| index + 1 == count).unwrap_or(own)
        };
        (0..count).map(role).collect()
    }
}

fn role_at(roles: &[Role], index: usize) -> Role {
    roles.get(index).or(roles.last()).copied().unwrap_or(Role::Text)
}
