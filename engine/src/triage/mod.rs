//! Finding the first pattern that matches any line of a log, in bounded memory.

mod log;
mod narrow;

use std::borrow::Cow;
use std::io::{BufRead, BufReader, Read};
use std::sync::{Arc, OnceLock};

pub use log::Log;
pub use narrow::not_narrow;

use crate::pattern::Pattern;
use crate::{Error, Result, text};

const BLOCK_BYTES: u64 = 1 << 20;
/// A longer line is judged in pieces.
const MAX_LINE_BYTES: u64 = 2 << 20;
const MAX_THREADS: usize = 4;

/// Text to replace in a log, longest first, so that patterns hold on every machine.
pub type Placeholders = Vec<(String, &'static str)>;

/// One pattern in a search.
pub struct Probe<'a> {
    pub pattern: Arc<Pattern>,
    pub placeholders: &'a [(String, &'static str)],
}

/// A matching line.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Hit {
    /// The probe's place in the list.
    pub probe: usize,
    pub line: usize,
    pub text: String,
}

/// The earliest probe that matches any line for which `counts` holds, at its first such line.
pub fn first_hit(probes: &[Probe], log: Log, counts: fn(&str) -> bool) -> Result<Option<Hit>> {
    let mut reader = BufReader::new(text::decoding(log.text));
    let mut read = |block: &mut Vec<u8>| {
        block.clear();
        reader.by_ref().take(BLOCK_BYTES).read_to_end(block)?;
        reader.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', block)
    };
    let failed = |cause| Error::file(log.name.as_ref(), cause);
    let (mut best, mut lines_before, mut blocks) = (None::<Hit>, 0, vec![Vec::new()]);
    let mut search = Search::new(probes);
    while !search.probes.is_empty() {
        blocks.iter_mut().try_for_each(|block| read(block).map(drop)).map_err(failed)?;
        let results = std::thread::scope(|scope| {
            let scan = |block: &Vec<u8>| search.scan(block, counts);
            let others: Vec<_> =
                blocks.iter().skip(1).map(|block| scope.spawn(move || scan(block))).collect();
            let joined = others.into_iter().map(|thread| {
                thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            });
            blocks.first().map(scan).into_iter().chain(joined).collect::<Result<Vec<_>>>()
        })?;
        for (lines, hit) in results {
            if let Some(hit) =
                hit.filter(|hit| best.as_ref().is_none_or(|best| hit.probe < best.probe))
            {
                search = Search::new(probes.get(..hit.probe).unwrap_or_default());
                best = Some(Hit { line: lines_before + hit.line, ..hit });
            }
            lines_before += lines;
        }
        if blocks.iter().any(|block| (block.len() as u64) < BLOCK_BYTES) {
            break;
        }
        if blocks.len() == 1 {
            blocks.resize(
                std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS),
                Vec::new(),
            );
        }
    }
    Ok(best)
}

struct Search<'a> {
    probes: &'a [Probe<'a>],
    /// For each probe, bytes that a match must contain, and whether it can join `merged`.
    outlines: Vec<(Vec<u8>, bool)>,
    /// The probes as one automaton, which reads a large block once however many they are.
    merged: OnceLock<Arc<Pattern>>,
}

impl<'a> Search<'a> {
    fn new(probes: &'a [Probe<'a>]) -> Self {
        let outline = |probe: &Probe| match probe.pattern.outline() {
            Some(outline) => {
                (outline.needle.clone(), outline.mergeable && probe.placeholders.is_empty())
            }
            None => (Vec::new(), false),
        };
        Self { probes, outlines: probes.iter().map(outline).collect(), merged: OnceLock::new() }
    }

    /// The block's number of lines and its best hit.
    fn scan(&self, block: &[u8], counts: fn(&str) -> bool) -> Result<(usize, Option<Hit>)> {
        let text = clean(block);
        // Compiling pays only on a large log; on a small one, needles rule out nearly every probe.
        let large = block.len() as u64 >= BLOCK_BYTES || self.merged.get().is_some();
        let misses = |text: &str| {
            self.merged().linear(text).is_some_and(|regex| !regex.is_match(text.as_bytes()))
        };
        let none_merged =
            large && misses(&text) && unpadded(&text).is_none_or(|text| misses(&text));
        let lines = memchr::memchr_iter(b'\n', block).count();
        for (at, (probe, (needle, mergeable))) in self.probes.iter().zip(&self.outlines).enumerate()
        {
            if none_merged && *mergeable {
                continue;
            }
            let replace = |text: Cow<'_, str>, (path, name): &(String, &str)| -> String {
                text.replace(path, name)
            };
            let text = probe
                .placeholders
                .iter()
                .fold(Cow::Borrowed(&*text), |text, pair| replace(text, pair).into());
            if memchr::memmem::find(text.as_bytes(), needle).is_none() {
                continue;
            }
            let needle = memchr::memmem::Finder::new(needle);
            for (line, number) in
                text.lines().zip(1..).filter(|(line, _)| needle.find(line.as_bytes()).is_some())
            {
                // A carriage return starts the line afresh, as it does on a terminal.
                for shown in line.split('\r') {
                    let bare = shown.trim_end_matches(PADDING);
                    let matches = probe.pattern.is_match(shown)?
                        || (bare != shown && probe.pattern.is_match(bare)?);
                    if matches && counts(shown) {
                        return Ok((
                            lines,
                            Some(Hit { probe: at, line: number, text: shown.into() }),
                        ));
                    }
                }
            }
        }
        Ok((lines, None))
    }

    fn merged(&self) -> &Pattern {
        self.merged.get_or_init(|| {
            let mergeable =
                self.probes.iter().zip(&self.outlines).filter(|(_, (_, mergeable))| *mergeable);
            let groups: Vec<_> =
                mergeable.map(|(probe, _)| format!("(?m:{})", probe.pattern.source())).collect();
            Pattern::get(&groups.join("|"))
        })
    }
}

/// What may follow a line's text without keeping a `$` from matching.
const PADDING: [char; 2] = [' ', '\t'];

/// `text` without padding, if it has any.
fn unpadded(text: &str) -> Option<String> {
    let mut ends = memchr::memchr2_iter(b'\n', b'\r', text.as_bytes()).chain([text.len()]);
    let padded = ends.any(|end| text.get(..end).is_some_and(|line| line.ends_with(PADDING)));
    padded.then(|| {
        text.split(['\n', '\r']).flat_map(|line| [line.trim_end_matches(PADDING), "\n"]).collect()
    })
}

fn clean(block: &[u8]) -> Cow<'_, str> {
    let text = encoding_rs::UTF_8.decode_without_bom_handling(block).0;
    if !text.contains('\x1b') {
        return text;
    }
    // Line by line, so that an escape that is never closed cannot swallow the lines after it.
    text.split_inclusive('\n')
        .flat_map(|line| {
            let body = line.strip_suffix('\n');
            anstream::adapter::strip_str(body.unwrap_or(line)).chain(body.map(|_| "\n"))
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn log(text: impl Into<Vec<u8>>) -> Log {
        Log { name: "log".into(), text: Box::new(std::io::Cursor::new(text.into())) }
    }

    fn search(patterns: &[&str], text: impl Into<Vec<u8>>) -> Option<(usize, usize)> {
        let probes: Vec<_> = patterns
            .iter()
            .map(|source| Probe { pattern: Pattern::get(source), placeholders: &[] })
            .collect();
        first_hit(&probes, log(text), |_| true).unwrap().map(|hit| (hit.probe, hit.line))
    }

    #[test]
    fn the_first_pattern_wins_not_the_first_line() {
        assert_eq!(search(&["^b$", "^a$"], b"a\r\n\xff\n\x1b[31mb\x1b[0m\r\n"), Some((0, 3)));
        assert_eq!(search(&[r"a\s+b"], "a\nb\n"), None);
    }

    #[test]
    fn a_large_log_gives_the_same_answer() {
        let filler = "all is well here\n".repeat(150_000);
        let text = format!("{filler}late \r\n{filler}early one\n{filler}");
        assert_eq!(
            search(&[r"here\s+all", r"^early(?! two)", "^late$"], text.clone()),
            Some((1, 300_002))
        );
        assert_eq!(search(&[r"\Alate\z", "never"], text.clone()), Some((0, 150_001)));
        assert_eq!(search(&["(?i)^LATE$", "well"], text), Some((0, 150_001)));
    }

    #[test]
    fn a_narrow_pattern_hits_the_error_and_no_passing_log() {
        let judge = |pattern| {
            not_narrow(
                pattern,
                &[],
                log("starting db\nerror: DB_URL unset"),
                [log("starting db\n0 errors")],
            )
            .unwrap()
        };
        assert_eq!(judge("^error: DB_URL(?! ok)"), None);
        assert!(judge("error").unwrap().contains("line 2: 0 errors"));
        assert!(judge("^timeout").unwrap().contains("misses"));
    }
}
