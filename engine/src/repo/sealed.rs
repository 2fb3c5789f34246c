//! A value in a file, read where it lies.

use std::marker::PhantomData;
use std::path::Path;

use rkyv::api::high::{HighSerializer, HighValidator};
use rkyv::bytecheck::CheckBytes;
use rkyv::rancor::Failure;
use rkyv::ser::allocator::ArenaHandle;
use rkyv::util::AlignedVec;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::store::replace;
use crate::{Error, Result, platform};

/// An archived value with a checksum, used where it lies. It suits what can be made again: a file
/// that is damaged, or of another format, simply does not open.
pub struct Sealed<T> {
    bytes: Box<dyn AsRef<[u8]>>,
    checksum: u64,
    value: PhantomData<T>,
}

#[expect(unsafe_code, reason = "mapping and reading in place are what make a call cheap")]
impl<T> Sealed<T>
where
    T: for<'a> rkyv::Serialize<HighSerializer<AlignedVec, ArenaHandle<'a>, Failure>>,
    T::Archived: for<'a> CheckBytes<HighValidator<'a, Failure>>,
{
    pub fn new(value: &T, format: u64) -> Result<Self> {
        let mut bytes = rkyv::to_bytes::<Failure>(value)
            .map_err(|_| Error::Limit("too much to keep in one file".into()))?;
        let checksum = xxh3_64_with_seed(&bytes, format);
        bytes.extend_from_slice(&checksum.to_le_bytes());
        Ok(Self { bytes: Box::new(bytes), checksum, value: PhantomData })
    }

    pub fn open(path: &Path, format: u64) -> Option<Self> {
        let file = platform::open_options().read(true).open(path).ok()?;
        // SAFETY: the file is in our owner-only state, and is only ever replaced by a rename.
        let map = unsafe { memmap2::MmapOptions::new().populate().map(&file) }.ok()?;
        let (body, stored) = map.split_last_chunk()?;
        let checksum = u64::from_le_bytes(*stored);
        let whole = checksum == xxh3_64_with_seed(body, format)
            && rkyv::access::<T::Archived, Failure>(body).is_ok();
        whole.then(|| Self { bytes: Box::new(map), checksum, value: PhantomData })
    }

    pub fn get(&self) -> &T::Archived {
        let body = (*self.bytes).as_ref().split_last_chunk::<8>().map_or(&[][..], |(body, _)| body);
        // SAFETY: `new` wrote these bytes, or `open` validated them.
        unsafe { rkyv::access_unchecked(body) }
    }

    pub fn checksum(&self) -> u64 {
        self.checksum
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        replace(path, (*self.bytes).as_ref())
    }
}
