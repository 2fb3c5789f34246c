//! Turns the program table into a sorted static array, so that a call parses only its own rows.

use std::collections::BTreeMap;
use std::error::Error;
use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

const TABLE_DIR: &str = "../policies/programs";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={TABLE_DIR}");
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
    let code = format!(
        "static NAMES: &str = {names:?};\nstatic ROWS: &str = {bodies:?};\n\
         static INDEX: &[[u32; 4]] = &[{index}];\n"
    );
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("programs.rs"), code)?)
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
