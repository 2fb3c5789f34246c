//! What programs do. Regular ones are rows of a table; irregular ones are code as well.

mod archive;
mod attributes;
mod awk;
mod call;
mod code;
mod compress;
mod copy;
mod download;
mod editors;
mod files;
mod filters;
mod find;
mod git;
mod launch;
mod make;
mod names;
mod package;
mod patch;
pub mod regexes;
mod regular;
mod report;
mod row;
mod scripts;
mod search;
mod sed;
mod sqlite;
mod tree_filter;
mod wrappers;
mod xargs;

pub use archive::Packed;
pub use attributes::new_mode;
use call::Call;
pub use git::GitState;
pub use row::{Effects, Mode, Program, Role};
pub use scripts::is_shell;

use super::walk::{Status, Walk};

type Handler = fn(&mut Walk, &Call) -> Status;

/// The code for a program that its row does not describe in full.
fn handler(name: &str) -> Handler {
    match name {
        "rm" | "unlink" | "rmdir" => files::remove,
        "mkdir" => files::make_dir,
        "touch" => files::touch,
        "chmod" | "chown" | "chgrp" | "chattr" | "setfacl" => attributes::set,
        "dos2unix" => attributes::to_unix_lines,
        "truncate" => files::truncate,
        "shred" => files::shred,
        "mktemp" => files::make_temporary,
        "tee" | "sponge" => files::tee,
        "dd" => files::dd,
        "split" | "csplit" => files::split,
        "cp" | "install" | "mv" | "ln" | "link" => copy::transfer,
        "rsync" => copy::rsync,
        "cat" | "head" | "tail" | "tac" | "sort" | "uniq" | "cut" | "tr" | "wc" | "base64" => {
            filters::run
        }
        "basename" | "dirname" | "realpath" | "readlink" => names::path_part,
        "date" | "whoami" | "hostname" | "uuidgen" => names::name_part,
        "seq" => names::seq,
        "stat" => attributes::stat,
        "kill" => wrappers::kill,
        "sqlite3" => sqlite::run,
        "jq" => filters::jq,
        "ls" => names::list,
        "env" => wrappers::env,
        "nohup" | "setsid" => wrappers::detach,
        "time" => wrappers::time,
        "flock" => wrappers::flock,
        "watch" => wrappers::watch,
        "xargs" => xargs::run,
        "parallel" => xargs::parallel,
        "curl" | "wget" => download::run,
        "apply_patch" | "applypatch" => patch::apply_patch,
        "sed" => sed::run,
        "rename" | "prename" | "file-rename" | "perl-rename" => sed::rename,
        "awk" => awk::run,
        "ed" | "red" | "ex" | "vi" | "vim" | "nvim" | "view" => editors::run,
        "grep" | "egrep" | "fgrep" | "zgrep" | "rg" | "ag" | "ack" => search::run,
        "find" => find::run,
        "fd" | "fdfind" => find::fd::run,
        "which" => names::which,
        "patch" => patch::patch,
        "diff" | "cmp" => patch::diff,
        "tar" => archive::tar,
        "zip" => archive::zip,
        "unzip" => archive::unzip,
        "gzip" | "gunzip" | "pigz" | "bzip2" | "bunzip2" | "xz" | "unxz" | "lzma" | "zstd"
        | "unzstd" | "lz4" | "brotli" => compress::run,
        "make" => make::run,
        "npm" | "pnpm" | "yarn" | "bun" => package::run,
        _ if code::language_of(name).is_some() => code::run,
        _ if scripts::is_shell(name) => scripts::shell,
        _ if name == "git" || name.starts_with("git ") => git::run,
        _ => regular::run,
    }
}

/// The name under which a program is known, whatever its version or the system's prefix.
pub fn common_name(name: &str) -> &str {
    let name = name.strip_suffix(".exe").unwrap_or(name);
    let unnumbered = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    match name {
        _ if matches!(unnumbered, "python" | "pip" | "ruby" | "perl" | "php") => unnumbered,
        "nodejs" => "node",
        "gawk" | "mawk" | "nawk" => "awk",
        "bsdtar" => "tar",
        "gsed" | "gtar" | "gmake" | "gfind" | "ggrep" | "gxargs" | "gcp" | "gmv" | "grm"
        | "gln" | "gtimeout" | "gtruncate" | "gdd" | "gsort" | "gtouch" | "gpatch" | "gdate" => {
            name.get(1..).unwrap_or(name)
        }
        _ => name,
    }
}

/// Whether a program's first operand is a script that it runs.
pub fn is_interpreter(name: &str) -> bool {
    scripts::is_shell(name)
        || matches!(
            name,
            "python" | "node" | "ruby" | "perl" | "php" | "tsx" | "ts-node" | "source" | "."
        )
}
