//! Globs, patterns, commands, durations and paths, each judged by itself.

use std::path::{Component, Path};

use serde_json::{Map, Value};

use super::Checks;
use crate::condition::program;
use crate::effects::CommandPattern;
use crate::glob::{self, GlobError};
use crate::pattern::Pattern;
use crate::policy::diagnostic::Code;
use crate::text;

impl Checks<'_> {
    /// Keys that can be judged alone, so that they are reported even for a rule with other faults.
    pub(super) fn plain_keys(&mut self, keys: &Map<String, Value>) {
        let get = |pointer: &str| {
            let (first, rest) = pointer
                .trim_start_matches('/')
                .split_once('/')
                .map_or((pointer.trim_start_matches('/'), None), |(a, b)| (a, Some(b)));
            rest.map_or(keys.get(first), |rest| keys.get(first)?.get(rest))
        };
        let texts = |pointer: &'static str| {
            let items = get(pointer).and_then(Value::as_array).into_iter().flatten().enumerate();
            items.filter_map(move |(at, item)| Some((format!("{pointer}/{at}"), item.as_str()?)))
        };
        for (pointer, written) in
            ["/paths", "/exclude", "/covers/files", "/covers/exclude"].into_iter().flat_map(texts)
        {
            self.glob(&pointer, written);
        }
        for (pointer, written) in ["/commands", "/writers"].into_iter().flat_map(texts) {
            if let Err(cause) = CommandPattern::parse(written) {
                self.report(
                    &pointer,
                    Code::BadCommand,
                    format!("bad command: {cause}"),
                    "write one command, as in \"git push --force\"",
                );
            }
        }
        for pointer in [
            "/items",
            "/pattern",
            "/name",
            "/line_pattern",
            "/unique",
            "/sections/title",
            "/covers/added_lines",
        ] {
            let takes_templates = matches!(pointer, "/pattern" | "/covers/added_lines");
            let source = get(pointer)
                .and_then(Value::as_str)
                .filter(|source| !(takes_templates && program::is_template(source)));
            if let Some(flaw) = source.and_then(|source| Pattern::get(source).flaw()) {
                self.report(
                    pointer,
                    Code::BadRegex,
                    format!("bad regular expression: {flaw}"),
                    "put a backslash before each of ( ) [ ] { } * + ? that stands for itself",
                );
            }
        }
        if let Some(age) = get("/max_age").and_then(Value::as_str) {
            self.duration("/max_age", age);
        }
        if let Some(marker) = get("/marker").and_then(Value::as_str) {
            self.own_file("/marker", marker);
        }
    }

    fn glob(&mut self, pointer: &str, written: &str) {
        let separates = |rest: &str| {
            rest.starts_with(|c: char| c.is_alphanumeric() || c == '.')
                || rest.starts_with("**")
                || rest.starts_with("*.")
        };
        match glob::normalize(glob::split_negation(written).1, self.anchors) {
            Ok(_) if written.contains(".*\\.") || written.contains(".+\\.") => self.report(
                pointer,
                Code::BadGlob,
                "this is a glob, not a regular expression",
                "write it like \"src/**/*.rs\"",
            ),
            Ok(_) if written.split('\\').skip(1).any(separates) => {
                self.report(
                    pointer,
                    Code::BadGlob,
                    "a backslash does not separate directories",
                    format!("write \"{}\"", written.replace('\\', "/")),
                );
            }
            Ok(_) => {}
            Err(GlobError::Invalid(cause)) => self.report(
                pointer,
                Code::BadGlob,
                format!("bad glob: {cause}"),
                "put a backslash before each of [ ] { } that stands for itself",
            ),
            Err(GlobError::LeavesRoot) => {
                let help = "paths start at the directory that holds `.policy`; `~/` works in the user's and the machine's layers";
                self.report(
                    pointer,
                    Code::PathLeavesRoot,
                    format!("`{written}` leaves the project's root"),
                    help,
                );
            }
        }
    }

    /// A file that we write on the policy's behalf.
    pub(super) fn own_file(&mut self, pointer: &str, path: &str) {
        let plain = |part: Component| match part {
            Component::Normal(name) => {
                name != "~"
                    && !name.eq_ignore_ascii_case(".git")
                    && !name.eq_ignore_ascii_case(".policy")
            }
            other => other == Component::CurDir,
        };
        if Path::new(path).file_name().is_none() || !Path::new(path).components().all(plain) {
            self.report(
                pointer,
                Code::PathLeavesRoot,
                format!("`{path}` is no file inside the project's root"),
                "give a relative path without `..`, outside `.git` and `.policy`",
            );
        }
    }

    pub(super) fn duration(&mut self, pointer: &str, text: &str) {
        let problem = match text::parse_duration(text) {
            Ok(duration) => (duration.is_zero() && pointer == "/max_age")
                .then(|| "nothing is ever that young".into()),
            Err(cause) => Some(cause),
        };
        if let Some(cause) = problem {
            self.report(
                pointer,
                Code::BadDuration,
                format!("bad duration: {cause}"),
                "write it like \"90s\", \"30m\", \"2h\" or \"7d\"",
            );
        }
    }
}
