//! The command line.

use std::path::{Path, PathBuf};

use clap::Parser;

use crate::case::Sort;
use crate::contest::Native;

/// A path inside the harness's own folder.
pub fn own(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Compares parsers of language-model output: who recovers more, who is silently wrong, and how fast.
#[derive(Debug, Parser)]
#[command(name = "sapwood-harness", version)]
pub struct Args {
    /// Folders in BFCL's layout, or files of cases [default: the repository's corpus]
    #[arg(value_name = "DATA")]
    pub data: Vec<PathBuf>,
    /// Reads only these sorts of reply
    #[arg(long, value_delimiter = ',')]
    pub sort: Vec<Sort>,
    /// The seed of the damaged replies
    #[arg(long, default_value_t = 1)]
    pub seed: u64,

    /// Adds json_repair and BAML, which it installs from PyPI into a virtual environment under `target`
    #[arg(long, help_heading = "Contestants")]
    #[expect(clippy::doc_markdown, reason = "help text")]
    pub python: bool,
    /// Adds a command that speaks the protocol of `sapwood batch`
    #[arg(long, value_name = "NAME=COMMAND", help_heading = "Contestants")]
    pub with: Vec<String>,
    /// Runs only the contestants of these names
    #[arg(long, value_name = "NAME", value_delimiter = ',', help_heading = "Contestants")]
    pub only: Vec<String>,
    /// Asks contestants with no notion of tool calls for a JSON list of {"name", "arguments"}
    #[arg(long, help_heading = "Contestants")]
    pub calls_as_json: bool,
    /// Milliseconds after which a reply counts as a hang [default: 500 for the Rust peers, 10000 for the rest]
    #[arg(long, value_name = "MS", value_parser = clap::value_parser!(u64).range(1..), help_heading = "Contestants")]
    pub timeout: Option<u64>,

    /// Also prints the figures by model or by kind of corruption
    #[arg(long, value_delimiter = ',', help_heading = "Report")]
    pub by: Vec<crate::report::Split>,
    /// Writes the figures, and every reply with each answer to it
    #[arg(long, value_name = "FILE", help_heading = "Report")]
    pub json: Option<PathBuf>,
    /// Writes a self-contained page, where a click on a number opens its replies
    #[arg(long, value_name = "FILE", help_heading = "Report")]
    pub html: Option<PathBuf>,
    /// Writes a chart of the sets of values, as SVG
    #[arg(long, value_name = "FILE", help_heading = "Report")]
    pub chart: Option<PathBuf>,
    /// Rewrites the tables between `<!-- harness: … -->` and `<!-- end -->` in a Markdown file
    #[arg(long, value_name = "FILE", help_heading = "Report")]
    pub update: Vec<PathBuf>,
    /// Exits with 1 if sapwood does worse than in this file [default: harness/baseline.jsonl]
    #[arg(long, value_name = "FILE", require_equals = true, help_heading = "Report")]
    #[expect(clippy::option_option, reason = "clap's spelling of a flag with an optional value")]
    pub baseline: Option<Option<PathBuf>>,
    /// Writes sapwood's counts as a baseline [default: harness/baseline.jsonl]
    #[arg(long, value_name = "FILE", require_equals = true, help_heading = "Report")]
    #[expect(clippy::option_option, reason = "clap's spelling of a flag with an optional value")]
    pub save_baseline: Option<Option<PathBuf>>,

    /// Answers requests on standard input, as a child of the harness
    #[arg(long, hide = true)]
    pub worker: Option<Native>,
}
