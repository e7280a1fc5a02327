//! The replies of a folder in BFCL's layout.

use std::collections::HashMap;
use std::path::Path;
use std::rc::Rc;

use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;

use super::schemas;
use super::tasks::{Task, Tasks, category_files};
use crate::case::{Case, Expect, Options, Set, Shape, Sort};
use crate::files;
use crate::target::Target;

#[derive(Deserialize)]
struct Reply {
    id: String,
    /// A list where the provider itself split the calls.
    result: Value,
    finished: Option<bool>,
    kind: Option<String>,
    expect: Option<Only>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Only {
    Error,
}

/// The replies under `result/MODEL` and `sap/MODEL`.
pub fn replies(root: &Path, source: &Rc<str>, tasks: &Tasks) -> Result<Vec<Case>> {
    let (mut cases, mut flat_targets) = (Vec::new(), HashMap::new());
    let (mut not_text, mut no_task) = (0, 0);
    for (folder, sort) in [(root.join("result"), Sort::Recorded), (root.join("sap"), Sort::Sap)] {
        if !folder.is_dir() {
            continue;
        }
        for (path, _) in category_files(&folder, 3)? {
            let model = path.strip_prefix(&folder)?.iter().next().unwrap_or_default().to_string_lossy();
            let sort = if model == "written" { Sort::Written } else { sort };
            for reply in files::read_lines::<Reply>(&path)? {
                let Value::String(text) = reply.result else {
                    not_text += 1;
                    continue;
                };
                let Some(task) = tasks.get(&reply.id) else {
                    no_task += 1;
                    continue;
                };
                let mut case = Case {
                    id: reply.id,
                    set: Set { source: Rc::clone(source), sort, shape: task.shape },
                    model: (sort != Sort::Written).then(|| model.to_string()),
                    kind: reply.kind,
                    text,
                    options: Options::finished(reply.finished),
                    target: Rc::clone(&task.target),
                    expect: reply.expect.map_or_else(|| task.expect.clone(), |Only::Error| Expect::ErrorOr(Vec::new())),
                };
                if sort == Sort::Sap {
                    flatten(&mut case, task, &mut flat_targets);
                }
                cases.push(case);
            }
        }
    }
    for (count, why) in [(not_text, "are not text"), (no_task, "belong to no task")] {
        if count > 0 {
            eprintln!("note: {source}: left out {count} replies that {why}");
        }
    }
    Ok(cases)
}

/// Makes a case of calls one of values, as BAML's benchmark does. None of its replies was cut off.
fn flatten(case: &mut Case, task: &Task, targets: &mut HashMap<String, Rc<Target>>) {
    if let (Expect::Calls(truth), Some(tools)) = (&task.expect, &task.target.tools) {
        let target = || Rc::new(Target::of_schema(Some(schemas::flat_calls(tools, task.is_parallel))));
        case.target = Rc::clone(targets.entry(case.id.clone()).or_insert_with(target));
        case.expect = Expect::FlatCalls(Rc::clone(truth));
        case.set.shape = Shape::Values;
        case.options.finished.get_or_insert(true);
    }
}
