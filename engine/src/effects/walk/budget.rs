//! Counting the work that a call causes, against the limits.

use super::{Status, Walk};
use crate::Error;
use crate::effects::limits;

/// The work done so far, against [`limits`].
#[derive(Default)]
pub struct Spent {
    pub commands: usize,
    pub entries: usize,
    pub git_questions: usize,
    /// The lines that `read` has taken.
    pub lines: usize,
    compared: usize,
    expanded: usize,
    computed: usize,
    depth: usize,
}

impl Walk<'_> {
    pub fn fail(&mut self, error: Error) {
        self.failure.get_or_insert(error);
    }

    pub fn exceed(&mut self, what: &str) {
        self.fail(Error::Limit(format!("the command {what}; split it into simpler ones")));
    }

    /// Runs `work`. If that passes a limit, it is opaque instead of an error.
    pub fn forgiving_limits(&mut self, work: impl FnOnce(&mut Self) -> Status) -> Status {
        let had_failed = self.has_failed();
        let status = work(self);
        if had_failed || self.failure.take().is_none() {
            return status;
        }
        self.spent.commands = self.spent.commands.min(limits::COMMANDS / 2);
        self.opaque("it is too long or too deep to follow");
        Status::Unknown
    }

    pub fn has_failed(&self) -> bool {
        self.failure.is_some()
    }

    /// Counts bytes that an expansion makes, and says whether to go on.
    pub fn expand(&mut self, bytes: usize) -> bool {
        self.spent.expanded = self.spent.expanded.saturating_add(bytes);
        if self.spent.expanded > limits::EXPANDED_BYTES {
            self.exceed(&format!("expands to more than {} MiB", limits::EXPANDED_BYTES >> 20));
        }
        !self.has_failed()
    }

    /// Counts computed bytes. `None` once there have been too many.
    pub fn compute(&mut self, bytes: usize) -> Option<()> {
        self.spent.computed = self.spent.computed.saturating_add(bytes);
        (self.spent.computed <= limits::COMPUTED_BYTES).then_some(())
    }

    /// Counts a command, and says whether to go on.
    pub fn count_command(&mut self) -> bool {
        self.spent.commands += 1;
        if self.spent.commands > limits::COMMANDS {
            self.exceed(&format!("runs more than {} commands", limits::COMMANDS));
        }
        !self.has_failed()
    }

    /// Counts looking up a path among the changes, which compares each of its ancestors.
    pub(super) fn count_lookup(&mut self, depth: usize) -> bool {
        self.spent.compared += depth * depth;
        if self.spent.compared > limits::COMPARED_NAMES {
            self.exceed("works on too many paths, or on too deep ones");
        }
        !self.has_failed()
    }

    /// Whether so much has been walked that loops should be cut short.
    pub fn is_weary(&self) -> bool {
        self.spent.commands > limits::COMMANDS_IN_FULL
    }

    /// Goes one level deeper, unless that is too deep.
    pub fn descend_level(&mut self) -> bool {
        let has_room = self.spent.depth < limits::DEPTH;
        self.spent.depth += usize::from(has_room);
        has_room
    }

    pub fn ascend_level(&mut self) {
        self.spent.depth -= 1;
    }

    /// Runs `work` one level deeper, unless that is too deep.
    pub fn nested<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> Option<T> {
        let result = self.descend_level().then(|| work(self))?;
        self.ascend_level();
        Some(result)
    }

    /// [`Walk::nested`] for commands, where too deep is past a limit.
    pub fn deeper(&mut self, work: impl FnOnce(&mut Self) -> Status) -> Status {
        if !self.count_command() {
            return Status::Unknown;
        }
        self.nested(work).unwrap_or_else(|| {
            self.exceed(&format!("nests or recurses more than {} deep", limits::DEPTH));
            Status::Unknown
        })
    }
}
