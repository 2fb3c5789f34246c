//! Compressors, most of which replace the file that they are given.

use std::io::Read;

use super::Call;
use crate::effects::walk::text::{from_bytes, from_path, to_bytes};
use crate::effects::walk::{Data, Links, Status, Walk};
use crate::effects::{Access, limits};
use crate::repo::Kind;

/// The most that is unpacked of one stream.
pub const UNPACKED_BYTES: u64 = limits::TEXT_BYTES as u64;

/// The bytes unpacked, if they are in gzip's format and not too many.
pub fn gunzip(bytes: &[u8]) -> Option<Vec<u8>> {
    let mut unpacked = Vec::new();
    flate2::read::MultiGzDecoder::new(bytes)
        .take(UNPACKED_BYTES)
        .read_to_end(&mut unpacked)
        .ok()?;
    ((unpacked.len() as u64) < UNPACKED_BYTES).then_some(unpacked)
}

pub fn run(walk: &mut Walk, call: &Call) -> Status {
    let name = call.name.as_str();
    let unpacks = call.has("-d") || name.contains("un");
    let suffixes = [
        ("bz", ".bz2"),
        ("bun", ".bz2"),
        ("xz", ".xz"),
        ("zstd", ".zst"),
        ("lz4", ".lz4"),
        ("lzma", ".lzma"),
        ("brotli", ".br"),
    ];
    let usual =
        suffixes.iter().find(|(sign, _)| name.contains(sign)).map_or(".gz", |found| found.1);
    let keeps = call.has("-k") || matches!(usual, ".zst" | ".lz4" | ".br") && !call.has("--rm");
    let suffix = call.value("-S").unwrap_or(usual);
    let mut words = if call.operands.is_empty() { vec!["-".into()] } else { call.operands.clone() };
    for word in call.operands.iter().filter(|_| call.has("-r")) {
        let Some(dir) = walk.target(word, Links::Follow) else { continue };
        let files = walk
            .guarded_below(&dir, Access::Write)
            .into_iter()
            .filter(|entry| entry.1 == Kind::File);
        words.extend(files.map(|(path, _)| from_path(path)));
    }
    for word in &words {
        if walk.kind_of(word) == Some(Kind::Dir) {
            continue;
        }
        let input = walk.read_word(word);
        let output = if unpacks {
            walk.filtered(input, |text| Some(from_bytes(&gunzip(&to_bytes(text))?)))
        } else {
            Data::UNKNOWN
        };
        let result = match call.value("-o") {
            Some(named) => named.into(),
            None if word == "-" || call.has("-c") => "-".into(),
            None if unpacks => word.rsplit_once('.').map_or(word.as_str(), |split| split.0).into(),
            None => format!("{word}{suffix}"),
        };
        walk.write_word(&result, output, false);
        if result != "-"
            && word != "-"
            && !keeps
            && let Some(path) = walk.target(word, Links::Keep)
        {
            walk.remove(&path);
        }
    }
    Status::Likely
}
