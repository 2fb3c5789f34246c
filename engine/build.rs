//! Generates the program table's index, and the digest that ties a cached policy to this build.

use std::collections::BTreeMap;
use std::error::Error;
use std::fmt::Write;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::{env, fs};

const TABLE_DIR: &str = "../policies/programs";

fn main() -> Result<(), Box<dyn Error>> {
    let mut sources = DefaultHasher::new();
    env::var("CARGO_PKG_VERSION")?.hash(&mut sources);
    for dir in ["src", "../policies"] {
        println!("cargo::rerun-if-changed={dir}");
        for entry in walkdir::WalkDir::new(dir).sort_by_file_name() {
            let path = entry?.into_path();
            path.is_file().then(|| fs::read(path)).transpose()?.hash(&mut sources);
        }
    }
    let out = env::var("OUT_DIR")?;
    fs::write(Path::new(&out).join("sources.rs"), format!("{:#x}", sources.finish()))?;
    Ok(fs::write(Path::new(&out).join("programs.rs"), program_table()?)?)
}

/// The table as a sorted static array, so that a call parses only its own rows.
fn program_table() -> Result<String, Box<dyn Error>> {
    let mut rows = BTreeMap::new();
    for entry in fs::read_dir(TABLE_DIR)? {
        let path = entry?.path();
        if path.extension().is_some_and(|extension| extension == "toml") {
            read_rows(&path, &mut rows).map_err(|error| format!("{}: {error}", path.display()))?;
        }
    }
    // Names and rows each lie in one string, so that a search touches few pages.
    let (mut names, mut bodies, mut index) = (String::new(), String::new(), String::new());
    for (name, row) in &rows {
        let body = bodies.find(row.as_str()).unwrap_or_else(|| {
            bodies.push_str(row);
            bodies.len() - row.len()
        });
        write!(index, "[{}, {}, {body}, {}],", names.len(), name.len(), row.len())?;
        names.push_str(name);
    }
    Ok(format!(
        "static NAMES: &str = {names:?};\nstatic ROWS: &str = {bodies:?};\n\
         static INDEX: &[[u32; 4]] = &[{index}];\n"
    ))
}

/// Adds each name of each row, with the rest of the row as JSON.
fn read_rows(path: &Path, rows: &mut BTreeMap<String, String>) -> Result<(), Box<dyn Error>> {
    let mut file: BTreeMap<String, Vec<toml::Table>> = toml::from_str(&fs::read_to_string(path)?)?;
    for mut row in file.remove("program").ok_or("no [[program]] rows")? {
        let names = row.insert("names".into(), toml::Value::Array(Vec::new()));
        for name in names.ok_or("a row has no names")?.try_into::<Vec<String>>()? {
            if rows.insert(name.clone(), serde_json::to_string(&row)?).is_some() {
                return Err(format!("{name} has two rows").into());
            }
        }
    }
    Ok(())
}
