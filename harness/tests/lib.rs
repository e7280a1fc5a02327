//! The harness as a user runs it.

mod contest;
mod data;
mod manual;
mod report;
mod run;
