//! One problem in one file, as CI systems want it: GitHub annotations and SARIF.

use std::collections::BTreeSet;

use policy_engine::{Finding, Result, Verdict, text};
use serde::Serialize;
use serde_json::{Value, json};

use super::say;

/// How `lint` and `check` report.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum CiFormat {
    /// Text for people
    #[default]
    Human,
    /// JSON for programs
    Json,
    /// Annotations for GitHub Actions
    Github,
    /// SARIF 2.1.0, for code scanning
    Sarif,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
    Note,
}

#[derive(Debug, Serialize)]
pub struct Problem {
    /// A lint code or a rule's id.
    pub code: String,
    pub severity: Severity,
    pub message: String,
    pub help: Option<String>,
    pub file: Option<String>,
    pub line: Option<usize>,
    pub column: Option<usize>,
    pub end_line: Option<usize>,
    pub end_column: Option<usize>,
}

impl Problem {
    pub fn note(code: &str, message: String) -> Self {
        let (help, file, line, column, end_line, end_column) = Default::default();
        Self {
            code: code.into(),
            severity: Severity::Note,
            message,
            help,
            file,
            line,
            column,
            end_line,
            end_column,
        }
    }

    fn text(&self) -> String {
        let lines = [&self.message].into_iter().chain(&self.help);
        lines.map(|line| text::printable_lines(line)).collect::<Vec<_>>().join("\n")
    }
}

impl From<&Finding> for Problem {
    fn from(finding: &Finding) -> Self {
        let severity = match finding.verdict {
            Verdict::Block | Verdict::Ask => Severity::Error,
            Verdict::Warn => Severity::Warning,
            Verdict::Remind => Severity::Note,
        };
        let waive =
            finding.waive.as_ref().map(|waive| format!("A person can allow this with: {waive}"));
        let help: Vec<_> = [finding.message.clone(), finding.instead.clone(), waive]
            .into_iter()
            .flatten()
            .collect();
        let tag = finding.tag.as_ref().map(|tag| format!("[{tag}] ")).unwrap_or_default();
        let help = (!help.is_empty()).then(|| help.join("\n"));
        Self {
            severity,
            help,
            file: finding.path.clone(),
            line: finding.line,
            ..Self::note(&finding.rule, tag + &finding.reason)
        }
    }
}

/// Prints workflow commands, with the escapes that GitHub's own toolkit uses.
pub fn github(problems: &[Problem]) {
    let data = |text: &str| {
        text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A").replace("##[", "#%23[")
    };
    let property =
        |text: &str| data(text).replace(':', "%3A").replace(',', "%2C").replace('\x1b', "%1B");
    for problem in problems {
        let level = match problem.severity {
            Severity::Error => "error",
            Severity::Warning => "warning",
            Severity::Note => "notice",
        };
        // GitHub takes columns only within one line.
        let columns = |column: Option<usize>| column.filter(|_| problem.line == problem.end_line);
        let numbers = [
            ("line", problem.line),
            ("endLine", problem.end_line),
            ("col", columns(problem.column)),
            ("endColumn", columns(problem.end_column)),
        ];
        let file = problem.file.iter().map(|file| format!("file={}", property(file)));
        let numbers =
            numbers.into_iter().filter_map(|(name, number)| Some(format!("{name}={}", number?)));
        let properties: Vec<_> = file
            .chain(numbers)
            .chain([format!("title={}", property(&format!("policy ({})", problem.code)))])
            .collect();
        say!("::{level} {}::{}", properties.join(","), data(&problem.text()));
    }
}

pub fn sarif(problems: &[Problem]) -> Result<()> {
    let codes: BTreeSet<_> = problems.iter().map(|problem| &problem.code).collect();
    let rules: Vec<_> = codes.iter().map(|code| json!({"id": code})).collect();
    let result = |problem: &Problem| {
        let region = [
            ("startLine", problem.line.or(Some(1))),
            ("startColumn", problem.column),
            ("endLine", problem.end_line),
            ("endColumn", problem.end_column),
        ];
        let region: Value =
            region.into_iter().filter_map(|(name, number)| Some((name, number?))).collect();
        let location = |file: &String| json!({"physicalLocation": {"artifactLocation": {"uri": uri(file)}, "region": region}});
        // A brace in a message would start a placeholder.
        let text = problem.text().replace('{', "{{").replace('}', "}}");
        json!({"ruleId": problem.code, "level": problem.severity, "message": {"text": text}, "locations": problem.file.iter().map(location).collect::<Vec<_>>()})
    };
    super::json(&json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "policy", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
            "columnKind": "unicodeCodePoints",
            "results": problems.iter().map(result).collect::<Vec<_>>(),
        }],
    }))
}

fn uri(path: &str) -> String {
    const RESERVED: &percent_encoding::AsciiSet =
        &percent_encoding::NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
    format!(
        "{}{}",
        if path.starts_with('/') { "file://" } else { "" },
        percent_encoding::utf8_percent_encode(path, RESERVED)
    )
}
