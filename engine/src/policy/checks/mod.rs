//! Mistakes that the schema cannot see. Each of them makes a policy invalid.

mod expressions;
mod values;

use std::collections::HashMap;
use std::path::Path;

use expressions::available;

use super::diagnostic::{Code, Diagnostic};
use super::example::Example;
use super::file::{
    Document, Kind, Limit, MarkerFreshness, Occasion, Paths, RuleSpec, SchemaSource, Triage,
};
use super::loaded::{Loaded, LoadedFile, Written};
use super::source::Place;
use crate::condition::value::Ty;
use crate::condition::variables::{Needs, variables};
use crate::condition::{Lets, check, program};
use crate::document::validator;
use crate::glob::{self, Anchors, Globs};
use crate::pattern::Pattern;

/// The mistakes in a layer. Only the rules that are `unchecked` are looked into.
pub fn check(
    loaded: &Loaded,
    unchecked: &dyn Fn(&Written) -> bool,
    anchors: Anchors,
) -> Vec<Diagnostic> {
    let mut found = Vec::new();
    let mut first_use: HashMap<&str, &Written> = HashMap::new();
    for rule in loaded.rules.iter().filter(|rule| !rule.id.is_empty()) {
        if let Some(first) = first_use.insert(&rule.id, rule) {
            let first = first.at("/id").problem(Code::DuplicateId, "");
            let (file, line) = (
                first.source.path.file_name().unwrap_or_default(),
                first.position(first.span.start).0,
            );
            let duplicate = rule
                .at("/id")
                .problem(Code::DuplicateId, format!("the id `{}` is used twice", rule.id));
            found.push(
                duplicate
                    .help(format!("rename one; the other is in {}, line {line}", file.display())),
            );
        }
    }
    for file in loaded.files.iter().filter(|file| !file.built_in) {
        Checks {
            locate: &|pointer| file.top.at(pointer),
            lets: &file.settings.lets,
            anchors,
            item: Ty::Any,
            found: &mut found,
        }
        .file(file);
    }
    for rule in loaded.rules.iter().filter(|rule| unchecked(rule)) {
        let Some(file) = loaded.files.get(rule.file) else { continue };
        let anchors =
            Anchors { home: anchors.home.or(file.built_in.then_some("/home")), ..anchors };
        let mut checks = Checks {
            locate: &|pointer| rule.at(pointer),
            lets: &file.settings.lets,
            anchors,
            item: Ty::Any,
            found: &mut found,
        };
        checks.plain_keys(&rule.keys);
        if let Some(spec) = &rule.spec {
            checks.rule(spec);
        }
    }
    found
}

struct Checks<'a> {
    locate: &'a dyn Fn(&str) -> Place,
    lets: &'a Lets,
    anchors: Anchors<'a>,
    item: Ty,
    found: &'a mut Vec<Diagnostic>,
}

impl Checks<'_> {
    fn report(
        &mut self,
        pointer: &str,
        code: Code,
        message: impl Into<String>,
        help: impl Into<String>,
    ) {
        self.found.push((self.locate)(pointer).problem(code, message).help(help));
    }

    fn file(&mut self, file: &LoadedFile) {
        let everything = variables().map(|(.., needs)| needs);
        for (name, source) in self.lets {
            let pointer = format!("/let/{name}");
            let is_identifier = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
                && !name.starts_with(char::is_numeric);
            if !is_identifier || variables().iter().any(|(known, ..)| known == name) {
                self.report(
                    &pointer,
                    Code::InvalidValue,
                    format!("`{name}` cannot name an expression"),
                    "use letters, digits and `_`, and no built-in variable's name",
                );
            }
            self.expression(&pointer, source, &everything);
        }
        if let Some(when) = &file.settings.when {
            self.expression("/when", when, &[Needs::Agent]);
        }
        if let Some(log) = &file.settings.log {
            self.own_file("/log/path", &log.path);
            self.template("/log/format", &log.format, &[Needs::Agent, Needs::Log]);
        }
        self.examples(&file.tests);
    }

    fn examples(&mut self, examples: &[Example]) {
        for (at, example) in examples.iter().enumerate() {
            if let Err(cause) = example.to_event(Path::new("/")) {
                self.report(
                    &format!("/tests/{at}"),
                    Code::InvalidTest,
                    cause,
                    "as in { run = \"rm TASKS.md\", expect = \"block\" }",
                );
            }
            example.ages.values().for_each(|age| self.duration(&format!("/tests/{at}/ages"), age));
        }
    }

    fn rule(&mut self, spec: &RuleSpec) {
        let (common, kind) = (&spec.common, &spec.kind);
        self.examples(&common.tests);
        if let Some(gate) = spec.gates().iter().find(|gate| !kind.possible_gates().contains(gate)) {
            self.report(
                "/gates",
                Code::NeverFires,
                format!("a {} rule cannot be judged at the `{gate}` gate", kind.name()),
                "remove `gates`",
            );
        }
        if let Some(files) = kind.files() {
            self.cancelled(files);
        }
        let mut needs = available(spec);
        if let Some(each) = &common.each {
            self.item = check::element(self.expression("/each", each, &needs));
            needs.push(Needs::Each);
        }
        if let Some(when) = &common.when {
            self.expression("/when", when, &needs);
        }
        match kind {
            Kind::MarkerFreshness(rule) => self.marker(rule, &mut needs),
            Kind::Triage(rule) => self.triage(spec, rule, &mut needs),
            Kind::Document(rule) => self.document(rule, &needs),
            Kind::Notice(rule)
                if !rule.files.paths.is_empty()
                    && !rule.events.contains(&Occasion::AfterChange) =>
            {
                self.report(
                    "/paths",
                    Code::NeverFires,
                    "`paths` has no effect without the event \"after-change\"",
                    "add that event, or remove `paths`",
                );
            }
            _ => {}
        }
        for (pointer, text) in
            [("/message", &common.message), ("/instead", &common.instead), ("/tag", &common.tag)]
        {
            if let Some(text) = text {
                self.template(pointer, text, &needs);
            }
        }
    }

    fn cancelled(&mut self, files: &Paths) {
        if files.exclude.is_empty()
            && !files.paths.iter().any(|path| path.trim_start().starts_with('!'))
        {
            return;
        }
        let globs = Globs::new(&files.paths, &files.exclude, self.anchors);
        let survives = |pattern: &str| {
            globs.contains(&glob::sample(pattern))
                || (pattern.contains(['[', '\\']) && !globs.excludes_pattern(pattern))
        };
        if !files.paths.is_empty() && !globs.included().any(survives) {
            let pointer = if files.exclude.is_empty() { "/paths" } else { "/exclude" };
            self.report(
                pointer,
                Code::CancelledByExclude,
                "everything in `paths` is excluded, so the rule never fires",
                "narrow the exclusion",
            );
        }
    }

    fn marker(&mut self, rule: &MarkerFreshness, needs: &mut Vec<Needs>) {
        if rule.commands.is_empty() && rule.files.paths.is_empty() {
            self.report(
                "",
                Code::MissingKey,
                "nothing needs this marker",
                "add `commands` or `paths`",
            );
        }
        let Some(covers) = &rule.covers else { return };
        if covers.added_lines.is_none() && covers.files.is_empty() {
            self.report(
                "/covers",
                Code::MissingKey,
                "`covers` names nothing",
                "add `added_lines` or `files`",
            );
        }
        if let Some(source) = &covers.added_lines {
            self.template("/covers/added_lines", source, &[]);
        }
        if let Some(when) = &covers.when {
            self.expression("/covers/when", when, &[Needs::File]);
        }
        needs.push(Needs::Covers);
    }

    fn triage(&mut self, spec: &RuleSpec, rule: &Triage, needs: &mut Vec<Needs>) {
        if spec.verdict().stops() {
            self.report(
                "/verdict",
                Code::InvalidValue,
                "a triage rule labels and never decides",
                "use \"remind\" or \"warn\"",
            );
        }
        self.template("/pattern", &rule.pattern, needs);
        let pattern = Pattern::get(&rule.pattern);
        let ordinary = ["ok", "Compiling 3 files", "12"];
        let has_needle = pattern.outline().is_some_and(|outline| !outline.needle.is_empty());
        if !has_needle
            && !program::is_template(&rule.pattern)
            && ordinary.iter().all(|line| pattern.is_match(line) == Ok(true))
        {
            self.report(
                "/pattern",
                Code::MatchesAnyLine,
                "this pattern matches any line, so it would label every failure",
                "name text that only this failure prints",
            );
        }
        needs.push(Needs::Triage);
        self.template("/label", &rule.label, needs);
    }

    fn document(&mut self, rule: &Document, needs: &[Needs]) {
        let limits = [("/max_lines", &rule.max_lines), ("/max_bytes", &rule.max_bytes)];
        let texts = [&rule.name, &rule.line_pattern, &rule.unique, &rule.require];
        let structure = rule.format.is_some()
            || rule.schema.is_some()
            || rule.sections.is_some()
            || !rule.headings.is_empty();
        if !structure
            && limits.iter().all(|(_, limit)| limit.is_none())
            && texts.iter().all(|text| text.is_none())
        {
            self.report(
                "",
                Code::NeverFires,
                "this rule asks nothing of its documents",
                "add `schema`, `max_lines`, `headings`, `name` or `require`",
            );
        }
        for (pointer, limit) in limits {
            if let Some(Limit::Expression(source)) = limit {
                self.expression(pointer, source, needs);
            }
        }
        if let Some(require) = &rule.require {
            self.expression("/require", require, needs);
        }
        let inline = if let Some(SchemaSource::Inline(schema)) = &rule.schema {
            Some(("/schema", schema))
        } else {
            None
        };
        for (pointer, schema) in inline
            .into_iter()
            .chain(rule.sections.as_ref().map(|sections| ("/sections/schema", &sections.schema)))
        {
            if let Err(error) = validator(schema) {
                self.report(
                    pointer,
                    Code::BadSchema,
                    format!("bad JSON Schema: {error}"),
                    "a `$ref` can point only inside the same schema",
                );
            }
        }
    }
}
