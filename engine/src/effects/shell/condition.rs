//! `test` and `[[ … ]]`. `None` means that the answer is not known.

use super::syntax::Test;
use crate::effects::programs::regexes::{self, Dialect};
use crate::effects::walk::text::{from_path, is_among, is_known};
use crate::effects::walk::{Links, Walk};
use crate::glob::wildcard;
use crate::repo::Kind;

/// A `test` with more arguments than this is not worked out.
const ARGUMENTS: usize = 32;

/// `&&` when `both`, otherwise `||`.
fn join(both: bool, left: Option<bool>, right: Option<bool>) -> Option<bool> {
    if left == Some(!both) || right == Some(!both) { Some(!both) } else { left.and(right) }
}

impl Walk<'_> {
    pub(super) fn run_test(&mut self, test: &Test) -> Option<bool> {
        match test {
            Test::Not(inner) => self.run_test(inner).map(|holds| !holds),
            Test::Joined(both, left, right) => {
                join(*both, self.run_test(left), self.run_test(right))
            }
            Test::Unary(operator, word) => {
                let operand = self.expand_value(word);
                self.unary(operator, &operand)
            }
            Test::Binary(operator @ ("=" | "==" | "!="), left, right) => {
                let (text, pattern) = (self.expand_value(left), self.expand_pattern(right));
                self.compute(text.len().saturating_mul(pattern.len()))?;
                (is_known(&text) && is_known(&pattern))
                    .then(|| wildcard::matches(&pattern, &text) != (*operator == "!="))
            }
            Test::Binary("=~", left, right) => {
                let (text, pattern) = (self.expand_value(left), self.expand_value(right));
                // Compiling is worth it only where a guarded file may be spared.
                (is_known(&text) && self.mentions_guarded(&text)).then_some(())?;
                // Which parts of the pattern were quoted is lost.
                self.guessed();
                let pattern = regexes::translate(&pattern, Dialect::Extended);
                Some(regexes::compile(self, &pattern, false)?.is_match(&text))
            }
            Test::Binary(operator, left, right) => {
                let (left, right) = (self.expand_value(left), self.expand_value(right));
                self.compare_measures(&left, operator, &right)
            }
        }
    }

    pub(super) fn test_words(&mut self, words: &[String]) -> Option<bool> {
        if words.len() > ARGUMENTS {
            return None;
        }
        for (operator, both) in [("-o", false), ("-a", true)] {
            if let Some(index) = words.iter().position(|word| word == operator).filter(|i| *i > 0) {
                let (left, right) = (words.get(..index)?, words.get(index + 1..)?);
                return join(both, self.test_words(left), self.test_words(right));
            }
        }
        match words {
            [] => Some(false),
            [word] => self.unary("-n", word),
            [not, rest @ ..] if not == "!" => self.test_words(rest).map(|holds| !holds),
            [operator, word] => self.unary(operator, word),
            [left, operator, right] => self.compare_measures(left, operator, right),
            _ => None,
        }
    }

    /// Substitutions are worked out only if they are about a guarded file, as its length is.
    fn compare_measures(&mut self, left: &str, operator: &str, right: &str) -> Option<bool> {
        let [left, right] = [left, right].map(|word| {
            let is_worth_it = !is_known(word)
                && !self.has_lost_track()
                && self.mentions_guarded(&self.shown(word));
            if is_worth_it { self.settle(word.into()) } else { word.into() }
        });
        compare(&left, operator, &right)
    }

    fn unary(&mut self, operator: &str, word: &str) -> Option<bool> {
        if !is_known(word) {
            return None;
        }
        if matches!(operator, "-n" | "-z") {
            return Some(word.is_empty() == (operator == "-z"));
        }
        let links = if matches!(operator, "-L" | "-h") { Links::Keep } else { Links::Follow };
        let is_about_file = is_among("-e -a -f -d -s -r -w -x -L -h", operator);
        let path = is_about_file.then(|| self.locate(word, links))??;
        let Some(kind) = self.kind(&path) else {
            return (!self.has_lost_track() && is_known(&from_path(&path))).then_some(false);
        };
        if self.record.branches > 0 && self.stat(&path).is_none() {
            return None;
        }
        match operator {
            "-e" | "-a" => Some(true),
            "-f" => Some(kind == Kind::File),
            "-d" => Some(kind == Kind::Dir),
            "-L" | "-h" => Some(kind == Kind::Link),
            "-s" => self.stat(&path).map(|stat| stat.size > 0),
            _ => None,
        }
    }
}

fn compare(left: &str, operator: &str, right: &str) -> Option<bool> {
    let order = || Some(left.trim().parse::<i64>().ok()?.cmp(&right.trim().parse().ok()?));
    match operator {
        _ if !is_known(left) || !is_known(right) => None,
        "=" | "==" => Some(left == right),
        "!=" => Some(left != right),
        "-eq" => Some(order()?.is_eq()),
        "-ne" => Some(order()?.is_ne()),
        "-lt" => Some(order()?.is_lt()),
        "-le" => Some(order()?.is_le()),
        "-gt" => Some(order()?.is_gt()),
        "-ge" => Some(order()?.is_ge()),
        _ => None,
    }
}
