//! tar, zip and unzip, from the listing of the archive.

use std::io::{Cursor, Read};
use std::path::{Path, PathBuf};

use super::Call;
use super::compress::{UNPACKED_BYTES, gunzip};
use crate::effects::walk::text::{self, base_name, from_bytes, from_path, to_bytes};
use crate::effects::walk::{Data, Links, Node, Status, Time, Walk};
use crate::effects::{Access, limits};
use crate::glob;
use crate::repo::Kind;

/// An archive that the call makes: its stand-in content, its sources by name, and when.
pub type Packed = (Data, Vec<(String, PathBuf)>, Time);

/// An archive's members by name.
type Members = Vec<(String, Node)>;

/// How members become files.
struct Extraction<'a> {
    dir: &'a str,
    wanted: &'a [String],
    excluded: Vec<&'a str>,
    /// The leading directories that are dropped from each name.
    stripped: usize,
    keeps_existing: bool,
    /// A sed script that changes each name.
    renaming: Option<&'a str>,
}

pub fn tar(walk: &mut Walk, call: &Call) -> Status {
    let call = &with_dashes(call);
    let (archive, dir) = (call.value("-f").unwrap_or("-"), call.value("-C").unwrap_or_default());
    if call.has_any("-T -X --to-command -I --keep-newer-files") {
        walk.opaque("tar is given names or commands that are not followed");
    }
    if call.has("-x") && !call.has_any("-O --to-command") {
        let extraction = Extraction {
            dir,
            wanted: &call.operands,
            excluded: call.values("--exclude").collect(),
            stripped: call.value("--strip-components").and_then(|n| n.parse().ok()).unwrap_or(0),
            keeps_existing: call.has("-k"),
            renaming: call.value("--transform"),
        };
        extraction.run(walk, archive, tar_members);
    } else if call.has_any("-c -r -u --delete") {
        let excluded: Vec<_> = call.values("--exclude").collect();
        let sources = pack(walk, dir, &call.operands, &excluded, call.has("--remove-files"));
        let content = walk.data(text::UNKNOWN);
        if call.has("-c") && excluded.is_empty() {
            walk.archives.push((content, sources.0, sources.1));
        }
        walk.write_word(archive, content, false);
        if archive == "-" {
            return Status::Likely;
        }
    }
    walk.print_unknown();
    Status::Likely
}

/// Reads `tar xzf a.tgz` as `tar -x -z -f a.tgz`.
fn with_dashes(call: &Call) -> Call {
    let Some((letters, rest)) = call.words.split_first().filter(|split| !split.0.starts_with('-'))
    else {
        return call.clone();
    };
    let (mut words, mut rest) = (Vec::new(), rest.iter().cloned());
    for letter in letters.chars().take(32) {
        words.push(format!("-{letter}"));
        words.extend("fCTXI".contains(letter).then(|| rest.next()).flatten());
    }
    words.extend(rest);
    Call::read(&call.name, call.row.clone(), &words, false)
}

/// Reads what goes into an archive, and perhaps removes it. Returns the sources and their time.
fn pack(
    walk: &mut Walk,
    dir: &str,
    words: &[String],
    excluded: &[&str],
    removes: bool,
) -> (Vec<(String, PathBuf)>, Time) {
    let (mut sources, time) = (Vec::new(), walk.files.now());
    for word in words {
        let placed = if word.starts_with('/') { word.clone() } else { text::join(dir, word) };
        let path = if removes {
            walk.target(&placed, Links::Keep)
        } else {
            walk.locate(&placed, Links::Keep)
        };
        let Some(path) = path else { continue };
        let below = if walk.is_dir(&path) {
            walk.guarded_below(&path, Access::Read)
        } else {
            vec![(path.clone(), Kind::File)]
        };
        for (file, _) in below.iter().filter(|(file, _)| !is_excluded(excluded, &from_path(file))) {
            walk.read(file);
        }
        if removes {
            walk.remove(&path);
        }
        sources.push((word.clone(), path));
    }
    (sources, time)
}

fn is_excluded(patterns: &[&str], name: &str) -> bool {
    let fits = |pattern: &&str| {
        let pattern = pattern.trim_start_matches("./").trim_end_matches('/');
        glob::name_matches(&format!("*/{pattern}/*"), &format!("/{name}/"))
    };
    patterns.iter().any(fits)
}

pub fn zip(walk: &mut Walk, call: &Call) -> Status {
    let (words, excluded) = split_exclusions(call);
    if let Some((archive, sources)) = words.split_first().filter(|_| !call.has("-sf")) {
        let sources = if call.has("-d") { &[] } else { sources };
        let (sources, time) = pack(walk, "", sources, &excluded, call.has("-m"));
        let content = walk.data(text::UNKNOWN);
        if call.has("-r") && call.has_only("-r -q") {
            walk.archives.push((content, sources, time));
        }
        let suffix = if archive == "-" || base_name(archive).contains('.') { "" } else { ".zip" };
        walk.write_word(&format!("{archive}{suffix}"), content, false);
    }
    if call.has("-@") && call.has("-m") {
        walk.opaque("zip removes files that it reads the names of");
    }
    walk.print_unknown();
    Status::Likely
}

pub fn unzip(walk: &mut Walk, call: &Call) -> Status {
    let (words, excluded) = split_exclusions(call);
    if let Some((archive, wanted)) =
        words.split_first().filter(|_| !call.has_any("-l -t -p -c -v -z -Z"))
    {
        let (dir, stripped) =
            (call.value("-d").unwrap_or_default(), if call.has("-j") { usize::MAX } else { 0 });
        // Without -o it asks before it overwrites, and only a pipe can answer.
        let keeps_existing = call.has("-n") || !call.has("-o") && walk.stream(0).is_none();
        Extraction { dir, wanted, excluded, stripped, keeps_existing, renaming: None }.run(
            walk,
            archive,
            zip_members,
        );
    }
    walk.print_unknown();
    Status::Likely
}

/// The operands before `-x`, and the patterns after it.
fn split_exclusions(call: &Call) -> (Vec<String>, Vec<&str>) {
    let after = call.words.iter().skip_while(|word| *word != "-x").skip(1);
    let excluded: Vec<_> =
        after.take_while(|word| !word.starts_with('-')).map(String::as_str).collect();
    (
        call.operands.iter().filter(|word| !excluded.contains(&word.as_str())).cloned().collect(),
        excluded,
    )
}

impl Extraction<'_> {
    fn run(&self, walk: &mut Walk, archive: &str, read: fn(&mut Walk, &[u8]) -> Option<Members>) {
        let content = walk.read_word(archive);
        let Some(dir) =
            walk.target(if self.dir.is_empty() { "." } else { self.dir }, Links::Follow)
        else {
            return;
        };
        let packed = walk.archives.iter().find(|packed| packed.0 == content).cloned();
        let members = match packed {
            _ if !walk.scope.reaches(&dir, Access::Write) => None,
            Some((_, sources, time)) => {
                Some(walk.as_of(time, |walk| packed_members(walk, &sources)))
            }
            None => walk.known(content).and_then(|text| read(walk, &to_bytes(&text))),
        };
        let members = members.unwrap_or_else(|| {
            walk.opaque("what the archive holds is not looked at, or cannot be");
            let named = self
                .wanted
                .iter()
                .map(String::as_str)
                .chain(self.wanted.is_empty().then_some(text::UNKNOWN_NAME));
            named.map(|name| (name.into(), Node::File(Data::UNKNOWN))).collect()
        });
        for (name, node) in members {
            self.place(walk, &dir, &name, node);
        }
    }

    fn place(&self, walk: &mut Walk, dir: &Path, name: &str, node: Node) -> Option<()> {
        let tidy = |name: &'_ str| name.trim_start_matches("./").trim_matches('/').to_owned();
        let is_wanted =
            |pattern: &String| glob::name_matches(&(tidy(pattern) + "/*"), &(tidy(name) + "/"));
        if !self.wanted.is_empty() && !self.wanted.iter().any(is_wanted)
            || is_excluded(&self.excluded, name)
        {
            return None;
        }
        let name =
            self.renaming.map_or(name.into(), |script| super::sed::renamed(walk, script, name));
        let parts: Vec<_> = name.split('/').filter(|part| !part.is_empty()).collect();
        let is_dir = node.kind() == Some(Kind::Dir);
        let stripped = if self.stripped == usize::MAX && !is_dir {
            parts.len().saturating_sub(1)
        } else {
            self.stripped
        };
        let kept =
            parts.get(stripped..).filter(|kept| !kept.is_empty() && !kept.contains(&".."))?;
        let path = walk.target(&text::join(&from_path(dir), &kept.join("/")), Links::Keep)?;
        match walk.kind(&path) {
            Some(_) if is_dir || self.keeps_existing => {}
            _ => walk.put_with_dirs(&path, node),
        }
        Some(())
    }
}

fn packed_members(walk: &mut Walk, sources: &[(String, PathBuf)]) -> Members {
    let mut members = Vec::new();
    for (name, root) in sources {
        let below = if walk.is_dir(root) {
            walk.below(root, &|_| true)
        } else {
            vec![(root.clone(), Kind::File)]
        };
        for (path, _) in below.into_iter().filter(|entry| entry.1 != Kind::Dir) {
            let rest = from_path(path.strip_prefix(root).unwrap_or(&path));
            members.push((text::join(name, &rest), walk.node(&path)));
        }
    }
    members
}

fn member_content(walk: &mut Walk, reader: impl Read) -> Option<Node> {
    let mut bytes = Vec::new();
    reader.take(UNPACKED_BYTES).read_to_end(&mut bytes).ok()?;
    walk.compute(4 * bytes.len())?;
    Some(Node::File(walk.data(from_bytes(&bytes))))
}

fn tar_members(walk: &mut Walk, bytes: &[u8]) -> Option<Members> {
    let unpacked = gunzip(bytes);
    let mut archive = tar::Archive::new(unpacked.as_deref().unwrap_or(bytes));
    let mut members = Vec::new();
    for entry in archive.entries().ok()? {
        let entry = entry.ok().filter(|_| members.len() < limits::COMMANDS)?;
        let name = from_bytes(&entry.path_bytes());
        let node = match entry.header().entry_type() {
            tar::EntryType::Directory => Node::Dir(None),
            tar::EntryType::Symlink => Node::Link(entry.link_name().ok()??.into()),
            tar::EntryType::Regular => member_content(walk, entry)?,
            tar::EntryType::XGlobalHeader => continue,
            _ => Node::File(Data::UNKNOWN),
        };
        members.push((name, node));
    }
    Some(members)
}

fn zip_members(walk: &mut Walk, bytes: &[u8]) -> Option<Members> {
    let mut archive =
        zip::ZipArchive::new(Cursor::new(bytes)).ok().filter(|a| a.len() < limits::COMMANDS)?;
    let count = archive.len();
    let member = |index| {
        let entry = archive.by_index(index).ok()?;
        let name = from_bytes(entry.name_raw());
        Some((name, if entry.is_dir() { Node::Dir(None) } else { member_content(walk, entry)? }))
    };
    (0..count).map(member).collect()
}
