//! Planted bugs that the simulator must report, beside correct programs that it must run.

#[macro_use]
mod harness;

mod bounds;
mod capture;
mod hangs;
mod launches;
mod library;
mod streams;
mod waves;
