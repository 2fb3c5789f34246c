//! The manual's examples run, and what is generated from the types is current.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::support::{Project, in_checkout};

/// The fenced blocks of a page, each with its language.
fn blocks(page: &Path) -> Vec<(String, String)> {
    let text = fs::read_to_string(page).unwrap();
    let fenced = text.split("\n```").skip(1).step_by(2);
    fenced
        .map(|block| block.split_once('\n').unwrap())
        .map(|(language, body)| (language.into(), format!("{body}\n")))
        .collect()
}

fn pages() -> Vec<PathBuf> {
    fs::read_dir(in_checkout("docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .chain([in_checkout("README.md")])
        .collect()
}

#[test]
fn every_policy_in_the_manual_lints_clean() {
    let project = Project::new();
    for page in pages() {
        for (_, policy) in blocks(&page).iter().filter(|(language, _)| language == "toml") {
            let run =
                project.write("example.toml", policy).policy(&["lint", "--strict", "example.toml"]);
            assert_eq!(run.code, 0, "{}\n{}", page.display(), run.stdout);
        }
    }
}

#[test]
fn every_command_in_the_manual_is_understood() {
    for page in pages() {
        for (_, script) in blocks(&page).iter().filter(|(language, _)| language == "sh") {
            for line in script.lines().filter(|line| line.starts_with("policy ")) {
                let run = Project::new().sh(line);
                assert!(
                    !run.stderr.contains("Usage:") && !run.stderr.contains("--help"),
                    "{}: {line}\n{}",
                    page.display(),
                    run.stderr
                );
            }
        }
    }
}

#[test]
fn the_readme_shows_the_real_refusal() {
    let blocks = blocks(&in_checkout("README.md"));
    let project = Project::new();
    project.write(".policy/policy.toml", &blocks[0].1).write("TASKS.md", "todo\n");
    project.before_shell("sed -i s/todo/done/ TASKS.md").is("block").says(blocks[1].1.trim());
    project.before_shell("grep todo TASKS.md").is("pass");
}

#[test]
fn the_five_minute_start_plays_as_written() {
    let project = Project::new();
    for (language, body) in blocks(&in_checkout("docs/start.md")) {
        if language == "toml" {
            project.write(".policy/audit.toml", body);
            continue;
        }
        for step in format!("\n{body}").split("\n$ ").skip(1) {
            let (command, shown) = step.split_once('\n').unwrap_or((step, ""));
            let run = project.sh(command).exits(i32::from(shown.contains("Verdict: block")));
            shown.split(['\n', '…']).fold(run, |run, piece| run.says(piece.trim()));
        }
    }
}

fn type_of(schema: &Value) -> String {
    let each = |list: &Value, name: &dyn Fn(&Value) -> String| {
        list.as_array().unwrap().iter().map(name).collect::<Vec<_>>()
    };
    match (schema["type"].as_str(), &schema["enum"], &schema["anyOf"]) {
        (_, words @ Value::Array(_), _) => {
            each(words, &|word| format!("`{}`", word.as_str().unwrap())).join(", ")
        }
        (.., choices @ Value::Array(_)) => each(choices, &type_of).join(" or "),
        (Some("array"), ..) => format!("list: {}", type_of(&schema["items"])),
        (Some("string"), ..) => "text".into(),
        (Some("integer"), ..) => "number".into(),
        (Some("boolean"), ..) => "true or false".into(),
        _ => "table".into(),
    }
}

fn rows(page: &mut String, prefix: &str, schema: &Value) {
    for (key, field) in schema["properties"].as_object().into_iter().flatten() {
        let Some(meaning) = field["description"].as_str() else { continue };
        let required =
            schema["required"].as_array().is_some_and(|keys| keys.contains(&key.as_str().into()));
        let (mark, meaning) = (
            if required { " (required)" } else { "" },
            meaning.replace('\n', " ").replace('|', "\\|"),
        );
        writeln!(page, "| `{prefix}{key}`{mark} | {} | {meaning} |", type_of(field)).unwrap();
        rows(page, &format!("{prefix}{key}."), field.get("items").unwrap_or(field));
    }
}

fn key_reference(schema: &Value) -> String {
    let mut page = "# Keys\n\nEvery key of a policy file, generated from its [JSON Schema](../schemas/policy.schema.json).\n[Rules](rules.md) says what they add up to.\n".to_owned();
    let definitions = &schema["definitions"];
    let kinds = definitions["any-kind"]["properties"]["kind"]["enum"]
        .as_array()
        .unwrap()
        .iter()
        .map(|kind| kind.as_str().unwrap());
    let general = [("A file", schema), ("Every rule", &definitions["any-kind"])];
    for (title, part) in general
        .into_iter()
        .chain(kinds.map(|kind| (kind, &definitions[kind])))
        .chain([("A test", &definitions["test"])])
    {
        let about = part["description"].as_str().unwrap();
        write!(page, "\n## {title}\n\n{about}\n\n| Key | Value | Meaning |\n|---|---|---|\n")
            .unwrap();
        let mut own = part.clone();
        let is_common = |key: &String| {
            part["properties"]["kind"]["const"].is_string()
                && definitions["any-kind"]["properties"].get(key).is_some()
        };
        own["properties"].as_object_mut().unwrap().retain(|key, _| !is_common(key));
        rows(&mut page, "", &own);
    }
    page
}

#[test]
fn the_schema_and_the_key_reference_are_current() {
    let schema = Project::without_git().policy(&["schema"]).ok();
    for (path, current) in [
        ("docs/keys.md", key_reference(&schema.json())),
        ("schemas/policy.schema.json", schema.stdout),
    ] {
        if std::env::var_os("UPDATE_GENERATED").is_some() {
            fs::write(in_checkout(path), &current).unwrap();
        }
        assert!(
            fs::read_to_string(in_checkout(path)).unwrap() == current,
            "{path} is out of date: run UPDATE_GENERATED=1 cargo test"
        );
    }
}
