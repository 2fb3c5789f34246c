//! The packs that are embedded in the binary.

/// A built-in policy file.
#[derive(Debug, Clone, Copy)]
pub struct Pack {
    /// Its name in `extends`, as in "recommended@1".
    pub name: &'static str,
    /// The directory whose presence says that a project wants this pack.
    pub detect: Option<&'static str>,
    /// Its TOML.
    pub text: &'static str,
}

pub(super) const PACKS: &[Pack] = &include!("../../../policies/packs.rs");

/// Every built-in pack. The first applies where there is no policy at all.
pub fn packs() -> &'static [Pack] {
    PACKS
}
