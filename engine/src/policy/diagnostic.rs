//! What is wrong with a policy, and where.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use serde::Serialize;

use super::source::Source;
use crate::document::line_at;
use crate::text;

/// A stable name for one kind of problem.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
#[expect(missing_docs, reason = "the names say it, and the manual lists them")]
pub enum Code {
    UnreadableFile,
    TomlSyntax,
    NewerVersion,
    UnknownKey,
    UnknownKind,
    MissingKey,
    InvalidValue,
    EmptyList,
    BadGlob,
    BadRegex,
    BadDuration,
    BadCommand,
    BadSchema,
    PathLeavesRoot,
    CancelledByExclude,
    MatchesAnyLine,
    NeverFires,
    CelSyntax,
    UnknownVariable,
    UnknownField,
    UnknownFunction,
    UnavailableVariable,
    DuplicateId,
    UnknownPack,
    UnknownOverride,
    CyclicExtends,
    InvalidTest,
    FailingTest,
    StrayFile,
    NearMiss,
    ShadowedTriage,
    AppendForbidden,
    TrackedMarker,
    NoEffect,
}

impl Code {
    /// Whether the policy still works; `lint --strict` fails on these too.
    pub fn is_warning(self) -> bool {
        matches!(
            self,
            Self::StrayFile
                | Self::NearMiss
                | Self::ShadowedTriage
                | Self::AppendForbidden
                | Self::TrackedMarker
                | Self::NoEffect
        )
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// One problem in one policy file.
#[derive(Debug, Clone)]
pub struct Diagnostic {
    /// Its kind.
    pub code: Code,
    /// What is wrong.
    pub message: String,
    /// How to mend it.
    pub help: Option<String>,
    /// The file.
    pub source: Arc<Source>,
    /// The bytes of its text to underline.
    pub span: Range<usize>,
}

impl Diagnostic {
    pub(crate) fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    /// Suggests the closest of `known` to `word`, or lists them.
    pub(crate) fn suggest<'a>(self, word: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        match text::suggestion(word, known) {
            Some(help) => self.help(help),
            None => self,
        }
    }

    /// The line and column, from 1, of a byte of the text.
    pub fn position(&self, offset: usize) -> (usize, usize) {
        let before = self.source.text.get(..offset).unwrap_or_default();
        (line_at(before, offset), before.chars().rev().take_while(|c| *c != '\n').count() + 1)
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}:{}: {}",
            self.source.path.display(),
            self.position(self.span.start).0,
            self.message
        )?;
        self.help.iter().try_for_each(|help| write!(f, " ({help})"))
    }
}
