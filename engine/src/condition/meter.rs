//! One budget for all that an expression does. The library's own covers only its top-level entry,
//! and only loop steps.

use std::cell::Cell;

use cel::common::value::Val;

use super::value::{self, Computed};

/// In bytes built: 64 MiB of values, a million loop steps, or a gibibyte of text scanned.
const BUDGET: usize = 64 << 20;

thread_local!(static SPENT: Cell<usize> = const { Cell::new(0) });

/// Why a value is paid for.
#[derive(Debug, Clone, Copy)]
pub enum Meter {
    Built,
    Looped,
    Scanned,
}

impl Meter {
    pub const ALL: [Self; 3] = [Self::Built, Self::Looped, Self::Scanned];

    /// The function that stands for it in an expression, which no author can name.
    pub fn name(self) -> &'static str {
        match self {
            Self::Built => "@built",
            Self::Looped => "@looped",
            Self::Scanned => "@scanned",
        }
    }

    pub fn charge(self, value: &dyn Val) -> Computed<()> {
        // Weighing takes time too, and a loop goes on after one of its steps has failed.
        spend(0)?;
        let items = || {
            value
                .as_sizer()
                .and_then(|sized| usize::try_from(*sized.size().inner()).ok())
                .unwrap_or(0)
        };
        spend(match (self, value::as_text(value)) {
            (Self::Built, _) => value::weight(value),
            (_, Some(text)) => text.len() / 16,
            (Self::Looped, None) => items().saturating_mul(64),
            (Self::Scanned, None) => items(),
        })
    }
}

pub fn reset() {
    SPENT.set(0);
}

pub fn spend(bytes: usize) -> Computed<()> {
    SPENT.set(SPENT.get().saturating_add(bytes));
    if SPENT.get() > BUDGET {
        return Err(
            "the expression is past its limit of a million loop steps or 64 MiB built".into()
        );
    }
    Ok(())
}
