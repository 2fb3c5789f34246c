//! Links release builds on Linux statically and without PIE, which takes a third off the start of
//! a process, and with the functions of a hook call side by side. A cargo config could do the same, but `cargo install` does not read one.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    cargo("rerun-if-changed=build.rs");
    let variable = |name| env::var(name).unwrap_or_default();
    let is_native =
        variable("HOST") == variable("TARGET") && variable("TARGET").ends_with("linux-gnu");
    if !is_native
        || variable("PROFILE") != "release"
        || variable("CARGO_CFG_TARGET_FEATURE").contains("crt-static")
    {
        return Ok(());
    }
    // The default linkers read this script, and mold and gold do not.
    if !variable("CARGO_ENCODED_RUSTFLAGS").contains("link") && variable("RUSTC_LINKER").is_empty()
    {
        cargo("rerun-if-changed=hot.ld");
        cargo(&format!("rustc-link-arg-bins=-T{}/hot.ld", variable("CARGO_MANIFEST_DIR")));
    }
    // Where the static C library is not installed, the binary is simply dynamic.
    let found = ["libc.a", "libm.a", "libgcc.a", "libgcc_eh.a"].map(archive);
    let Some(archives) = found.into_iter().collect::<Option<Vec<_>>>() else { return Ok(()) };
    // rustc asks for the shared libraries by name, so those names must lead to the archives first.
    let dir = Path::new(&variable("OUT_DIR")).join("static");
    fs::create_dir_all(&dir)?;
    let group: Vec<_> = archives.iter().map(|path| format!("\"{}\"", path.display())).collect();
    for name in ["c", "m", "gcc_s"] {
        fs::write(dir.join(format!("lib{name}.a")), format!("GROUP({})\n", group.join(" ")))?;
    }
    for argument in [&format!("-L{}", dir.display()), "-static", "-no-pie"] {
        cargo(&format!("rustc-link-arg-bins={argument}"));
    }
    Ok(())
}

fn archive(name: &str) -> Option<PathBuf> {
    let output = Command::new("cc").arg(format!("-print-file-name={name}")).output().ok()?;
    Some(PathBuf::from(String::from_utf8(output.stdout).ok()?.trim()))
        .filter(|path| path.is_absolute())
}

fn cargo(instruction: &str) {
    println!("cargo::{instruction}");
}
