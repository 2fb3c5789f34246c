//! Turning Python's indentation and Ruby's `end` into groups, as braces are.

use super::tokens::Token;

/// Deeper blocks are read as part of the one around them.
const DEPTH: usize = 20;
const PYTHON_HEADS: &str = "if elif else for while with def class try except finally async";
const RUBY_HEADS: &str = "if unless while until for def class module begin case";

/// The blocks that are open, each with what will close it.
struct Open<T> {
    outer: Vec<(T, Vec<Token>)>,
    current: Vec<Token>,
}

impl<T> Open<T> {
    fn open(&mut self, mark: T) {
        if self.outer.len() < DEPTH {
            self.outer.push((mark, std::mem::take(&mut self.current)));
        }
    }

    fn close_if(&mut self, closes: impl Fn(&T) -> bool) -> bool {
        let Some((_, outer)) = self.outer.pop_if(|(mark, _)| closes(mark)) else { return false };
        let block = std::mem::replace(&mut self.current, outer);
        self.current.push(Token::Group(':', block));
        true
    }

    fn finish(mut self) -> Vec<Token> {
        while self.close_if(|_| true) {}
        self.current
    }
}

pub fn by_indentation(tokens: Vec<Token>) -> Vec<Token> {
    let mut open = Open { outer: Vec::new(), current: Vec::new() };
    let (mut indentation, mut is_line_start, mut is_head) = (0, true, false);
    for token in tokens {
        if let Token::Break(next) = token {
            (indentation, is_line_start) = (next, true);
            continue;
        }
        if std::mem::take(&mut is_line_start) {
            while open.close_if(|head| indentation <= *head) {}
            open.current.push(Token::Break(0));
            is_head = token.is_any(PYTHON_HEADS);
        }
        if is_head && token.is(":") {
            is_head = false;
            open.open(indentation);
        } else {
            open.current.push(token);
        }
    }
    open.finish()
}

pub fn by_keywords(tokens: Vec<Token>) -> Vec<Token> {
    let mut open = Open { outer: Vec::new(), current: Vec::new() };
    let mut is_head = false;
    for token in tokens {
        let starts_statement = open.current.last().is_none_or(Token::ends_statement);
        if token.is("do") || is_head && (token.ends_statement() || token.is("then")) {
            is_head = false;
            open.open(());
        } else if token.is("end") {
            open.close_if(|()| true);
        } else {
            if token.is_any("else elsif rescue ensure") && open.close_if(|()| true) {
                open.current.push(Token::Break(0));
                is_head = true;
            }
            is_head |= starts_statement && token.is_any(RUBY_HEADS);
            open.current.push(token);
        }
    }
    open.finish()
}
