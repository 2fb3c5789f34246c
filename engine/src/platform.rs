//! Everything that differs between operating systems: paths, file metadata and fixed places.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};
use std::{fs, io};

pub use os::*;

/// Whether this system's file systems usually ignore case, for when none can be asked.
pub const USUALLY_FOLDS_CASE: bool = cfg!(any(windows, target_os = "macos"));

/// Whether a host that takes one hook command hands it to a POSIX shell, and not to PowerShell.
pub const HOOKS_RUN_IN_SH: bool = cfg!(unix);

/// Whether git skips a hook that is not executable.
pub const HAS_EXECUTE_BITS: bool = cfg!(unix);

/// `path` as bytes with `/` between its parts, which is how globs and git see it.
pub fn slashed(path: &Path) -> Cow<'_, [u8]> {
    with_slashes(path.as_os_str().as_encoded_bytes(), cfg!(windows))
}

/// [`slashed`] as text, with U+FFFD for bytes that are not UTF-8.
pub fn slashed_text(path: &Path) -> String {
    String::from_utf8_lossy(&slashed(path)).into_owned()
}

/// [`slashed_text`] from `base`, or of the whole path when it lies elsewhere.
pub fn relative_text(path: &Path, base: &Path) -> String {
    slashed_text(path.strip_prefix(base).unwrap_or(path))
}

/// The path for absolute text with a leading `/`, which on Windows stands before the drive.
pub fn rooted(text: &str) -> PathBuf {
    text.strip_prefix('/').filter(|_| cfg!(windows)).unwrap_or(text).into()
}

/// `time` in nanoseconds since 1970.
pub fn nanos(time: SystemTime) -> i64 {
    time.duration_since(UNIX_EPOCH).map_or(0, |d| i64::try_from(d.as_nanos()).unwrap_or(i64::MAX))
}

fn with_slashes(path: &[u8], windows: bool) -> Cow<'_, [u8]> {
    if !windows {
        return Cow::Borrowed(path);
    }
    let path = path.strip_prefix(br"\\?\").unwrap_or(path);
    path.iter().map(|&byte| if byte == b'\\' { b'/' } else { byte }).collect()
}

#[cfg(unix)]
mod os {
    use std::ffi::OsStr;
    use std::os::unix::ffi::OsStrExt;
    use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};

    use super::{Path, PathBuf, fs, io};

    /// The variable that names the user's home.
    pub const HOME_VARIABLE: &str = "HOME";
    /// The machine's policy layer.
    pub const MACHINE_DIR: &str = "/etc/policy";
    /// Where a shell puts the streams that it hands to a program.
    pub const SHELL_STREAMS: &[&str] = &["/dev/fd", "/dev/stdin", "/dev/null", "/proc/self/fd"];
    /// The POSIX shell.
    pub const SHELL: &str = "/bin/sh";

    /// A path from the bytes that git or our state holds.
    pub fn path_from(bytes: &[u8]) -> PathBuf {
        OsStr::from_bytes(bytes).into()
    }

    /// Permission bits, inode number, and the time of the last change of any kind in nanoseconds.
    pub fn identity(metadata: &fs::Metadata) -> (u32, u64, i64) {
        let changed = metadata.ctime().saturating_mul(1_000_000_000);
        (metadata.mode() & 0o7777, metadata.ino(), changed.saturating_add(metadata.ctime_nsec()))
    }

    /// Sets a file's permission bits.
    pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
        fs::set_permissions(path, fs::Permissions::from_mode(mode))
    }

    /// Makes a symbolic link at `link`.
    pub fn symlink(target: &Path, link: &Path) -> io::Result<()> {
        std::os::unix::fs::symlink(target, link)
    }

    /// Creates a directory and its parents for the owner alone.
    pub fn create_private_dir(path: &Path) -> io::Result<()> {
        fs::DirBuilder::new().recursive(true).mode(0o700).create(path)
    }

    /// Options that never wait on a FIFO, and create files for the owner alone.
    pub fn open_options() -> fs::OpenOptions {
        let mut options = fs::OpenOptions::new();
        options.mode(0o600).custom_flags(libc::O_NONBLOCK);
        options
    }
}

#[cfg(windows)]
mod os {
    use super::{Path, PathBuf, fs, io};

    /// The variable that names the user's home.
    pub const HOME_VARIABLE: &str = "USERPROFILE";
    /// The machine's policy layer.
    pub const MACHINE_DIR: &str = r"C:\ProgramData\policy";
    /// Where a shell puts the streams that it hands to a program.
    pub const SHELL_STREAMS: &[&str] = &[];
    /// The POSIX shell, which Git for Windows brings.
    pub const SHELL: &str = "sh";

    /// A path from the bytes that git or our state holds.
    pub fn path_from(bytes: &[u8]) -> PathBuf {
        String::from_utf8_lossy(bytes).into_owned().into()
    }

    /// Permission bits, inode number, and the time of the last change of any kind in nanoseconds.
    pub fn identity(metadata: &fs::Metadata) -> (u32, u64, i64) {
        let mode = if metadata.permissions().readonly() { 0o444 } else { 0o644 };
        (mode, 0, metadata.modified().map_or(0, super::nanos))
    }

    /// Sets a file's permission bits.
    pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
        let mut permissions = fs::metadata(path)?.permissions();
        permissions.set_readonly(mode & 0o200 == 0);
        fs::set_permissions(path, permissions)
    }

    /// Makes a symbolic link at `link`.
    pub fn symlink(target: &Path, link: &Path) -> io::Result<()> {
        std::os::windows::fs::symlink_file(target, link)
    }

    /// Creates a directory and its parents, with the access rules of the one above.
    pub fn create_private_dir(path: &Path) -> io::Result<()> {
        fs::create_dir_all(path)
    }

    /// Options for opening any file.
    pub fn open_options() -> fs::OpenOptions {
        fs::OpenOptions::new()
    }
}

#[cfg(test)]
mod tests {
    use super::with_slashes;

    #[test]
    fn backslashes_separate_only_on_windows() {
        assert_eq!(&*with_slashes(br"\\?\C:\repo\a.md", true), b"C:/repo/a.md");
        assert_eq!(&*with_slashes(br"docs\a.md", false), br"docs\a.md");
    }
}
