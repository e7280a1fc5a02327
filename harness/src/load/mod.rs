//! Makes cases of the data that the user names.

mod damaged;
mod folder;
mod log;
mod schemas;
mod tasks;

use std::collections::HashSet;
use std::rc::Rc;

use anyhow::{Context, Result, ensure};

use crate::args::{Args, own};
use crate::case::Case;
use crate::files;

/// All cases, set by set.
pub fn cases(args: &Args) -> Result<Vec<Case>> {
    let paths = if args.data.is_empty() { &[own("../corpus")][..] } else { &args.data };
    let (mut cases, mut names) = (Vec::new(), HashSet::new());
    for given in paths {
        let path = given.canonicalize().with_context(|| format!("cannot read {}", given.display()))?;
        // Two sources of one name would be counted as one.
        let name = Some(files::name(given)).filter(|name| !name.is_empty()).unwrap_or_else(|| files::name(&path));
        let source: Rc<str> = if names.insert(name.clone()) { name } else { given.display().to_string() }.into();
        let mut own = if path.is_dir() {
            let tasks = tasks::read(&path)?;
            let mut replies = folder::replies(&path, &source, &tasks)?;
            replies.extend(damaged::generate(&source, &tasks, args.seed));
            replies
        } else {
            log::read(&path, &source)?
        };
        own.retain(|case| args.sort.is_empty() || args.sort.contains(&case.set.sort));
        own.sort_by_key(|case| (case.set.shape, case.set.sort));
        cases.extend(own);
    }
    ensure!(!cases.is_empty(), "expected replies to compare on, found none");
    Ok(cases)
}
