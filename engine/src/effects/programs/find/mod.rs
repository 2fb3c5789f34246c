//! find, evaluated against the files.

mod expression;
pub mod fd;
mod predicates;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

use expression::Expression;

use super::regexes::{self, Dialect};
use super::{Call, xargs};
use crate::effects::shell::unescape;
use crate::effects::walk::text::{self, UNKNOWN, base_name, from_path};
use crate::effects::walk::{Data, Links, Status, Walk};
use crate::effects::{Access, limits};
use crate::repo::Kind;

struct Entry {
    /// As find prints it.
    name: String,
    path: PathBuf,
    kind: Kind,
    depth: usize,
}

struct Find {
    roots: Vec<String>,
    follows_links: bool,
    dialect: Dialect,
    depths: std::ops::RangeInclusive<usize>,
    /// A directory comes after what is in it.
    is_depth_first: bool,
    /// Only what can hold a guarded file need be looked at.
    only_deletes: bool,
    printed: String,
    /// The names collected for each `-exec … +`.
    batches: BTreeMap<Vec<String>, Vec<String>>,
    regexes: BTreeMap<String, Option<regex::Regex>>,
    is_pruned: bool,
    has_quit: bool,
    /// Some entries were left out, or could not be judged.
    is_partial: bool,
}

fn runs_command(name: &str) -> bool {
    name.starts_with("-exec") && name != "-executable" || name.starts_with("-ok")
}

pub fn run(walk: &mut Walk, call: &Call) -> Status {
    let is_option =
        |word: &&String| matches!(word.as_str(), "-H" | "-L" | "-P" | "-E" | "-x" | "-s");
    let (options, words) = call.words.split_at(call.words.iter().take_while(is_option).count());
    let (roots, words) =
        words.split_at(words.iter().take_while(|w| !w.starts_with(['-', '(', '!'])).count());
    let Some(mut expression) = Expression::parse(words) else {
        if words.iter().any(|word| runs_command(word) || word == "-delete" || !text::is_known(word))
        {
            walk.opaque("find's expression is not understood");
        }
        walk.print_unknown();
        return Status::Unknown;
    };
    let primaries = expression.primaries();
    let has = |wanted: &str| primaries.iter().any(|(name, _)| *name == wanted);
    let value = |wanted: &str| primaries.iter().find(|(name, _)| *name == wanted)?.1.first();
    let depth = |option, usual| value(option).and_then(|n| n.parse().ok()).unwrap_or(usual);
    let commands: Vec<_> = primaries.iter().filter(|p| runs_command(p.0)).map(|p| p.1).collect();
    let is_extended =
        value("-regextype").is_some_and(|kind| !kind.contains("basic")) || call.has("-E");
    let mut find = Find {
        roots: if roots.is_empty() { vec![".".into()] } else { roots.into() },
        follows_links: options.iter().any(|option| option == "-L"),
        dialect: if is_extended { Dialect::Extended } else { Dialect::Basic },
        depths: depth("-mindepth", 0)..=depth("-maxdepth", usize::MAX),
        is_depth_first: has("-depth") || has("-delete"),
        only_deletes: has("-delete") && commands.is_empty() && walk.stream(1).is_none(),
        printed: String::new(),
        batches: BTreeMap::new(),
        regexes: BTreeMap::new(),
        is_pruned: false,
        has_quit: false,
        is_partial: false,
    };
    for (_, arguments) in primaries.iter().filter(|p| p.0.starts_with("-fprint") || p.0 == "-fls") {
        arguments.iter().take(1).for_each(|file| walk.write_word(file, Data::UNKNOWN, false));
    }
    if has("-delete") || commands.iter().any(|command| xargs::arguments_matter(walk, command)) {
        let printed = find.search(walk, &expression);
        if find.is_partial && !find.only_deletes {
            commands.iter().for_each(|command| _ = execute(walk, command, &[UNKNOWN.into()]));
        }
        walk.print_text(printed);
    } else if !commands.is_empty() {
        commands.iter().for_each(|command| _ = execute(walk, command, &[UNKNOWN.into()]));
        walk.print(Data::UNKNOWN);
    } else {
        if !primaries.iter().any(|p| p.0.contains("print") || p.0.ends_with("ls")) {
            expression =
                Expression::All(vec![expression, Expression::Primary("-print".into(), Vec::new())]);
        }
        walk.print_later(move |walk| Some(find.search(walk, &expression)));
    }
    Status::Likely
}

/// Runs the words of an `-exec`, with its terminator, on `names`.
fn execute(walk: &mut Walk, command: &[String], names: &[String]) -> Status {
    let fill = |word: &String| match names {
        [name] => vec![walk.filled_in(word, "{}", name)],
        _ if word == "{}" && walk.expand(names.iter().map(String::len).sum()) => names.to_vec(),
        _ => vec![word.clone()],
    };
    let words: Vec<_> =
        command.iter().take(command.len().saturating_sub(1)).flat_map(fill).collect();
    walk.shell.loops += 1;
    let status = walk.run_program(&words);
    walk.shell.loops -= 1;
    status
}

impl Find {
    /// Visits every entry, and returns what find itself prints.
    fn search(&mut self, walk: &mut Walk, expression: &Expression) -> String {
        let mut waiting = Vec::new();
        for name in self.roots.iter().rev() {
            let path =
                walk.locate(name, if self.follows_links { Links::Follow } else { Links::Keep });
            let found = path.and_then(|path| Some((walk.kind(&path)?, path)));
            self.is_partial |=
                found.is_none() && (!text::is_known(name) || walk.shell.dir.is_none());
            waiting.extend(
                found.map(|(kind, path)| {
                    (Entry { name: name.clone(), path, kind, depth: 0 }, false)
                }),
            );
        }
        if self.is_partial && self.only_deletes {
            walk.opaque("where find starts is not known");
        }
        let cost = expression.primaries().len();
        while let Some((entry, is_listed)) =
            waiting.pop().filter(|_| !self.has_quit && !walk.has_failed())
        {
            self.is_pruned = false;
            let waits = self.is_depth_first && entry.kind == Kind::Dir && !is_listed;
            if !waits && self.depths.contains(&entry.depth) {
                walk.spent.entries += cost / 8;
                self.evaluate(walk, expression, &entry);
            }
            let enters = entry.kind == Kind::Dir
                && !is_listed
                && !self.is_pruned
                && entry.depth < *self.depths.end();
            let children = if enters { self.children(walk, &entry) } else { Vec::new() };
            waiting.extend(waits.then_some((entry, true)));
            waiting.extend(children.into_iter().rev().map(|child| (child, false)));
        }
        for (command, names) in std::mem::take(&mut self.batches) {
            execute(walk, &command, &names);
        }
        let end = if self.printed.contains('\0') { "\0" } else { "\n" };
        std::mem::take(&mut self.printed) + &text::lines(self.is_partial.then_some(UNKNOWN), end)
    }

    fn children(&mut self, walk: &mut Walk, dir: &Entry) -> Vec<Entry> {
        let matters = if self.only_deletes {
            dir.depth == 0 || walk.scope.reaches(&dir.path, Access::Write)
        } else {
            walk.is_worth_listing(&dir.path)
        };
        if !matters || dir.name.len() > limits::PATH_BYTES {
            self.is_partial = true;
            return Vec::new();
        }
        let entries = walk.list(&dir.path);
        let child = |(name, mut kind): (OsString, Kind)| {
            let mut path = dir.path.join(&name);
            if kind == Kind::Link && self.follows_links {
                path = walk
                    .resolve(&path, Links::Follow)
                    .filter(|target| !dir.path.starts_with(target))?;
                kind = walk.kind(&path)?;
            }
            Some(Entry {
                name: text::join(&dir.name, &from_path(name)),
                path,
                kind,
                depth: dir.depth + 1,
            })
        };
        entries.into_iter().filter_map(child).collect()
    }

    /// `None` when a test cannot be told. Nothing after it is done, and the call is opaque.
    fn evaluate(
        &mut self,
        walk: &mut Walk,
        expression: &Expression,
        entry: &Entry,
    ) -> Option<bool> {
        match expression {
            Expression::Not(inner) => self.evaluate(walk, inner, entry).map(|holds| !holds),
            Expression::All(parts) | Expression::Any(parts) => {
                let goes_on = matches!(expression, Expression::All(_));
                for (index, part) in parts.iter().enumerate() {
                    let holds = self.evaluate(walk, part, entry);
                    let is_action =
                        matches!(part, Expression::Primary(name, _) if runs_command(name));
                    if holds.is_none() && is_action && index + 1 < parts.len() {
                        walk.guessed();
                    } else if holds? != goes_on {
                        return holds;
                    }
                }
                Some(goes_on)
            }
            Expression::Primary(name, arguments) if runs_command(name) => {
                self.run_on(walk, name, arguments, entry)
            }
            Expression::Primary(name, arguments) => {
                let holds =
                    self.primary(walk, name, arguments.first().map_or("", String::as_str), entry);
                self.is_partial |= holds.is_none();
                if holds.is_none() && self.is_depth_first {
                    walk.opaque("one of find's tests cannot be told");
                }
                holds
            }
        }
    }

    fn primary(&mut self, walk: &mut Walk, name: &str, value: &str, entry: &Entry) -> Option<bool> {
        match name {
            "-print" => self.printed.extend([&entry.name, "\n"]),
            "-print0" => self.printed.extend([&entry.name, "\0"]),
            "-printf" => {
                let format = unescape(value);
                let known = walk.filled_in(&format, "%p", &entry.name);
                let known = walk.filled_in(&known, "%f", base_name(&entry.name));
                self.printed += &known.replace('%', UNKNOWN);
            }
            "-ls" => self.printed += UNKNOWN,
            "-fprint" | "-fprint0" | "-fprintf" | "-fls" => {}
            "-prune" => self.is_pruned = true,
            "-quit" => self.has_quit = true,
            "-delete" => {
                let path = walk.locate(&entry.name, Links::Keep)?;
                if entry.name != "." && (entry.kind != Kind::Dir || walk.list(&path).is_empty()) {
                    walk.remove(&path);
                }
            }
            "-regex" | "-iregex" => {
                let whole = format!("^(?:{})$", regexes::translate(value, self.dialect));
                let compile = |whole: &String| regexes::compile(walk, whole, name == "-iregex");
                return Some(
                    self.regexes
                        .entry(whole)
                        .or_insert_with_key(compile)
                        .as_ref()?
                        .is_match(&entry.name),
                );
            }
            _ => return predicates::holds(walk, entry, name, value),
        }
        walk.expand(entry.name.len() + value.len());
        Some(true)
    }

    fn run_on(
        &mut self,
        walk: &mut Walk,
        name: &str,
        command: &[String],
        entry: &Entry,
    ) -> Option<bool> {
        if name.starts_with("-ok") && walk.stream(0).is_none() {
            // It asks first, and nobody answers.
            return Some(false);
        }
        let matters = |access| {
            walk.scope.guards(&entry.path, access)
                || entry.kind == Kind::Dir && walk.scope.reaches(&entry.path, access)
        };
        let is_long = walk.spent.entries > limits::ENTRIES_IN_FULL;
        if is_long && !matters(Access::Write) && !matters(Access::Read)
            || walk.spent.commands > limits::COMMANDS / 2
        {
            self.is_partial = true;
            return Some(true);
        }
        if !name.ends_with("dir") && command.last().is_some_and(|end| end == "+") {
            self.batches.entry(command.into()).or_default().push(entry.name.clone());
            return Some(true);
        }
        let status = walk.subshell(|walk| {
            if !name.ends_with("dir") {
                return execute(walk, command, std::slice::from_ref(&entry.name));
            }
            walk.shell.enter(entry.path.parent().map(Into::into));
            execute(walk, command, &[format!("./{}", base_name(&entry.name))])
        });
        if status == Status::Likely { Some(true) } else { status.holds() }
    }
}
