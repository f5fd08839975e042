//! `watchcheck explore`

use std::process::ExitCode;

use anyhow::Result;
use clap::value_parser;
use watchcheck::Bounds;

use crate::Build;
use crate::output::print;
use crate::search::SearchArgs;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// How many different objects there can be
    #[arg(long, value_name = "N", default_value_t = Bounds::default().objects)]
    #[arg(value_parser = value_parser!(u8).range(..=i64::from(Bounds::OBJECTS_MAX)))]
    objects: u8,
    /// How many writes a run can have
    #[arg(long, value_name = "N", default_value_t = Bounds::default().writes)]
    writes: u8,
    /// How many faults a run can have
    #[arg(long, value_name = "N", default_value_t = Bounds::default().faults)]
    faults: u8,
    /// Stop, as cut off, after this many states
    #[arg(long, value_name = "N")]
    max_states: Option<u64>,
    /// Merge no states and skip no orders: far slower, but assumes only determinism
    #[arg(long)]
    no_merge: bool,
    /// Browse the states in stateright's Explorer, on loopback
    #[arg(long, conflicts_with_all = ["max_states", "shard", "time", "jobs", "out"])]
    serve: bool,
    /// The Explorer's port [default: any free one]
    #[arg(long, value_name = "N", requires = "serve")]
    port: Option<u16>,
    #[command(flatten)]
    search: SearchArgs,
}

pub(crate) fn run(args: Args, build: &Build) -> Result<ExitCode> {
    let mut bounds = Bounds::new(args.objects, args.writes, args.faults);
    (bounds.merge, bounds.max_states) = (!args.no_merge, args.max_states);
    let search = args.search.search(build, build.watchers.clone())?;
    if !args.serve {
        return args.search.run(search, build, "states", |search| search.explore(bounds));
    }
    let explorer = search.explorer(bounds, args.port.unwrap_or(0))?;
    print(&format!("The Explorer is at http://{}/ until Ctrl-C.\n", explorer.address()))?;
    explorer.serve();
    Ok(ExitCode::SUCCESS)
}
