//! Whether a triage pattern labels one failure and nothing else.

use super::{Hit, Log, Probe, first_hit};
use crate::pattern::Pattern;
use crate::{Result, text};

/// Why `pattern` is not narrow: it must match a line of the failing log that looks like an error,
/// and no line of any passing log.
pub fn not_narrow(
    pattern: &str,
    placeholders: &[(String, &'static str)],
    failing: Log,
    passing: impl IntoIterator<Item = Log>,
) -> Result<Option<String>> {
    let probes = [Probe { pattern: Pattern::get(pattern), placeholders }];
    for log in passing {
        let name = text::printable(&log.name).into_owned();
        if let Some(Hit { line, text, .. }) = first_hit(&probes, log, |_| true)? {
            let text = text::excerpt(&text, 160);
            return Ok(Some(format!(
                "it is too broad: it matches the passing log {name}, line {line}: {text}"
            )));
        }
    }
    let name = text::printable(&failing.name).into_owned();
    let missed = first_hit(&probes, failing, looks_like_an_error)?.is_none();
    Ok(missed.then(|| {
        format!("it misses: it matches no line of the failing log {name} that looks like an error")
    }))
}

fn looks_like_an_error(line: &str) -> bool {
    const SIGNS: [&str; 14] = [
        "error",
        "fail",
        "exception",
        "cannot",
        "can't",
        "not found",
        "missing",
        "refused",
        "denied",
        "invalid",
        "timed out",
        "err!",
        "✘",
        "×",
    ];
    let line = line.trim().to_lowercase();
    let mut words = line.split(|c: char| !c.is_alphanumeric() && c != '_');
    let success =
        line.contains(['✓', '√']) || words.any(|word| matches!(word, "pass" | "passed" | "ok"));
    let echoed = line
        .strip_prefix(['$', '>', '+'])
        .is_some_and(|rest| rest.starts_with(char::is_whitespace));
    SIGNS.iter().any(|sign| line.contains(sign)) && !success && !echoed
}
