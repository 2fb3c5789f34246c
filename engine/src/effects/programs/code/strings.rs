//! Members of strings, paths and lists that touch no file.

use std::rc::Rc;

use super::Reader;
use super::value::{Arguments, Lines, Value};
use crate::effects::limits;
use crate::effects::walk::text::{self, UNKNOWN, base_name, dir_name, is_known};

pub fn join_paths(arguments: &Arguments) -> Value {
    let join = |path: String, part: &Value| match part.text() {
        part if part.starts_with('/') || path == "." => part.into(),
        part => text::join(&path, part),
    };
    arguments.positional.iter().take(64).fold(String::new(), join).into()
}

fn path_of(parts: &Value) -> Value {
    join_paths(&Arguments { positional: parts.items().into(), ..Arguments::default() })
}

/// `pattern` with each `mark` replaced by the next value.
pub fn fill(pattern: &str, mark: &str, values: &[Value]) -> Value {
    let mut values = values.iter().flat_map(Value::items).map(Value::text);
    let mut parts = pattern.split(mark).map(|part| part.replace(['%', '{'], UNKNOWN));
    let first = parts.next().unwrap_or_default();
    parts.fold(first, |text, part| text + values.next().unwrap_or(UNKNOWN) + &part).into()
}

fn split_suffix(path: &str) -> (&str, &str) {
    let dot = base_name(path).rfind('.').filter(|dot| *dot > 0);
    let suffix = dot.map_or(0, |dot| base_name(path).len() - dot);
    path.split_at_checked(path.len().saturating_sub(suffix)).unwrap_or((path, ""))
}

impl Reader<'_, '_> {
    pub fn contains(&mut self, whole: &Value, part: &str) -> Option<bool> {
        if let Value::List(items) = whole {
            let are_known = is_known(part) && items.iter().all(|item| is_known(item.text()));
            return are_known.then(|| items.iter().any(|item| item.text() == part));
        }
        let whole = self.walk.settle(whole.text().into());
        (is_known(&whole) && is_known(part)).then(|| whole.contains(part))
    }

    /// A member of a string or a path, which is the first argument.
    pub fn string_member(&mut self, member: &str, arguments: &Arguments) -> Option<Value> {
        let (own, other) = (arguments.text(0), arguments.text(1));
        let test = |holds: bool| Value::from((is_known(own) && is_known(other)).then_some(holds));
        self.spend(own.len() / 64);
        Some(match member {
            "resolve" | "absolute" | "expanduser" | "as_posix" | "toString" | "to_s" | "encode"
            | "decode" => own.into(),
            "joinpath" => join_paths(arguments),
            "parent" | "dirname" => dir_name(own).into(),
            "parents" => {
                let parents = std::iter::successors(Some(dir_name(own)), |dir| Some(dir_name(dir)));
                Value::list(parents.take(8))
            }
            "name" | "basename" if is_known(own) => base_name(own).into(),
            "stem" if is_known(own) => split_suffix(base_name(own)).0.into(),
            "suffix" | "extname" if is_known(own) => split_suffix(own).1.into(),
            "parts" => Value::list(own.split('/')),
            "with_suffix" => [split_suffix(own).0, other].concat().into(),
            "with_name" => text::join(dir_name(own), other).into(),
            "format" => fill(own, "{}", arguments.positional.get(1..)?),
            "strip" | "trim" | "chomp" if is_known(own) && arguments.positional.len() == 1 => {
                own.trim().into()
            }
            "startswith" | "startsWith" | "start_with?" => test(own.starts_with(other)),
            "endswith" | "endsWith" | "end_with?" => test(own.ends_with(other)),
            "includes" | "include?" => self.contains(&own.into(), other).into(),
            "split" if is_known(own) && arguments.positional.len() == 1 => {
                Value::list(own.split_whitespace())
            }
            "split" if other == "\n" && !is_known(own) => Value::lines(own, other),
            "splitlines" if arguments.all().count() > 1 => Value::lines(own, ""),
            "splitlines" | "rstrip" | "trimEnd"
                if !is_known(own) && arguments.positional.len() == 1 =>
            {
                let whole = self.walk.data(own);
                let trimmed =
                    self.walk.filtered(whole, |text| Some(text.trim_end_matches('\n').into()));
                let trimmed = self.deferred(trimmed);
                if member == "splitlines" { Value::lines(trimmed.text(), "\n") } else { trimmed }
            }
            "join" if own == "/" => path_of(arguments.positional.get(1)?),
            "join" => arguments.positional.get(1)?.joined(own).into(),
            "replace" | "replaceAll" | "gsub" | "sub" => self.replaced(member, arguments),
            _ => return None,
        })
    }

    fn replaced(&mut self, member: &str, arguments: &Arguments) -> Value {
        let [whole, old, new] = [0, 1, 2].map(|position| arguments.text(position).to_owned());
        let is_once =
            member == "sub" || member == "replace" && self.language == super::Language::JavaScript;
        let most = arguments.text(3).parse().unwrap_or(if is_once { 1 } else { usize::MAX });
        let is_at_hand = is_known(&whole);
        let whole = self.walk.data(whole);
        let result = self.walk.filtered(whole, move |whole| {
            let is_affordable =
                whole.len().saturating_mul(new.len()) <= limits::TEXT_BYTES * old.len().max(1);
            (is_known(&old) && is_affordable).then(|| whole.replacen(&old, &new, most))
        });
        if is_at_hand { self.walk.text(result).into() } else { self.deferred(result) }
    }

    /// Lines that are only added to stay known. After anything else, they no longer are.
    pub fn lines_member(
        &mut self,
        lines: &Rc<Lines>,
        member: &str,
        arguments: &Arguments,
    ) -> Value {
        let after = match member {
            "join" => return Value::Lines(lines.clone()).joined(arguments.text(0)).into(),
            "append" | "push" | "extend" => Value::lines(
                &[&lines.joined, &lines.separator, arguments.text(0)].concat(),
                &lines.separator,
            ),
            _ => Value::unknown(),
        };
        self.spend(lines.joined.len() / 64 + self.variables.len());
        for value in self.variables.values_mut() {
            if matches!(value, Value::Lines(own) if Rc::ptr_eq(own, lines)) {
                *value = after.clone();
            }
        }
        self.unknown_call("", "append", arguments)
    }

    pub fn list_member(&mut self, list: &Value, member: &str, arguments: &Arguments) -> Value {
        let Some(callback) = arguments.callback() else {
            return match member {
                "includes" | "include?" => self.contains(list, arguments.text(0)).into(),
                "join" if arguments.text(0) == "/" => path_of(list),
                "sort" | "reverse" | "to_a" | "each" => list.clone(),
                "slice" => {
                    let start = arguments.text(0).parse().unwrap_or(usize::MAX);
                    Value::list(list.items().iter().skip(start).cloned())
                }
                _ => Value::unknown(),
            };
        };
        let mut results = Vec::new();
        self.for_each(list, |code, item| {
            let result = code.invoke(&callback, &Arguments::default().after(item.clone()));
            match member {
                "filter" | "select" => code
                    .when(result.holds(), |code| results.extend((!code.is_muted).then_some(item))),
                _ => results.push(result),
            }
        });
        Value::list(results)
    }
}
