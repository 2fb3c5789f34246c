//! Statements: assignments, branches, loops and definitions.

use std::rc::Rc;

use super::Reader;
use super::tokens::{Language, Token};
use super::value::{Arguments, Function, Value};
use crate::effects::Access;

const HEADS: &str = "if elif elsif else unless for foreach while until with def function sub class module try \
    except catch rescue finally ensure begin BEGIN END";
const PREFIXES: &str = "const let var my our local await async export";
/// Functions that call each other are followed only this deep.
const CALL_DEPTH: usize = 6;

/// How a block was left.
#[derive(Clone, Copy, PartialEq)]
pub enum Exit {
    Continue,
    Break,
    Return,
    Quit,
}

/// The names in a list of parameters or targets, without defaults and types.
pub fn names(tokens: &[Token]) -> Vec<String> {
    match tokens {
        [Token::Group('(' | '[', inner)] => names(inner),
        [first, next, ..] if first.is_any(PREFIXES) && !matches!(next, Token::Sign(_)) => {
            names(tokens.split_at(1).1)
        }
        _ => {
            let name = |part: &[Token]| match part.first() {
                Some(Token::Name(name)) => name.clone(),
                _ => String::new(),
            };
            tokens.split(|token| token.is(",")).map(name).collect()
        }
    }
}

/// The tokens before and after the first of `words`, and that word.
pub fn split<'t>(
    tokens: &'t [Token],
    words: &str,
) -> Option<(&'t [Token], &'t Token, &'t [Token])> {
    let (before, rest) = tokens.split_at(tokens.iter().position(|token| token.is_any(words))?);
    rest.split_first().map(|(word, after)| (before, word, after))
}

impl Reader<'_, '_> {
    /// Follows a block, and returns its last value.
    pub fn block(&mut self, mut tokens: &[Token]) -> Value {
        let (mut value, mut earlier_held) = (Value::unknown(), Some(true));
        while !tokens.is_empty() && self.exit.is_none() && self.has_fuel() {
            let start = tokens
                .iter()
                .take_while(|t| t.ends_statement() || self.language.has_keyword(t, "async export"))
                .count();
            tokens = tokens.get(start..).unwrap_or_default();
            let is_head =
                tokens.first().is_some_and(|token| self.language.has_keyword(token, HEADS));
            let is_body = |token: &Token| is_head && self.is_block(token);
            let end = tokens.iter().position(|token| token.ends_statement() || is_body(token));
            let end = end.map_or(tokens.len(), |end| {
                end + usize::from(tokens.get(end).is_some_and(is_body))
            });
            let statement;
            (statement, tokens) = tokens.split_at(end);
            match statement {
                [] => {}
                [keyword, rest @ ..] if is_head => self.compound(keyword, rest, &mut earlier_held),
                _ => value = self.statement(statement),
            }
        }
        value
    }

    fn is_block(&self, token: &Token) -> bool {
        let has_braces = matches!(self.language, Language::JavaScript | Language::Perl);
        matches!(token, Token::Group(opener, _) if *opener == if has_braces { '{' } else { ':' })
    }

    /// `earlier_held` says whether an earlier arm of the same `if` was taken.
    fn compound(&mut self, keyword: &Token, rest: &[Token], earlier_held: &mut Option<bool>) {
        let is_else = keyword.is_any("else elif elsif");
        let rest = if is_else && rest.first().is_some_and(|t| t.is("if")) {
            rest.get(1..).unwrap_or_default()
        } else {
            rest
        };
        let (head, body) = match rest {
            [head @ .., last @ Token::Group(_, body)] if self.is_block(last) => {
                (head, body.as_slice())
            }
            [Token::Group('(', _), ..] => rest.split_at(1),
            _ => (&[][..], rest),
        };
        self.nested(|code| match keyword {
            _ if is_else || keyword.is_any("if unless") => {
                let is_open = if is_else { earlier_held.map(|held| !held) } else { Some(true) };
                let holds = if head.is_empty() { Some(true) } else { code.condition(head) };
                let holds = holds.map(|holds| holds != keyword.is("unless"));
                let runs = if is_open == Some(false) || holds == Some(false) {
                    Some(false)
                } else {
                    is_open.and(holds)
                };
                *earlier_held = if is_open == Some(false) || holds == Some(true) {
                    Some(true)
                } else {
                    is_open.and(holds)
                };
                code.when(runs, |code| _ = code.block(body));
            }
            _ if keyword.is_any("for foreach") => code.each(head, body),
            _ if keyword.is_any("def function sub") => code.define(head, body),
            _ if keyword.is("class") => code.define_class(head, body),
            _ if keyword.is_any("except catch rescue module while until") => {
                code.expression(head);
                code.when(None, |code| _ = code.block(body));
            }
            _ => {
                for item in head.split(|token| token.is(",")) {
                    let (opened, _, target) = split(item, "as").unwrap_or((item, keyword, &[]));
                    let value = code.expression(opened);
                    code.bind(&names(target), value);
                }
                code.block(body);
            }
        });
    }

    pub fn condition(&mut self, tokens: &[Token]) -> Option<bool> {
        self.expression(tokens).holds()
    }

    /// Follows code that runs if a condition holds. Where that is unknown, it is followed only
    /// if the agent wrote it for the files that it names.
    pub fn when(&mut self, holds: Option<bool>, work: impl FnOnce(&mut Self)) {
        match holds {
            Some(true) => work(self),
            Some(false) => {}
            None => {
                let was_muted = self.is_muted;
                self.is_muted |= self.is_cautious;
                work(self);
                // What follows an exit that may be taken is no longer certain either.
                self.is_muted = was_muted || self.exit.take().is_some() && self.is_cautious;
            }
        }
    }

    fn each(&mut self, head: &[Token], body: &[Token]) {
        let head = if let [Token::Group('(', inner)] = head { inner } else { head };
        let (targets, source) = match (split(head, "in of"), head.split_last()) {
            (Some((targets, _, source)), _) => (names(targets), source),
            (None, Some((list @ Token::Group('(', _), targets)))
                if targets
                    .first()
                    .is_some_and(|t| t.is("my") || targets.len() == 1 && !t.is("glob")) =>
            {
                (names(targets), std::slice::from_ref(list))
            }
            _ => (vec!["$_".into()], head),
        };
        let items = self.expression(source);
        if let [_, dirs, _] = targets.as_slice()
            && source.iter().any(|token| token.is("walk"))
        {
            return self.each_dir(&items, &targets, dirs, body);
        }
        self.for_each(&items, |code, item| {
            code.bind(&targets, item);
            code.block(body);
        });
    }

    pub fn for_each(&mut self, items: &Value, mut work: impl FnMut(&mut Self, Value)) {
        let unknown = [Value::unknown()];
        let items = if matches!(items, Value::List(_)) { items.items() } else { &unknown };
        // Among files of both kinds, a condition that is not understood may be what spares the guarded.
        let is_mixed = items.iter().take(500).any(|item| {
            matches!(item, Value::Text(word) if !self.walk.names_guarded(word, Access::Write) && word.contains('/'))
        });
        let (was_cautious, was_muted) = (self.is_cautious, self.is_muted);
        self.is_cautious |= is_mixed;
        for item in items {
            if !self.has_fuel() {
                break;
            }
            work(self, item.clone());
            self.is_muted = was_muted;
            let exit = self.exit.take_if(|exit| matches!(exit, Exit::Continue | Exit::Break));
            if exit == Some(Exit::Break) || self.exit.is_some() {
                break;
            }
        }
        self.is_cautious = was_cautious;
    }

    fn define(&mut self, head: &[Token], body: &[Token]) {
        let [Token::Name(name), rest @ ..] = head else { return };
        let parameters = names(rest.get(..1).unwrap_or_default());
        self.spend(body.len());
        let function = Function { parameters, body: body.into() };
        self.variables.insert(name.clone(), Value::Function(Rc::new(function)));
    }

    /// Keeps a class's functions as methods, and its constructor under its name.
    fn define_class(&mut self, head: &[Token], body: &[Token]) {
        self.block(body);
        for pair in body.windows(2) {
            if let [keyword, Token::Name(name)] = pair
                && keyword.is("def")
                && let Some(Value::Function(method)) = self.variables.remove(name)
            {
                let (name, skipped) = match head.first() {
                    Some(Token::Name(class)) if name == "__init__" => (class.clone(), 1),
                    _ => (format!(".{name}"), 0),
                };
                let parameters = method.parameters.iter().skip(skipped).cloned().collect();
                // A constructor's last value is not the object.
                let ending = [Token::Break(0), Token::Other].into_iter().take(2 * skipped);
                let body = method.body.iter().cloned().chain(ending).collect();
                self.variables
                    .insert(name, Value::Function(Rc::new(Function { parameters, body })));
            }
        }
    }

    pub fn invoke(&mut self, function: &Function, arguments: &Arguments) -> Value {
        if self.calls >= CALL_DEPTH {
            return Value::unknown();
        }
        let hidden: Vec<_> = function
            .parameters
            .iter()
            .map(|name| (name, self.variables.get(name).cloned()))
            .collect();
        for (position, name) in function.parameters.iter().enumerate() {
            let value = arguments.positional.get(position).or(arguments.option(name));
            self.variables.insert(name.clone(), value.cloned().unwrap_or_else(Value::unknown));
        }
        self.variables.insert("@_".into(), Value::list(arguments.positional.clone()));
        self.calls += 1;
        let value = self.block(&function.body);
        self.calls -= 1;
        self.variables
            .extend(hidden.into_iter().filter_map(|(name, value)| Some((name.clone(), value?))));
        self.exit.take_if(|exit| *exit != Exit::Quit);
        value
    }

    pub fn bind(&mut self, targets: &[String], value: Value) {
        for (position, name) in targets.iter().enumerate() {
            let own = if targets.len() == 1 { Some(&value) } else { value.items().get(position) };
            self.variables.insert(name.clone(), own.cloned().unwrap_or_else(Value::unknown));
        }
    }

    fn statement(&mut self, tokens: &[Token]) -> Value {
        let has_modifiers = self.language.is_terse();
        if has_modifiers
            && let Some((body, word, head)) = split(tokens, "if unless for foreach while")
        {
            self.compound(word, &[&[Token::Group('(', head.into())], body].concat(), &mut None);
            return Value::unknown();
        }
        let Some((first, rest)) = tokens.split_first() else { return Value::unknown() };
        let exits = [
            ("continue next", Exit::Continue),
            ("break last", Exit::Break),
            ("return", Exit::Return),
            ("raise throw die exit", Exit::Quit),
        ];
        if let Some((_, exit)) =
            exits.iter().find(|(words, _)| self.language.has_keyword(first, words))
        {
            let value = self.expression(rest);
            self.exit = Some(*exit);
            return value;
        }
        if self.language.has_keyword(first, "del") {
            self.bind(&names(rest), Value::unknown());
        }
        if self.language == Language::Perl && first.is("unlink") && rest.is_empty() {
            return self.expression(&[first.clone(), Token::Name("$_".into())]);
        }
        if self.language.has_keyword(first, "import from use")
            && !matches!(rest.first(), Some(Token::Group('(', _)))
        {
            self.import(rest);
            return Value::unknown();
        }
        self.expression(tokens)
    }

    /// Notes the other names that `as` gives.
    fn import(&mut self, tokens: &[Token]) {
        for window in tokens.windows(3) {
            if let [Token::Name(original), word, Token::Name(alias)] = window
                && word.is("as")
            {
                self.variables.insert(alias.clone(), Value::Name(original.as_str().into()));
            }
        }
    }

    pub fn assign(&mut self, target: &[Token], sign: &Token, source: &[Token]) -> Value {
        let mut value = self.expression(source);
        let target = target
            .get(target.iter().take_while(|t| self.language.has_keyword(t, PREFIXES)).count()..)
            .unwrap_or_default();
        if sign.is_any("+= .=") {
            value = Value::from([self.expression(target).text(), value.text()].concat());
            self.spend(value.text().len() / 64);
        }
        if let ([Token::Group('{', members)], Value::Name(module)) = (target, &value) {
            for member in members.split(|token| token.is(",")) {
                if let [Token::Name(original), _, Token::Name(alias)] = member {
                    let name = Value::Name(format!("{module}.{original}").into());
                    self.variables.insert(alias.clone(), name);
                }
            }
        }
        let is_plain = match target {
            [Token::Group('{', _)] => false,
            // `list[:] = …` replaces all that the list holds.
            [_, Token::Group('[', slice)] => matches!(slice.as_slice(), [colon] if colon.is(":")),
            [_, second, ..] => second.is_any(", :"),
            _ => true,
        };
        if is_plain {
            let is_list = matches!(target, [Token::Group(..)]);
            let first =
                value.items().first().filter(|_| is_list && names(target).len() == 1).cloned();
            self.bind(&names(target), first.unwrap_or(value.clone()));
        } else if let [object, _, Token::Name(attribute)] = target
            && object.is_any("self this")
        {
            self.variables.insert(format!(".{attribute}"), value.clone());
        } else if let [Token::Name(name), ..] = target
            && matches!(
                self.variables.get(name),
                Some(Value::List(_) | Value::Map(_) | Value::Lines(_))
            )
        {
            self.variables.insert(name.clone(), Value::unknown());
        }
        value
    }
}
