//! `watchcheck check`

use std::hash::{BuildHasher, RandomState};
use std::process::ExitCode;

use anyhow::{Result, ensure};

use crate::Build;
use crate::search::SearchArgs;

const DEFAULT_CASES: u64 = 100_000;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// How many scenarios to run, over all subjects, profiles and shards [default: 100000, or no
    /// limit with --time]
    #[arg(long, value_name = "N")]
    cases: Option<u64>,
    /// Decides every case [default: a random one, which is printed]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    #[command(flatten)]
    search: SearchArgs,
}

pub(crate) fn run(args: Args, build: &Build) -> Result<ExitCode> {
    ensure!(
        args.seed.is_some() || args.search.shard.is_none(),
        "--shard needs --seed, so that all shards split the same search"
    );
    let seed = args.seed.unwrap_or_else(random_seed);
    let cases = args.cases.or(args.search.time.is_none().then_some(DEFAULT_CASES));
    let search = args.search.search(build, build.subjects())?;
    args.search.run(search, build, "cases", |search| search.check(cases, seed))
}

/// Short enough to retype, and for any JSON reader to keep exact.
pub(crate) fn random_seed() -> u64 {
    RandomState::new().hash_one(()) % 1_000_000_000
}
