//! The tasks of a folder in BFCL's layout, with their right answers.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, Result, ensure};
use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::Value;
use walkdir::WalkDir;

use super::schemas;
use crate::case::{Expect, Shape};
use crate::files;
use crate::score::Truth;
use crate::target::Target;

pub struct Task {
    pub shape: Shape,
    /// It asks for several calls.
    pub is_parallel: bool,
    pub target: Rc<Target>,
    pub expect: Expect,
}

/// Tasks by id.
pub type Tasks = IndexMap<String, Task>;

#[derive(Deserialize)]
struct Question {
    id: String,
    #[serde(default)]
    function: Value,
    schema: Option<Value>,
}

#[derive(Deserialize)]
struct PossibleAnswer {
    id: String,
    ground_truth: Value,
}

/// What the category of a file of tasks or results asks for, if it is one of single turns with JSON values.
pub fn shape_of(path: &Path) -> Option<Shape> {
    let name = files::name(path);
    let stem = name.strip_suffix(".json")?.trim_end_matches("_result");
    let versioned = || Some(stem.strip_prefix("BFCL_v")?.split_once('_')?.1);
    let old = stem.strip_prefix("gorilla_openfunctions_v1_test_");
    let category = old.or_else(|| stem.strip_prefix("sapwood_")).or_else(versioned)?;
    match category.trim_start_matches("live_").trim_end_matches("_function").trim_end_matches("_python") {
        "simple" | "multiple" | "parallel" | "parallel_multiple" => Some(Shape::Calls),
        "irrelevance" => Some(Shape::Irrelevance),
        "relevance" if old.is_some() => Some(Shape::Irrelevance),
        "extraction" => Some(Shape::Values),
        _ => None,
    }
}

/// The files of known categories under a folder, in the order of their names.
pub fn category_files(folder: &Path, depth: usize) -> Result<Vec<(PathBuf, Shape)>> {
    let mut found = Vec::new();
    for entry in WalkDir::new(folder).max_depth(depth).follow_links(true).sort_by_file_name() {
        let path = entry?.into_path();
        found.extend(shape_of(&path).map(|shape| (path, shape)));
    }
    Ok(found)
}

pub fn read(root: &Path) -> Result<Tasks> {
    let data = ["data", "bfcl_eval/data"].map(|name| root.join(name)).into_iter().find(|path| path.is_dir());
    let data = data.with_context(|| format!("expected `data` or `bfcl_eval/data` in {}", root.display()))?;
    let mut tasks = Tasks::new();
    for (path, shape) in category_files(&data, 1)? {
        let name = files::name(&path);
        let mut truths = HashMap::new();
        if shape != Shape::Irrelevance {
            let answers = files::read_lines::<PossibleAnswer>(&data.join("possible_answer").join(&name))?;
            truths.extend(answers.into_iter().map(|answer| (answer.id, answer.ground_truth)));
        }
        for Question { id, function, schema } in files::read_lines(&path)? {
            let tools = schemas::tools(function);
            let expect = match (shape, truths.remove(&id)) {
                (Shape::Irrelevance, _) => Expect::NoCall,
                (Shape::Values, Some(value)) => Expect::OneOf(vec![value]),
                (Shape::Calls, Some(truth)) => Expect::Calls(Rc::new(Truth::new(&truth, &tools))),
                (_, None) => {
                    eprintln!("note: {name}: left out `{id}`, which has no possible answer");
                    continue;
                }
            };
            let target = if shape == Shape::Values { Target::of_schema(schema) } else { Target::of_tools(tools) };
            tasks.insert(id, Task { shape, is_parallel: name.contains("parallel"), target: Rc::new(target), expect });
        }
    }
    ensure!(!tasks.is_empty(), "expected tasks such as BFCL_v4_parallel.json in {}, found none", data.display());
    Ok(tasks)
}
