//! The recipes of a Makefile, as far as it is certain that they run.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};

use super::Call;
use crate::effects::limits;
use crate::effects::walk::text::{UNKNOWN, from_path};
use crate::effects::walk::{Links, Status, Walk};

/// How deeply variables may refer to others.
const DEPTH: usize = 8;

#[derive(Default, Clone)]
struct Rule {
    prerequisites: Vec<String>,
    recipe: Vec<String>,
}

#[derive(Default)]
struct Makefile {
    variables: BTreeMap<String, String>,
    /// The variables of the command line, which the file cannot change.
    fixed: BTreeSet<String>,
    rules: BTreeMap<String, Rule>,
    first_target: Option<String>,
    /// The references that may still be expanded.
    fuel: Cell<usize>,
}

pub fn run(walk: &mut Walk, call: &Call) -> Status {
    walk.opaque("make may write any file");
    let mut makefile = Makefile { fuel: limits::COMMANDS.into(), ..Makefile::default() };
    let dir = walk.shell.dir.as_ref().map_or(UNKNOWN.into(), from_path);
    let usual = [("MAKE", "make"), ("RM", "rm -f"), ("CURDIR", &dir)];
    makefile.variables.extend(usual.map(|(name, value)| (name.into(), value.into())));
    let mut goals = Vec::new();
    for word in &call.operands {
        match word.split_once('=') {
            Some((name, value)) => {
                makefile.variables.insert(name.into(), value.into());
                makefile.fixed.insert(name.into());
            }
            None => goals.extend(word.parse::<u32>().is_err().then(|| word.clone())),
        }
    }
    let names =
        call.value("-f").map_or(vec!["GNUmakefile", "makefile", "Makefile"], |name| vec![name]);
    let mut read = |name| match name {
        "-" | "/dev/stdin" => {
            let input = walk.input();
            walk.known(input)
        }
        _ => walk.locate(name, Links::Follow).and_then(|path| walk.file_text(&path)),
    };
    if let Some(text) = names.into_iter().find_map(&mut read) {
        call.values("--eval").chain([text.as_str()]).for_each(|text| makefile.read(text));
        let usual_goal = makefile.variables.get(".DEFAULT_GOAL").or(makefile.first_target.as_ref());
        goals.extend(usual_goal.filter(|_| goals.is_empty()).cloned());
        walk.as_found_on_disk(|walk| {
            goals.iter().for_each(|goal| makefile.make(walk, goal));
            Status::Unknown
        });
    }
    walk.print_unknown();
    Status::Unknown
}

impl Makefile {
    fn read(&mut self, text: &str) {
        let (mut targets, mut conditions) = (Vec::<String>::new(), 0_usize);
        for line in text.replace("\\\n", " ").lines() {
            if let Some(command) = line.strip_prefix('\t') {
                for target in targets.iter().take(64).filter(|_| conditions == 0) {
                    self.rules.entry(target.clone()).or_default().recipe.push(command.into());
                }
                continue;
            }
            let line = line.split('#').next().unwrap_or_default().trim();
            match line.split([' ', '(']).next().unwrap_or_default() {
                "ifeq" | "ifneq" | "ifdef" | "ifndef" | "define" => conditions += 1,
                "endif" | "endef" => conditions = conditions.saturating_sub(1),
                _ => match line
                    .split_once('=')
                    .filter(|(name, _)| !name.trim_end_matches(':').contains(':'))
                {
                    Some((name, value)) => {
                        self.assign(name, if conditions == 0 { value.trim() } else { UNKNOWN });
                    }
                    None if line.contains(':') && conditions > 0 => targets.clear(),
                    None if line.contains(':') => targets = self.add_rule(line),
                    None => {}
                },
            }
        }
    }

    fn assign(&mut self, left: &str, value: &str) {
        let name = left
            .trim_end_matches([':', '?', '+', '!'])
            .split_whitespace()
            .last()
            .unwrap_or_default();
        let value = match (left.chars().last(), self.variables.get(name)) {
            _ if self.fixed.contains(name) => return,
            (Some('?'), Some(_)) => return,
            (Some('+'), Some(old)) if old.len() < limits::PATH_BYTES => format!("{old} {value}"),
            (Some('!' | '+'), Some(_)) | (Some('!'), _) => UNKNOWN.into(),
            _ => value.into(),
        };
        self.variables.insert(name.into(), value);
    }

    fn add_rule(&mut self, line: &str) -> Vec<String> {
        let (head, recipe) = line.split_once(';').unwrap_or((line, ""));
        let head = self.expand(head, 0);
        let (targets, prerequisites) = head.split_once(':').unwrap_or_default();
        let targets: Vec<String> = targets.split_whitespace().take(64).map(Into::into).collect();
        for target in targets.iter().filter(|_| !prerequisites.contains('=')) {
            if !target.starts_with('.') && !target.contains('%') {
                self.first_target.get_or_insert_with(|| target.clone());
            }
            let rule = self.rules.entry(target.clone()).or_default();
            rule.prerequisites
                .extend(prerequisites.trim_start_matches(':').split_whitespace().map(Into::into));
            rule.recipe.extend((!recipe.is_empty()).then(|| recipe.into()));
        }
        targets
    }

    fn expand(&self, mut text: &str, depth: usize) -> String {
        let mut result = String::new();
        while let Some((before, rest)) = text.split_once('$') {
            let (name, after) = split_reference(rest);
            self.fuel.set(self.fuel.get().saturating_sub(1 + before.len() / 64));
            let value = self.variables.get(name).filter(|_| depth < DEPTH && self.fuel.get() > 0);
            result += before;
            match value {
                _ if name == "$" => result.push('$'),
                Some(value) => {
                    self.fuel.set(self.fuel.get().saturating_sub(value.len() / 64));
                    result += &self.expand(value, depth + 1);
                }
                None => result += UNKNOWN,
            }
            text = after;
        }
        result + text
    }

    /// Follows a target. One that is an existing file may be up to date, and is left alone.
    fn make(&mut self, walk: &mut Walk, target: &str) {
        let Some(rule) = self.rules.remove(target) else { return };
        let is_phony = self
            .rules
            .get(".PHONY")
            .is_some_and(|all| all.prerequisites.iter().any(|p| p == target));
        walk.deeper(|walk| {
            rule.prerequisites.iter().for_each(|prerequisite| self.make(walk, prerequisite));
            if is_phony || walk.kind_of(target).is_none() {
                self.run_recipe(walk, target, &rule);
            }
            Status::Unknown
        });
    }

    fn run_recipe(&mut self, walk: &mut Walk, target: &str, rule: &Rule) {
        let first = rule.prerequisites.first().cloned().unwrap_or_default();
        let automatic = [("@", target.into()), ("<", first), ("^", rule.prerequisites.join(" "))];
        self.variables.extend(automatic.map(|(name, value)| (name.into(), value)));
        let lines = rule.recipe.iter().map(|line| {
            self.expand(line, 0).trim_start_matches(['@', '-', '+', ' ', '\t']).to_owned()
        });
        let lines: Vec<_> = lines.collect();
        let scripts =
            if self.rules.contains_key(".ONESHELL") { vec![lines.join("\n")] } else { lines };
        scripts.iter().for_each(|script| _ = walk.run_line(script));
    }
}

/// The name that follows a `$`, and the text after it.
fn split_reference(text: &str) -> (&str, &str) {
    let Some(inner) = text.strip_prefix(['(', '{']) else {
        return text.split_at(text.chars().next().map_or(0, char::len_utf8));
    };
    let mut depth = 1;
    let closes = |c| {
        depth += i32::from("({".contains(c)) - i32::from(")}".contains(c));
        depth == 0
    };
    inner.split_once(closes).unwrap_or((inner, ""))
}
