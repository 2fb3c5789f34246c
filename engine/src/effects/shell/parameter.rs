//! `$name` and `${name…}`.

use super::expand::Fields;
use super::syntax::{Expression, Modifier, Parameter, Part};
use crate::effects::limits;
use crate::effects::walk::Walk;
use crate::effects::walk::text::{self, is_known};
use crate::glob::wildcard::Wildcard;

/// Patterns take quadratic time, so they are applied only to texts up to this long.
const PATTERN_TEXT: usize = 1024;

impl Walk<'_> {
    pub(super) fn push_parameter(
        &mut self,
        parameter: &Parameter,
        in_quotes: bool,
        fields: &mut Fields,
    ) {
        let mut name = parameter.name.clone();
        if parameter.is_indirect {
            name = self.variable(&name).unwrap_or_default();
        }
        let key = parameter.subscript.as_ref().map(|subscript| self.key(&name, subscript));
        let selector = key.as_deref().unwrap_or(&name);
        let is_list = matches!(selector, "@" | "*");
        let keys = matches!(parameter.modifier, Modifier::Keys);
        let mut values = self.values(&name, key.as_deref(), keys);
        let is_plain = matches!(parameter.modifier, Modifier::None);
        if fields.is_needed || !is_plain || !in_quotes && fields.splits() {
            values = values.map(|values| values.into_iter().map(|v| self.settle(v)).collect());
        }
        if let Modifier::Fallback(sign, colon, word) = &parameter.modifier {
            if values.is_none() {
                self.guessed();
            }
            let is_set = match &values {
                Some(values) => values.iter().any(|value| !(*colon && value.is_empty())),
                None => self.repo.env(&name).is_some(),
            };
            match (sign, is_set) {
                ('-', false) | ('+', true) => {
                    fields.push_value("", in_quotes);
                    for part in word {
                        match part {
                            Part::Bare(text) if !text.starts_with('~') => {
                                fields.push_value(text, in_quotes);
                            }
                            _ => self.push_parts(std::slice::from_ref(part), in_quotes, fields),
                        }
                    }
                    return;
                }
                ('=', false) => {
                    let value = self.expand_text(word);
                    self.set_variable(&name, value.clone());
                    values = Some(vec![value]);
                }
                ('+', false) => values = Some(Vec::new()),
                _ => {}
            }
        }
        let values = values.and_then(|values| self.modified(values, parameter, is_list));
        let is_name = matches!(&*name, "$" | "!" | "?" | "RANDOM" | "USER" | "UID" | "HOSTNAME");
        let mut values = values.unwrap_or_else(|| vec![self.hole(&parameter.text, is_name, None)]);
        if !is_list || selector == "*" && in_quotes {
            let separator = self.variable("IFS").and_then(|all| all.chars().next());
            values = vec![values.join(&separator.map(String::from).unwrap_or_default())];
        }
        for (index, value) in values.iter().enumerate() {
            if index > 0 {
                fields.end_field();
            }
            if self.expand(value.len() + size_of::<String>()) {
                fields.push_value(value, in_quotes);
            }
        }
    }

    /// The values that are selected, none if it is unset, or `None` if that is not known.
    fn values(&self, name: &str, key: Option<&str>, keys: bool) -> Option<Vec<String>> {
        let arguments = &self.shell.arguments;
        if let Ok(position) = name.parse::<usize>() {
            let is_known = position > 0 || !arguments.is_empty();
            return is_known.then(|| arguments.get(position).cloned().into_iter().collect());
        }
        let Some(variable) = self.shell.variables.get(self.referent(name)) else {
            return match name {
                "@" | "*" => Some(arguments.iter().skip(1).cloned().collect()),
                "#" => Some(vec![arguments.len().saturating_sub(1).to_string()]),
                "?" => self.shell.status.holds().filter(|holds| *holds).map(|_| vec!["0".into()]),
                _ => self.variable(name).map(|value| vec![value]),
            };
        };
        let part = |item: &(String, String)| if keys { item.0.clone() } else { item.1.clone() };
        match key.unwrap_or("0") {
            "@" | "*" => Some(variable.items.iter().map(part).collect()),
            "-1" => Some(variable.items.last().map(part).into_iter().collect()),
            key if !is_known(key) => None,
            key => Some(variable.items.iter().filter(|item| item.0 == key).map(part).collect()),
        }
    }

    fn modified(
        &mut self,
        values: Vec<String>,
        parameter: &Parameter,
        is_list: bool,
    ) -> Option<Vec<String>> {
        let each = |change: &dyn Fn(&str) -> Option<String>| {
            values.iter().map(|value| change(value)).collect::<Option<Vec<_>>>()
        };
        match &parameter.modifier {
            Modifier::None | Modifier::Keys | Modifier::Fallback(..) => Some(values),
            Modifier::Unknown => None,
            Modifier::Length => {
                let all = Some(values.concat()).filter(|all| is_known(all))?;
                Some(vec![if is_list { values.len() } else { all.chars().count() }.to_string()])
            }
            Modifier::Case { upper, all } => each(&|value| {
                let first = value.chars().next().map_or(0, char::len_utf8);
                let (start, rest) = value.split_at(if *all { value.len() } else { first });
                Some(if *upper { start.to_uppercase() } else { start.to_lowercase() } + rest)
            }),
            Modifier::Trim { suffix, longest, pattern } => {
                let pattern = self.pattern_for(pattern, &values)?;
                each(&|value| trim(value, &Wildcard::new(&pattern), *suffix, *longest))
            }
            Modifier::Replace { all, pattern, with } => {
                let (pattern, with) = (self.pattern_for(pattern, &values), self.expand_text(with));
                let pattern = pattern?;
                each(&|value| replace(value, &pattern, &with, *all))
            }
            Modifier::Slice(offset, length) if is_list => {
                let zero = (parameter.subscript.is_none()).then(String::new);
                self.slice(zero.into_iter().chain(values).collect(), offset, length.as_ref())
            }
            Modifier::Slice(offset, length) => {
                let value = Some(values.concat()).filter(|value| is_known(value))?;
                let chars = self.slice(value.chars().collect(), offset, length.as_ref())?;
                Some(vec![chars.into_iter().collect()])
            }
        }
    }

    /// A pattern, if it is known and applying it to `values` is affordable.
    fn pattern_for(&mut self, pattern: &[Part], values: &[String]) -> Option<String> {
        let pattern = Some(self.expand_pattern(pattern)).filter(|pattern| is_known(pattern))?;
        let cost = |value: &String| value.len() * value.len().min(PATTERN_TEXT) / 16;
        self.compute(values.iter().map(cost).sum::<usize>().saturating_mul(pattern.len()))?;
        Some(pattern)
    }

    fn slice<T>(
        &mut self,
        items: Vec<T>,
        offset: &Expression,
        length: Option<&Expression>,
    ) -> Option<Vec<T>> {
        let (offset, length) =
            (self.calculate(offset), length.map(|length| self.calculate(length)));
        let size = |number: i64| usize::try_from(number.unsigned_abs()).unwrap_or(usize::MAX);
        let from_end = |number| items.len().saturating_sub(size(number));
        let start = if offset? < 0 { from_end(offset?) } else { size(offset?) };
        let end = match length {
            None => items.len(),
            Some(length) if length? < 0 => from_end(length?),
            Some(length) => start.saturating_add(size(length?)),
        };
        Some(items.into_iter().take(end).skip(start).collect())
    }
}

fn trim(value: &str, pattern: &Wildcard, suffix: bool, longest: bool) -> Option<String> {
    let mut chars: Vec<_> = value.chars().collect();
    let pattern = if suffix { &pattern.reversed() } else { pattern };
    if suffix {
        chars.reverse();
    }
    let fits = pattern.prefixes(&chars);
    let cut = if longest { fits.iter().rposition(|f| *f) } else { fits.iter().position(|f| *f) };
    let kept = chars.iter().skip(cut.unwrap_or(0));
    let kept: String = if suffix { kept.rev().collect() } else { kept.collect() };
    // With the hole cut off, the rest would look certain although the hole might match too.
    (is_known(value) || kept.contains(text::is_hole)).then_some(kept)
}

fn replace(value: &str, pattern: &str, with: &str, all: bool) -> Option<String> {
    if value.len().saturating_mul(with.len()) > limits::TEXT_BYTES {
        return None;
    }
    let anchor = pattern.chars().next().filter(|c| !all && matches!(c, '#' | '%'));
    let pattern = Wildcard::new(pattern.get(usize::from(anchor.is_some())..)?);
    if let Some(anchor) = anchor {
        let kept = trim(value, &pattern, anchor == '%', true)?;
        return Some(match anchor {
            _ if kept == value && !pattern.matches("") => kept,
            '%' => kept + with,
            _ => [with, &kept].concat(),
        });
    }
    if let Some(literal) = pattern.literal() {
        let most = if literal.is_empty() {
            0
        } else if all {
            usize::MAX
        } else {
            1
        };
        return Some(value.replacen(&literal, with, most));
    }
    let chars: Vec<_> = Some(value).filter(|value| value.len() <= PATTERN_TEXT)?.chars().collect();
    let (mut result, mut rest, mut is_done) = (String::new(), chars.as_slice(), false);
    while let Some(first) = rest.first() {
        let length = pattern.prefixes(rest).iter().rposition(|fits| *fits && !is_done).unwrap_or(0);
        if length == 0 {
            result.push(*first);
        } else {
            result += with;
        }
        is_done |= length > 0 && !all;
        rest = rest.get(length.max(1)..)?;
    }
    Some(result)
}
