//! The process that loads the libraries and measures. It reports in lines of JSON.

use std::io::{self, Write};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::bench::Bench;
use crate::cli::Cli;
use crate::matrix::{self, Shape, Source};
use crate::ops::Verdict;
use crate::report::Setup;

#[derive(Serialize, Deserialize)]
pub enum Message {
    Ready(Setup),
    Started(Step),
    Finished(Verdict),
}

/// One case on one matrix.
#[derive(Serialize, Deserialize)]
pub struct Step {
    /// Its place in the whole run.
    pub number: usize,
    /// Its place in [`Cli::cases`].
    pub case: usize,
    pub shape: Shape,
}

/// Measures every step from `first` on. Stops without finishing a step that breaks the device.
pub fn run(cli: &Cli, first: usize) -> Result<()> {
    rayon::ThreadPoolBuilder::new().num_threads(cli.threads()).build_global()?;
    let bench = Bench::open(cli)?;
    let sources = matrix::sources(&cli.inputs, cli.matrices.as_deref())?;
    if first == 0 {
        send(&Message::Ready(bench.describe()?))?;
    }

    let cases = cli.cases();
    let own = cases.iter().enumerate();
    let own = own.filter_map(|(case, (op, _))| Some((Source::Generated(op.matrix?), vec![case])));
    let general: Vec<_> = (0..cases.len()).filter(|&case| cases[case].0.matrix.is_none()).collect();
    let mut numbers = 0..;
    for (source, todo) in own.chain(sources.into_iter().map(|source| (source, general.clone()))) {
        let steps: Vec<_> = todo.into_iter().zip(&mut numbers).filter(|s| s.1 >= first).collect();
        if steps.is_empty() {
            continue;
        }
        let a = source.into_matrix();
        for (case, number) in steps {
            send(&Message::Started(Step { number, case, shape: a.shape() }))?;
            let (op, precision) = cases[case];
            let verdict = op.run(&bench, &a, precision);
            if let Verdict::Failed(reason) = &verdict {
                // After a fault in a kernel, every call in the process fails.
                bench.device.synchronize().with_context(|| reason.clone())?;
            }
            send(&Message::Finished(verdict))?;
        }
    }
    Ok(())
}

fn send(message: &Message) -> Result<()> {
    // The first line break ends whatever a library may have printed.
    Ok(writeln!(io::stdout(), "\n{}", serde_json::to_string(message)?)?)
}
