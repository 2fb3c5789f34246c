//! Regular expressions that cost nothing until they are used.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, OnceLock, PoisonError};

use regex_automata::meta::Regex;
use regex_automata::util::syntax;
use regex_syntax::hir::{Hir, HirKind, Look, LookSet};

use crate::{Error, Result, text};

/// The steps that a pattern with lookaround or back-references may take on one text.
const MAX_STEPS: usize = 1_000_000;
/// Below this, finding a pattern's literals and building a search for them costs more than it saves.
const LONG_TEXT_BYTES: usize = 256 << 10;
const MAX_COMPILED_BYTES: usize = 64 << 20;

/// A regular expression in the `regex` crate's syntax, plus lookaround and back-references.
#[derive(Debug)]
pub struct Pattern {
    source: String,
    /// For short texts and for long ones.
    short: Forms,
    long: Forms,
    backtracking: OnceLock<Result<fancy_regex::Regex>>,
    outline: OnceLock<Option<Outline>>,
}

#[derive(Debug, Default)]
struct Forms {
    /// Compiles ten times faster than the Unicode form, and agrees with it on ASCII text.
    ascii: OnceLock<Option<Regex>>,
    unicode: OnceLock<Option<Regex>>,
}

impl Pattern {
    /// The shared pattern for `source`, so that a loop compiles it once.
    pub fn get(source: &str) -> Arc<Self> {
        static KNOWN: LazyLock<Mutex<HashMap<String, Arc<Pattern>>>> =
            LazyLock::new(Mutex::default);
        let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(pattern) = known.get(source) {
            return pattern.clone();
        }
        let (short, long, backtracking, outline) = Default::default();
        let pattern = Arc::new(Self { source: source.into(), short, long, backtracking, outline });
        known.insert(source.into(), pattern.clone());
        pattern
    }

    pub fn source(&self) -> &str {
        &self.source
    }

    /// What is wrong with the pattern, if anything.
    pub fn flaw(&self) -> Option<String> {
        let error = match regex_syntax::parse(&self.source) {
            // Only a large counted repetition can outgrow the compiler's limit.
            Ok(hir) if weight(&hir) < 200 || self.linear("é").is_some() => return None,
            Ok(_) => return Some("it is too large once its repetitions are spelled out".into()),
            Err(error) => error,
        };
        self.backtracking().err()?;
        Some(match error {
            regex_syntax::Error::Parse(error) => error.kind().to_string(),
            regex_syntax::Error::Translate(error) => error.kind().to_string(),
            other => other.to_string(),
        })
    }

    pub fn is_match(&self, text: &str) -> Result<bool> {
        match self.linear(text) {
            Some(regex) => Ok(regex.is_match(text.as_bytes())),
            None => self.backtracking()?.is_match(text).map_err(|_| self.ran_away()),
        }
    }

    /// For every match, the first group that took part in it, or the whole match.
    pub fn find_all<'a>(&self, text: &'a str) -> Result<Vec<&'a str>> {
        let slice = |range: std::ops::Range<usize>| text.get(range).unwrap_or_default();
        if let Some(regex) = self.linear(text) {
            let groups = regex.captures_iter(text.as_bytes());
            let first = groups
                .filter_map(|found| found.iter().skip(1).flatten().next().or(found.get_group(0)));
            return Ok(first.map(|group| slice(group.range())).collect());
        }
        let groups = self.backtracking()?.captures_iter(text).map(|found| {
            let found = found.map_err(|_| self.ran_away())?;
            let group = found.iter().skip(1).flatten().next().or(found.get(0));
            Ok(group.map_or("", |group| slice(group.range())))
        });
        groups.collect()
    }

    /// The engine that takes linear time on `text`, unless the pattern needs backtracking.
    pub fn linear(&self, text: &str) -> Option<&Regex> {
        let is_long = text.len() >= LONG_TEXT_BYTES;
        let build = |unicode| {
            let limits = Regex::config()
                .nfa_size_limit(Some(MAX_COMPILED_BYTES))
                .hybrid_cache_capacity(8 << 20);
            let config = limits.auto_prefilter(is_long).onepass(false).dfa(false);
            let syntax = syntax::Config::new().unicode(unicode).utf8(unicode).crlf(true);
            Regex::builder().configure(config).syntax(syntax).build(&self.source).ok()
        };
        let forms = if is_long { &self.long } else { &self.short };
        let plain = self.source.is_ascii() && text.is_ascii();
        let ascii = plain.then(|| forms.ascii.get_or_init(|| build(false)).as_ref()).flatten();
        ascii.or_else(|| forms.unicode.get_or_init(|| build(true)).as_ref())
    }

    fn backtracking(&self) -> Result<&fancy_regex::Regex> {
        let build = || {
            let built =
                fancy_regex::RegexBuilder::new(&self.source).backtrack_limit(MAX_STEPS).build();
            built.map_err(|error| {
                Error::Request(format!("`{}` is no regular expression: {error}", self.shown()))
            })
        };
        self.backtracking.get_or_init(build).as_ref().map_err(Clone::clone)
    }

    fn ran_away(&self) -> Error {
        Error::Limit(format!("`{}` took more than {MAX_STEPS} steps; simplify it", self.shown()))
    }

    fn shown(&self) -> String {
        text::excerpt(&self.source, 80)
    }

    /// Whether this certainly matches every line that `later` does.
    pub fn shadows(&self, later: &Self) -> bool {
        let Some((own, other)) = self.outline().zip(later.outline()) else {
            return self.source == later.source;
        };
        let matches = |text: &[u8]| {
            memchr::memmem::find(text, &own.needle).is_some()
                && self.is_match(&String::from_utf8_lossy(text)) == Ok(true)
        };
        let only_starts =
            own.anchors == LookSet::singleton(Look::StartLF) && later.source.starts_with('^');
        self.source == later.source
            || ((own.anchors.is_empty() || other.exact_line) && matches(&other.needle))
            || ((own.anchors.is_empty() || only_starts) && matches(&other.start))
    }

    /// What can be told without compiling; `None` for a pattern that needs backtracking.
    pub fn outline(&self) -> Option<&Outline> {
        let parse = || {
            let hir = regex_syntax::ParserBuilder::new()
                .multi_line(true)
                .build()
                .parse(&self.source)
                .ok()?;
            let looks = hir.properties().look_set();
            let anchored = looks.contains(Look::Start) || looks.contains(Look::End);
            // A comment would run on into the next pattern, and a group's name could clash with one there.
            let mergeable = !anchored
                && !["#", "?P<", "?<"]
                    .iter()
                    .any(|mark| self.source.contains("(?") && self.source.contains(mark));
            let parts = if let HirKind::Concat(parts) = hir.kind() {
                parts.as_slice()
            } else {
                std::slice::from_ref(&hir)
            };
            let shape: String = parts
                .iter()
                .map(|part| match part.kind() {
                    HirKind::Look(Look::StartLF) => '^',
                    HirKind::Look(Look::EndLF) => '$',
                    HirKind::Literal(_) => 'a',
                    _ => '?',
                })
                .collect();
            let first = parts
                .get(usize::from(shape.starts_with('^')))
                .filter(|part| matches!(part.kind(), HirKind::Literal(_)));
            let start = first.map(needle).unwrap_or_default().to_vec();
            Some(Outline {
                needle: needle(&hir).to_vec(),
                start,
                anchors: looks,
                exact_line: shape == "^a$",
                mergeable,
            })
        };
        self.outline.get_or_init(parse).as_ref()
    }
}

/// Facts about a pattern that let a search skip it or merge it with others.
#[derive(Debug)]
pub struct Outline {
    /// Bytes that every match contains.
    pub needle: Vec<u8>,
    /// Bytes that every match begins with.
    start: Vec<u8>,
    /// The assertions in it, such as `^` and `\b`.
    anchors: LookSet,
    /// It is only its needle, between `^` and `$`.
    exact_line: bool,
    /// As one alternative of a multi-line pattern, it still finds every line that it matches.
    pub mergeable: bool,
}

fn needle(hir: &Hir) -> &[u8] {
    match hir.kind() {
        HirKind::Literal(literal) => &literal.0,
        HirKind::Capture(capture) => needle(&capture.sub),
        HirKind::Repetition(repetition) if repetition.min > 0 => needle(&repetition.sub),
        HirKind::Concat(parts) => {
            parts.iter().map(needle).max_by_key(|n| n.len()).unwrap_or_default()
        }
        _ => &[],
    }
}

fn weight(hir: &Hir) -> u32 {
    let inner = hir.kind().subs().iter().map(weight).max().unwrap_or(1);
    match hir.kind() {
        HirKind::Repetition(r) => inner.saturating_mul(r.max.unwrap_or(r.min).max(1)),
        _ => inner,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_beyond_ascii_gets_unicode_classes() {
        let pattern = Pattern::get(r"^\w+$");
        assert_eq!(pattern.is_match("abc"), Ok(true));
        assert_eq!(pattern.is_match("größe"), Ok(true));
    }

    #[test]
    fn lookaround_works_and_has_a_step_limit() {
        assert_eq!(Pattern::get(r"(\d)(?!x)").find_all("1x 2y"), Ok(vec!["2"]));
        let runaway = Pattern::get(r"^(a|aa|a?)+\1(?=b)c").is_match(&"a".repeat(200));
        assert!(matches!(runaway, Err(Error::Limit(_))), "{runaway:?}");
    }

    #[test]
    fn a_wider_pattern_shadows_a_narrower_one() {
        let shadows = |first, later| Pattern::get(first).shadows(&Pattern::get(later));
        assert!(
            shadows("(?i)ERROR.*", r"^error: \w+")
                && shadows("^error", "^error: x")
                && shadows(r"\d$", "^exit 3$")
        );
        assert!(
            !shadows("^error", "error: x")
                && !shadows("error$", "error: x")
                && !shadows("error: x", "error")
        );
    }

    #[test]
    fn flaws_are_named() {
        assert_eq!(Pattern::get("(a").flaw().as_deref(), Some("unclosed group"));
        assert!(Pattern::get("((a{1000}){1000}){1000}").flaw().is_some());
        assert_eq!(Pattern::get("a(?!b)").flaw(), None);
    }
}
