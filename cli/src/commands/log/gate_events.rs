//! The lines of codeArbiter's `gate-events.log`:
//! `[2027-01-02T08:33:16Z] BLOCK [H-03] host=claude hook=name | message`.

use policy_engine::{Happening, Record, Verdict};

/// The tag stands for the rule, or the hook's name where there is no tag.
pub fn parse(line: &str) -> Option<Record> {
    let (time, rest) = line.strip_prefix('[')?.split_once(']')?;
    let (head, message) = rest.split_once('|').unwrap_or((rest, ""));
    let mut words = head.split_whitespace();
    let verdict = match words.next()?.to_uppercase().as_str() {
        "BLOCK" => Verdict::Block,
        "WARN" => Verdict::Warn,
        "REMIND" => Verdict::Remind,
        _ => return None,
    };
    let value = |key: &str| words.clone().find_map(|word| word.strip_prefix(key));
    let tag = value("[").map(|tag| tag.trim_end_matches(']'));
    Some(Record {
        time: time.trim().parse().ok()?,
        verdict: Some(verdict),
        host: value("host=").map(Into::into),
        reason: Some(message.trim().to_owned()).filter(|message| !message.is_empty()),
        ..Record::new(Happening::Finding, tag.or(value("hook=")).unwrap_or("untagged"))
    })
}
