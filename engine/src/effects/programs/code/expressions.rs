//! Expressions: operators, literals, members and calls.

use std::rc::Rc;

use super::Reader;
use super::statements::{names, split};
use super::tokens::{Language, Token};
use super::value::{Arguments, Function, Value};
use crate::effects::walk::text::{UNKNOWN, is_known};

const FILE_TESTS: &str = "e f d s r w x z l M A C T B";

impl Reader<'_, '_> {
    pub fn expression(&mut self, tokens: &[Token]) -> Value {
        self.spend(tokens.len());
        self.nested(|code| code.operation(tokens)).unwrap_or_else(Value::unknown)
    }

    fn operation(&mut self, tokens: &[Token]) -> Value {
        let (language, is_python) = (self.language, self.language == Language::Python);
        let is_terse = self.language.is_terse();
        let arrow = (self.language == Language::JavaScript).then(|| split(tokens, "=>")).flatten();
        if is_terse && let Some((left, word, right)) = split(tokens, "or and") {
            return self.logical(left, word, right);
        }
        if let Some((target, sign, source)) = split(tokens, "= += .= :=")
            .filter(|split| arrow.is_none_or(|a| split.0.len() < a.0.len()))
        {
            return self.assign(target, sign, source);
        }
        if let Some((parameters, _, body)) = arrow {
            return self.function(parameters, body);
        }
        match tokens {
            [first, rest @ ..]
                if first.is_any("... *") || language.has_keyword(first, "await new my our") =>
            {
                return self.expression(rest);
            }
            [first, rest @ ..] if language.has_keyword(first, "lambda") => {
                return split(rest, ":")
                    .map_or_else(Value::unknown, |(p, _, body)| self.function(p, body));
            }
            [first, .., parameters @ Token::Group('(', _), body @ Token::Group('{', _)]
                if language.has_keyword(first, "function async") =>
            {
                return self.function(std::slice::from_ref(parameters), std::slice::from_ref(body));
            }
            [first, body @ Token::Group('{', _)] if language.has_keyword(first, "sub") => {
                return self.function(&[], std::slice::from_ref(body));
            }
            [sign, test, rest @ ..] if is_terse && sign.is("-") && test.is_any(FILE_TESTS) => {
                self.expression(rest);
                return Value::unknown();
            }
            _ => {}
        }
        if is_python && let Some((item, _, rest)) = split(tokens, "for") {
            return self.comprehension(item, rest);
        }
        if is_terse && let Some(length) = callee_length(tokens, self.language) {
            let (callee, arguments) = tokens.split_at(length);
            return self.chain(&[callee, &[Token::Group('(', arguments.into())]].concat());
        }
        if tokens.iter().any(|token| token.is(",")) {
            return Value::list(self.arguments(tokens).positional);
        }
        let choice = if is_python { split(tokens, "if") } else { split(tokens, "?") };
        if let Some((first, _, rest)) = choice
            && let Some((second, _, otherwise)) = split(rest, "else :")
        {
            let (test, chosen) = if is_python { (second, first) } else { (first, second) };
            return self.choose(test, chosen, otherwise);
        }
        if let Some((left, word, right)) = split(tokens, "or ||").or(split(tokens, "and &&")) {
            return self.logical(left, word, right);
        }
        match tokens {
            [not, rest @ ..] if not.is_any("not !") => {
                self.condition(rest).map(|holds| !holds).into()
            }
            _ => self.binary(tokens),
        }
    }

    fn logical(&mut self, left: &[Token], word: &Token, right: &[Token]) -> Value {
        let (needed, first) = (word.is_any("and &&"), self.expression(left));
        if first.holds() == Some(!needed) {
            return first;
        }
        let mut second = Value::unknown();
        self.when(first.holds().map(|_| true), |code| second = code.expression(right));
        if first.holds().is_some()
            || second.holds() == Some(!needed) && matches!(second, Value::Truth(_))
        {
            second
        } else {
            first
        }
    }

    fn choose(&mut self, test: &[Token], chosen: &[Token], otherwise: &[Token]) -> Value {
        let Some(holds) = self.condition(test) else {
            self.when(None, |code| {
                [chosen, otherwise].iter().for_each(|part| _ = code.expression(part));
            });
            return Value::unknown();
        };
        self.expression(if holds { chosen } else { otherwise })
    }

    fn binary(&mut self, tokens: &[Token]) -> Value {
        if let Some((left, word, right)) = split(tokens, "== === != !== eq ne in") {
            let is_negated =
                word.is_any("!= !== ne") || left.last().is_some_and(|token| token.is("not"));
            let left = left
                .get(..left.len() - usize::from(word.is("in") && is_negated))
                .unwrap_or_default();
            let (left, right) = (self.expression(left), self.expression(right));
            let holds = if word.is("in") {
                self.contains(&right, left.text())
            } else {
                (is_known(left.text()) && is_known(right.text()))
                    .then(|| left.text() == right.text())
            };
            return holds.map(|holds| holds != is_negated).into();
        }
        let joins = if self.language == Language::Perl { "." } else { "+" };
        for sign in [joins, "/", "<<", "%"] {
            if !tokens.iter().any(|token| token.is(sign)) {
                continue;
            }
            let parts: Vec<_> =
                tokens.split(|token| token.is(sign)).map(|part| self.expression(part)).collect();
            self.spend(parts.iter().map(|part| part.text().len() / 64 + part.items().len()).sum());
            let arguments = Arguments { positional: parts, ..Arguments::default() };
            return match (sign, arguments.positional.split_first()) {
                ("/", _) => super::strings::join_paths(&arguments),
                ("<<", Some((Value::File(file), _))) => self.write_to(*file, UNKNOWN),
                ("%", Some((pattern, values))) => {
                    super::strings::fill(pattern.text(), "%s", values)
                }
                (_, Some((Value::List(_), _))) => {
                    Value::list(arguments.all().flat_map(Value::items).cloned())
                }
                _ => arguments.all().map(Value::text).collect::<String>().into(),
            };
        }
        let is_other = |token: &Token| {
            matches!(token, Token::Sign(_)) && !token.is_any(". -> :: ?.")
                || token.is_any("if else is")
        };
        if !tokens.iter().any(is_other) {
            return self.chain(tokens);
        }
        let parts: Vec<_> = tokens.split(is_other).map(|part| self.expression(part)).collect();
        // Flags that are joined by `|` keep their names.
        let flag = |part: &Value| {
            if let Value::Name(name) = part {
                name.contains("O_").then(|| name.to_string())
            } else {
                None
            }
        };
        let flags: Option<String> = parts.iter().map(flag).collect();
        flags.map_or_else(Value::unknown, |flags| Value::Name(flags.into()))
    }

    fn function(&mut self, parameters: &[Token], body: &[Token]) -> Value {
        let body = if let [Token::Group('{', inner)] = body { inner } else { body };
        self.spend(body.len());
        Value::Function(Rc::new(Function { parameters: names(parameters), body: body.into() }))
    }

    fn comprehension(&mut self, item: &[Token], rest: &[Token]) -> Value {
        let Some((targets, word, source)) = split(rest, "in") else { return Value::unknown() };
        let (source, _, test) = split(source, "if").unwrap_or((source, word, &[]));
        let (items, mut results) = (self.expression(source), Vec::new());
        self.for_each(&items, |code, value| {
            code.bind(&names(targets), value);
            let holds = if test.is_empty() { Some(true) } else { code.condition(test) };
            code.when(holds, |code| {
                let value = code.expression(item);
                results.push(if code.is_muted { Value::unknown() } else { value });
            });
        });
        Value::list(results)
    }

    fn arguments(&mut self, tokens: &[Token]) -> Arguments {
        let mut arguments = Arguments::default();
        let is_generator =
            self.language == Language::Python && tokens.iter().any(|token| token.is("for"));
        let parts = tokens.split(|token| !is_generator && token.is(","));
        for part in parts.map(without_breaks).filter(|part| !part.is_empty()) {
            match part {
                [Token::Name(name) | Token::Text(name), sign, value @ ..] if sign.is_any("= :") => {
                    arguments.named.push((name.clone(), self.expression(value)));
                }
                _ => arguments.positional.push(self.expression(part)),
            }
        }
        arguments
    }

    /// A first value, then its members, calls and subscripts.
    fn chain(&mut self, tokens: &[Token]) -> Value {
        let Some((first, mut rest)) = tokens.split_first() else { return Value::unknown() };
        let mut value = self.primary(first);
        while let Some((token, after)) = rest.split_first() {
            rest = after;
            value = match (token, after) {
                (Token::Sign(_), [Token::Name(member), after @ ..]) => {
                    rest = after;
                    let arguments = self.call_arguments(&mut rest);
                    self.member(value, member, arguments)
                }
                (Token::Group('(', inner), _)
                    if first.is_any("print printf say") && self.language == Language::Perl =>
                {
                    self.perl_print(inner)
                }
                (Token::Group('(', inner), _)
                    if first.is_any("open sysopen") && self.language == Language::Perl =>
                {
                    let (handle, _, others) = split(inner, ",").unwrap_or((inner, token, &[]));
                    let arguments = self.arguments(others);
                    let file = if first.is("sysopen") {
                        self.call(Value::Name("open".into()), arguments)
                    } else {
                        self.perl_open(&arguments)
                    };
                    self.bind(&names(handle), file.clone());
                    file
                }
                (Token::Group('(', _), _)
                    if first.is("shift") && self.language == Language::Perl =>
                {
                    value
                }
                (Token::Group('(', inner), _) => {
                    let arguments = self.arguments(inner);
                    self.call(value, arguments)
                }
                (Token::Group('[' | '{', inner), _) if let Value::Name(module) = &value => {
                    let function = if &**module == "Dir" { "glob" } else { "get" };
                    let arguments = self.arguments(inner);
                    self.member(value, function, Some(arguments))
                }
                (Token::Group('[', inner), _) => subscript(&value, inner, &self.expression(inner)),
                (Token::Text(next), _) => [value.text(), next].concat().into(),
                _ => {
                    self.primary(token);
                    Value::unknown()
                }
            };
        }
        value
    }

    /// The arguments in parentheses at the start of `rest`, and Ruby's block after them.
    fn call_arguments(&mut self, rest: &mut &[Token]) -> Option<Arguments> {
        let mut arguments = None;
        if let [Token::Group('(', inner), after @ ..] = *rest {
            (arguments, *rest) = (Some(self.arguments(inner)), after);
        }
        if let ([Token::Group('{' | ':', inner), after @ ..], Language::Ruby) =
            (*rest, self.language)
        {
            let mut parts = without_breaks(inner).splitn(3, |token| token.is("|"));
            let block = match (parts.next(), parts.next(), parts.next()) {
                (Some([]), Some(parameters), Some(body)) => self.function(parameters, body),
                _ => self.function(&[], inner),
            };
            arguments.get_or_insert_default().positional.push(block);
            *rest = after;
        }
        arguments
    }

    /// `print HANDLE list`, which has no comma after the handle.
    fn perl_print(&mut self, tokens: &[Token]) -> Value {
        let name = tokens.first().filter(|first| matches!(first, Token::Name(_)));
        let handle = name.map(|name| self.primary(name));
        let skipped = usize::from(matches!(handle, Some(Value::File(_))));
        self.expression(tokens.get(skipped..).unwrap_or_default());
        if let Some(Value::File(file)) = handle {
            self.write_to(file, UNKNOWN)
        } else {
            Value::unknown()
        }
    }

    fn primary(&mut self, token: &Token) -> Value {
        match token {
            Token::Text(text) => {
                self.spend(text.len() / 64);
                text.as_str().into()
            }
            Token::Name(name) if name.starts_with(|c: char| c.is_ascii_digit()) => {
                name.as_str().into()
            }
            _ if token.is("shift") && self.language == Language::Perl => self.shift(),
            _ if token.is_any("True true") => Value::Truth(true),
            _ if token.is_any("False false") => Value::Truth(false),
            Token::Name(name) => {
                let value = self.lookup(name).or_else(|| self.lookup(&name.replacen('$', "@", 1)));
                value.unwrap_or(Value::Name(name.as_str().into()))
            }
            Token::Group(kind @ ('"' | '`'), parts) => {
                let text: String =
                    parts.iter().map(|part| self.primary(part).text().to_owned()).collect();
                self.spend(text.len() / 64);
                if *kind == '"' { text.into() } else { self.run_line(&text, None) }
            }
            Token::Group('[', inner) if !inner.iter().any(|token| token.is("for")) => {
                Value::list(self.arguments(inner).positional)
            }
            Token::Group('{', inner) if !inner.iter().any(|token| token.is_any("; for")) => {
                let entries = self.arguments(inner);
                if entries.named.is_empty() {
                    Value::list(entries.positional)
                } else {
                    Value::Map(Rc::new(entries.named))
                }
            }
            Token::Group('{' | ':', inner) => {
                self.nested(|code| code.block(inner)).unwrap_or_else(Value::unknown)
            }
            Token::Group(_, inner) => self.expression(inner),
            _ => Value::unknown(),
        }
    }
}

fn without_breaks(tokens: &[Token]) -> &[Token] {
    let start = tokens.iter().take_while(|token| token.ends_statement()).count();
    let end = tokens.iter().rposition(|token| !token.ends_statement()).map_or(0, |last| last + 1);
    tokens.get(start..end).unwrap_or_default()
}

/// How many tokens name the function, in a call that has no parentheses.
fn callee_length(tokens: &[Token], language: Language) -> Option<usize> {
    let mut length = 0;
    loop {
        let [Token::Name(name), next, ..] = tokens.get(length..)? else { return None };
        match next {
            _ if next.is("::") || next.is(".") && language == Language::Ruby => length += 2,
            Token::Name(_) | Token::Text(_) | Token::Group('"', _) if !next.is_any("eq ne x") => {
                return (!name.starts_with(['$', '@']) && name != "not").then_some(length + 1);
            }
            _ if matches!(&**name, "unlink" | "print") && !matches!(next, Token::Group('(', _)) => {
                return Some(length + 1);
            }
            _ => return None,
        }
    }
}

fn subscript(value: &Value, written: &[Token], key: &Value) -> Value {
    let found = match (value, written) {
        (Value::Map(entries), _) => {
            entries.iter().find(|entry| entry.0 == key.text()).map(|entry| entry.1.clone())
        }
        (Value::List(items), [Token::Name(start), colon]) if colon.is(":") => start
            .parse()
            .ok()
            .and_then(|start: usize| items.get(start..))
            .map(|rest| Value::list(rest.to_vec())),
        (Value::List(items), [minus, one]) if minus.is("-") && one.is("1") => items.last().cloned(),
        (Value::List(items), _) => {
            key.text().parse().ok().and_then(|index: usize| items.get(index)).cloned()
        }
        _ => None,
    };
    found.unwrap_or_else(Value::unknown)
}
