//! The bytes that a restore needs. A clean file is its git blob's id, a growing file has one copy
//! that is extended, and a read-protected file is only a digest.

use std::collections::HashSet;
use std::io::{self, Cursor, Read, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3Default;

use super::{State, name_for, now};
use crate::repo::{Blobs, Disk, Kind, Repo, Stat, store};
use crate::{Error, Result, platform};

/// One state of one file.
#[derive(
    Debug,
    Clone,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    rkyv::Archive,
    rkyv::Serialize,
    rkyv::Deserialize,
)]
pub struct Version {
    pub place: Place,
    /// See [`digest`].
    pub digest: String,
    pub size: u64,
    pub mode: u32,
    pub modified: i64,
}

/// Where a version's bytes are.
#[derive(
    Debug,
    Clone,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    rkyv::Archive,
    rkyv::Serialize,
    rkyv::Deserialize,
)]
#[serde(rename_all = "kebab-case")]
pub enum Place {
    /// In the git blob with this id.
    Blob(String),
    /// At the start of the kept file with this name.
    Copy(String),
    /// Nowhere.
    Unkept,
    /// It is a link with this target.
    Link(Vec<u8>),
    Dir,
    Special,
}

/// The 128-bit XXH3 of some bytes, in hexadecimal.
pub fn digest(bytes: &[u8]) -> String {
    format!("{:032x}", xxhash_rust::xxh3::xxh3_128(bytes))
}

/// Digests what passes through it.
struct Digesting<W>(Xxh3Default, W);

impl<W: Write> Digesting<W> {
    fn take_in(&mut self, source: &mut dyn Read, most: u64) -> io::Result<(u64, String)> {
        let size = io::copy(
            &mut io::BufReader::with_capacity(most.clamp(1, 64 << 10) as usize, source.take(most)),
            self,
        )?;
        Ok((size, format!("{:032x}", self.0.digest128())))
    }
}

impl<W: Write> Write for Digesting<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.update(bytes);
        self.1.write_all(bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.1.flush()
    }
}

impl Version {
    /// What is at `path` now, with none of it kept, and whether it begins with `earlier`.
    pub fn observe(path: &Path, stat: Stat, earlier: Option<&Self>) -> (Self, bool) {
        let version = |place, digest, size| Self {
            place,
            digest,
            size,
            mode: stat.mode,
            modified: stat.modified,
        };
        let read = || -> Result<(Self, bool)> {
            let (mut file, mut sink) =
                (Disk.open(path)?, Digesting(Xxh3Default::new(), io::sink()));
            let failed = |cause| Error::file(path, cause);
            let (head, start) = sink
                .take_in(&mut file, earlier.map_or(0, |earlier| earlier.size).min(stat.size))
                .map_err(failed)?;
            let (tail, whole) = sink.take_in(&mut file, stat.size - head).map_err(failed)?;
            Ok((
                version(Place::Unkept, whole, head + tail),
                earlier
                    .is_some_and(|earlier| earlier.digest == start && earlier.kind() == Kind::File),
            ))
        };
        match stat.kind {
            // A file that cannot be read is told from others by its metadata.
            Kind::File => read().unwrap_or_else(|_| {
                (
                    version(Place::Unkept, format!("{}:{}", stat.size, stat.modified), stat.size),
                    false,
                )
            }),
            Kind::Link => {
                let target =
                    Disk.read_link(path).unwrap_or_default().into_os_string().into_encoded_bytes();
                (version(Place::Link(target.clone()), digest(&target), 0), false)
            }
            Kind::Dir => (version(Place::Dir, String::new(), 0), false),
            Kind::Special => (version(Place::Special, String::new(), 0), false),
        }
    }

    pub fn kind(&self) -> Kind {
        match self.place {
            Place::Blob(_) | Place::Copy(_) | Place::Unkept => Kind::File,
            Place::Link(_) => Kind::Link,
            Place::Dir => Kind::Dir,
            Place::Special => Kind::Special,
        }
    }

    /// The id of the git blob that has its bytes.
    pub fn blob(&self) -> Option<&str> {
        if let Place::Blob(id) = &self.place { Some(id) } else { None }
    }

    /// The name of the kept file that has its bytes.
    pub fn copy(&self) -> Option<&str> {
        if let Place::Copy(name) = &self.place { Some(name) } else { None }
    }

    /// Whether the two are the same thing; with `timed`, written at the same time too.
    pub fn same(one: Option<&Self>, other: Option<&Self>, timed: bool) -> bool {
        let essence = |version: &Self| {
            let is_file = version.kind() == Kind::File;
            (
                version.kind(),
                version.digest.clone(),
                is_file.then_some(version.mode),
                (timed && is_file).then_some(version.modified),
            )
        };
        one.map(essence) == other.map(essence)
    }

    /// Metadata for a view of the past.
    pub fn stat(&self) -> Stat {
        Stat {
            kind: self.kind(),
            size: self.size,
            mode: self.mode,
            inode: 0,
            modified: self.modified,
            changed: self.modified,
        }
    }
}

impl State {
    fn kept_dir(&self) -> PathBuf {
        self.own.join("kept")
    }

    /// A new directory for bytes that a restore replaces. It is never collected.
    pub fn new_replaced_dir(&self) -> PathBuf {
        let time = chrono::DateTime::<chrono::Utc>::from(Disk.now()).format("%Y%m%dT%H%M%S%.6fZ");
        self.own.join("replaced").join(time.to_string())
    }

    pub fn last_replaced_dir(&self) -> Option<PathBuf> {
        let dir = self.own.join("replaced");
        Some(dir.join(Disk.list(&dir).ok()?.pop()?.0))
    }

    /// Copies `source`, which must come out as `version`.
    pub fn keep(&self, source: &mut dyn Read, version: &Version) -> Result<Version> {
        let name = format!(
            "{}-{}",
            version.digest.get(..16).unwrap_or_default(),
            name_for(now().to_le_bytes())
        );
        let path = self.kept_dir().join(&name);
        // Nothing names the copy until it is whole, so it needs no rename.
        let copied =
            Digesting(Xxh3Default::new(), store::appender(&path)?).take_in(source, version.size);
        let (size, digest) = copied
            .inspect_err(|_| _ = store::remove(&path))
            .map_err(|cause| Error::file(&path, cause))?;
        Ok(Version { place: Place::Copy(name), size, digest, ..version.clone() })
    }

    /// Adds to the copy of `earlier` what the file at `path` has gained since.
    pub fn extend(&self, earlier: &Version, path: &Path, version: &Version) -> Option<Version> {
        let Place::Copy(name) = &earlier.place else { return None };
        let copy = self.kept_dir().join(name);
        // A copy that is longer belongs to a later version too, or a killed hook wrote to it.
        Disk.stat(&copy).filter(|stat| stat.size == earlier.size)?;
        let mut file = Disk.open(path).ok()?;
        file.seek(io::SeekFrom::Start(earlier.size)).ok()?;
        let gained = version.size.checked_sub(earlier.size)?;
        io::copy(&mut file.take(gained), &mut store::appender(&copy).ok()?)
            .ok()
            .filter(|copied| *copied == gained)?;
        Some(Version { place: earlier.place.clone(), ..version.clone() })
    }

    /// A version's bytes, or a link's target.
    pub fn bytes_of(&self, version: &Version, blobs: &Blobs) -> Result<Box<dyn Read>> {
        match &version.place {
            Place::Blob(id) => Ok(Box::new(Cursor::new(blobs.get(id)?.to_vec()))),
            Place::Copy(name) => {
                let path = self.kept_dir().join(Path::new(name).file_name().unwrap_or_default());
                let (_, intact) = Disk
                    .stat(&path)
                    .map(|stat| Version::observe(&path, stat, Some(version)))
                    .unzip();
                intact
                    .filter(|intact| *intact)
                    .ok_or_else(|| Error::file(&path, "the kept copy is missing or damaged"))?;
                Ok(Box::new(Disk.open(&path)?.take(version.size)))
            }
            Place::Link(target) => Ok(Box::new(Cursor::new(target.clone()))),
            Place::Unkept | Place::Dir | Place::Special => Err(Error::Request(
                "its old bytes were not kept, as those of a read-protected file never are".into(),
            )),
        }
    }

    /// Removes the copies that none of `versions` names.
    pub fn collect<'a>(&self, versions: impl Iterator<Item = &'a Version>) {
        let named: HashSet<_> = versions.filter_map(Version::copy).collect();
        let names = Disk.list(&self.kept_dir()).unwrap_or_default();
        for (name, _) in
            names.iter().filter(|(name, _)| name.to_str().is_none_or(|name| !named.contains(name)))
        {
            _ = store::remove(&self.kept_dir().join(name));
        }
    }

    /// Links every copy into a directory that is never collected, for when what named them is lost.
    pub fn rescue_copies(&self) -> Result<PathBuf> {
        let dir = self.new_replaced_dir();
        for (name, _) in Disk.list(&self.kept_dir()).unwrap_or_default() {
            platform::create_private_dir(&dir).map_err(|cause| Error::file(&dir, cause))?;
            store::link_or_copy(&self.kept_dir().join(&name), &dir.join(&name))?;
        }
        Ok(dir)
    }
}
