//! The model cluster against a real one: whatever is written, both answer and end up alike.

mod history;
mod pair;
mod samples;
mod side;
mod start_up;
mod table;

use std::collections::BTreeMap;

use anyhow::{Result, ensure};

use crate::required;
use history::history;
use pair::{DECLINED, Pair};

/// With fewer histories than this, a rare answer can fail to come up by chance.
const CASES_FOR_COVERAGE: u64 = 1000;
const DISAGREEMENTS_SHOWN: usize = 12;

const EXPECTED: [&str; 19] = [
    "apply 200",
    "apply 201",
    "apply 409 Conflict",
    "apply 500",
    "create 201",
    "create 409 AlreadyExists",
    "create 422 Invalid",
    "delete 200",
    "delete 409 Conflict",
    "deletecollection 200",
    "patch 200",
    "patch 409 Conflict",
    "patch 415 UnsupportedMediaType",
    "patch 422 Invalid",
    "update 200",
    "update 409 Conflict",
    "a write that changed nothing",
    "the collector acted",
    "a watch's events",
];

#[tokio::test]
#[ignore = "needs a server: run `cargo xtask servers writes`"]
async fn the_model_agrees_with_a_real_cluster() -> Result<()> {
    let (cases, seed): (u64, u64) = (required("CASES"), required("SEED"));
    let (mut met, mut disagreements) = (BTreeMap::<String, u64>::new(), 0);
    let mut next = Pair::open(&format!("history-{seed}-0")).await?;
    // A server refuses watches of a new kind until its cache is filled.
    next.await_collector(&[&samples::SAMPLES[1]]).await?;
    for case in 0..cases {
        // A server stalls a write to a namespace that its cache has not seen yet.
        let later = Pair::open(&format!("history-{seed}-{}", case + 1)).await?;
        let mut pair = std::mem::replace(&mut next, later);
        if let Err(why) = pair.play(&history(seed << 32 | case)).await {
            println!("history {case} of --seed {seed}: {why:#}\n");
            disagreements += 1;
            ensure!(disagreements < DISAGREEMENTS_SHOWN, "there are too many disagreements");
        }
        pair.met.into_iter().for_each(|what| *met.entry(what).or_default() += 1);
    }
    met.iter().for_each(|(what, count)| println!("{count:>8}  {what}"));
    ensure!(disagreements == 0, "{disagreements} of {cases} histories disagree");
    let declined = met.get(DECLINED).copied().unwrap_or(0);
    ensure!(declined <= 2 + cases / 50, "the model declined to finish {declined} histories");
    println!("{cases} histories agree, with --seed {seed}");
    let missing: Vec<_> = EXPECTED.iter().filter(|what| !met.contains_key(**what)).collect();
    ensure!(cases < CASES_FOR_COVERAGE || missing.is_empty(), "these never came up: {missing:?}");
    Ok(())
}
