//! Why a glob is in a layer's index.

bitflags::bitflags! {
    /// What a path matters for.
    #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
    pub struct Purpose: u32 {
        const READ = 1;
        const WRITE = 1 << 1;
        /// The `after` gate keeps a baseline of it.
        const WATCH = 1 << 2;
        /// It is a marker, whose time matters as much as its bytes.
        const MARKER = 1 << 3;
        /// The policy is made from it.
        const POLICY = 1 << 4;
        /// A rule speaks after it has changed.
        const NOTICE = 1 << 5;
    }
}

impl Purpose {
    /// These purposes if `holds`, and otherwise none.
    pub fn when(self, holds: bool) -> Self {
        if holds { self } else { Self::empty() }
    }

    /// Whether any of these is among the bits that an image stores.
    pub(super) fn meets(self, stored: rkyv::Archived<u32>) -> bool {
        self.bits() & stored != 0
    }
}
