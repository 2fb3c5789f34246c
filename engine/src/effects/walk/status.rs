//! How a command ends.

/// An exit status, as far as it can be told beforehand.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum Status {
    #[default]
    Success,
    /// It succeeds unless something goes wrong, as `cp` does.
    Likely,
    Unknown,
    Failure,
}

impl From<bool> for Status {
    fn from(holds: bool) -> Self {
        if holds { Self::Success } else { Self::Failure }
    }
}

impl From<Option<bool>> for Status {
    fn from(holds: Option<bool>) -> Self {
        holds.map_or(Self::Unknown, Self::from)
    }
}

impl Status {
    pub fn opposite(self) -> Self {
        self.holds().map(|holds| !holds).into()
    }

    /// Whether it is success, if that is certain.
    pub fn holds(self) -> Option<bool> {
        matches!(self, Self::Success | Self::Failure).then_some(self == Self::Success)
    }
}
