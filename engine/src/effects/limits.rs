//! How much work one call may cause. Each figure is far above honest use.

/// The longest command or script that is parsed.
pub const COMMAND_BYTES: usize = 16 << 20;
/// How deeply commands, substitutions, functions and scripts may nest.
pub const DEPTH: usize = 120;
/// The commands that are walked, each pass of a loop counted.
pub const COMMANDS: usize = 100_000;
/// After this many commands, loops are cut short instead of being walked to their end.
pub const COMMANDS_IN_FULL: usize = 10_000;
/// The bytes that expansions may produce in all.
pub const EXPANDED_BYTES: usize = 64 << 20;
/// What an argument counts as beyond its text, since several copies of it are kept.
pub const WORD_BYTES: usize = 80;
/// The words that one brace expansion may give.
pub const BRACE_WORDS: usize = 100_000;
/// The longest text that is computed; anything longer is unknown.
pub const TEXT_BYTES: usize = 32 << 20;
/// The bytes of file content and output that are computed in all; the rest is unknown.
pub const COMPUTED_BYTES: usize = 192 << 20;
/// The directory entries that are looked at; the rest of a tree is opaque.
pub const ENTRIES: usize = 1_000_000;
/// After this many entries, directories that hold nothing guarded are skipped.
pub const ENTRIES_IN_FULL: usize = 2_000;
/// The longest path that the system accepts.
pub const PATH_BYTES: usize = 4096;
/// The times that git is asked; later git commands are opaque.
pub const GIT_QUESTIONS: usize = 100;
/// The names that are compared while looking up paths in what the call has changed.
pub const COMPARED_NAMES: usize = 200_000_000;
/// Following a link counts as a lookup this deep, so that a glob cannot circle through links for long.
pub const LINK_AS_DEPTH: usize = 45;
