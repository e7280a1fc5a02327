//! The contestants that are Python packages, and their virtual environment.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs, io};

use anyhow::{Context, Result, ensure};

use crate::args::own;
use crate::files;

/// Each peer's name, its package, and how it is called.
const PEERS: [(&str, &str, &str); 3] = [
    ("json_repair", "json-repair[schema]", "`loads` with the schema"),
    ("json_repair/salvage", "json-repair[schema]", "the same in its `salvage` mode"),
    ("baml", "baml-py", "`parse_llm_response`, with the schema as BAML types"),
];

pub struct Peer {
    pub name: String,
    pub about: String,
    pub words: Vec<OsString>,
}

pub fn peers() -> Result<Vec<Peer>> {
    let requirements = files::read(&own("python/requirements.txt"))?;
    let python = interpreter(&requirements).context("cannot set up the Python peers")?;
    let peer = |(name, package, how): (&str, &str, &str)| {
        let version = requirements.lines().find_map(|line| line.strip_prefix(package)?.strip_prefix("=="));
        Peer {
            name: name.to_owned(),
            about: format!("{}, {how}", version.unwrap_or("unpinned")),
            words: vec![python.clone().into(), own("python/peers.py").into(), name.into()],
        }
    };
    Ok(PEERS.map(peer).into())
}

/// The environment is kept in Cargo's target folder, and filled again when the requirements change.
fn interpreter(requirements: &str) -> Result<PathBuf> {
    let home = env::current_exe()?.ancestors().nth(2).context("the harness is in no target folder")?.join("peers");
    let python = home.join(if cfg!(windows) { "Scripts/python.exe" } else { "bin/python" });
    let stamp = home.join("installed.txt");
    if fs::read_to_string(&stamp).ok().as_deref() != Some(requirements) {
        eprintln!("note: installing the Python peers in {}", home.display());
        run(Command::new(if cfg!(windows) { "python" } else { "python3" }).args(["-m", "venv"]).arg(&home))?;
        run(Command::new(&python).args(["-m", "pip", "install", "--quiet", "-r"]).arg(own("python/requirements.txt")))?;
        files::write(&stamp, requirements)?;
    }
    Ok(python)
}

fn run(command: &mut Command) -> Result<()> {
    let status = command.stdout(io::stderr()).status().with_context(|| format!("cannot run {command:?}"))?;
    ensure!(status.success(), "{command:?} ended with {status}");
    Ok(())
}
