//! A lint diagnostic with its source text underlined.

use miette::{
    GraphicalReportHandler, GraphicalTheme, LabeledSpan, MietteDiagnostic, NamedSource, Report,
};
use policy_engine::{Diagnostic, text};

use super::problem::{Problem, Severity};

pub fn print(diagnostic: &Diagnostic, problem: &Problem) {
    let (file, source) =
        (text::printable(problem.file.as_deref().unwrap_or_default()), &diagnostic.source.text);
    let has_place = !source.is_empty();
    let message = text::printable(&problem.message);
    let mut shown = MietteDiagnostic::new(if has_place {
        message.into_owned()
    } else {
        format!("{file}: {message}")
    });
    let (word, severity) = if problem.severity == Severity::Error {
        ("error", miette::Severity::Error)
    } else {
        ("warning", miette::Severity::Warning)
    };
    shown.code = Some(format!("{word}[{}]", problem.code));
    shown.severity = Some(severity);
    shown.help = problem.help.as_deref().map(|help| text::printable(help).into_owned());
    let first_line = source
        .get(diagnostic.span.clone())
        .and_then(|text| text.lines().next())
        .unwrap_or_default();
    shown.labels =
        has_place.then(|| vec![LabeledSpan::underline((diagnostic.span.start, first_line.len()))]);
    // Each hidden character gives way to as many plain bytes, so that offsets still hold.
    let visible = |c: char| {
        if "\n\r\t".contains(c) || text::printable(c.encode_utf8(&mut [0; 4])).len() == c.len_utf8()
        {
            c.to_string()
        } else {
            "?".repeat(c.len_utf8())
        }
    };
    let is_plain = source.bytes().all(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace());
    let source = if is_plain { source.clone() } else { source.chars().map(visible).collect() };
    let report = Report::new(shown).with_source_code(NamedSource::new(file, source));
    let mut rendered = String::new();
    let handler = GraphicalReportHandler::new_themed(GraphicalTheme::unicode())
        .with_wrap_lines(false)
        .with_context_lines(1)
        .with_links(false);
    if handler.render_report(&mut rendered, report.as_ref()).is_ok() {
        super::say!("{}", rendered.replacen("\n\n", "\n", 1));
    }
}
