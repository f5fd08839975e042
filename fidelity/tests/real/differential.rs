//! The property: whatever the history, the real server answers as the model can.

use std::cell::{OnceCell, RefCell};
use std::hint::black_box;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Error, Result, bail};
use proptest::test_runner::{Config, RngSeed, TestCaseError, TestError, TestRunner};
use watchcheck_fidelity::{Coverage, Flavor, Recording, compare, play};

use crate::apiserver::Remote;
use crate::history::{Op, history, table};
use crate::recorder::{RESOURCES, Recorder};
use crate::{required, setting};

/// With fewer histories than this, a rare kind of answer can fail to come up by chance.
const CASES_FOR_COVERAGE: u32 = 1000;

#[test]
#[ignore = "needs a server: run `cargo xtask servers fidelity`"]
fn model_agrees_with_the_real_server() -> Result<()> {
    let flavor = Flavor { cached: required("CACHED"), minor: required("MINOR") };
    let (cases, seed): (u32, u64) = (required("CASES"), required("SEED"));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let _entered = runtime.enter();
    let api = runtime.block_on(Remote::apiserver(&required::<PathBuf>("KUBECONFIG")))?;
    let etcd = Remote::etcd(required("ETCD"))?;
    let recorder =
        |resource| runtime.block_on(Recorder::new(api.clone(), etcd.clone(), flavor, resource));

    let mut generated = Agreed::default();
    for (offset, resource) in (0..).zip(RESOURCES) {
        let config = Config {
            cases: cases.div_ceil(2),
            rng_seed: RngSeed::Fixed(seed.wrapping_add(offset)),
            max_shrink_iters: 400,
            failure_persistence: None,
            ..Config::default()
        };
        let mut recorder = recorder(resource)?;
        search(config, flavor, &mut generated, |history| {
            runtime.block_on(recorder.record(history))
        })
        .with_context(|| format!("on {}, with --seed {seed}", resource.plural))?;
    }
    println!("{} histories agree, with --seed {seed}", generated.recordings.len());
    println!("{}{}", generated.coverage, generated.speeds());
    if cases >= CASES_FOR_COVERAGE {
        assert_eq!(generated.coverage.missing(flavor), [""; 0], "these never came up");
    }

    if let Some(file) = setting::<PathBuf>("RECORD") {
        let mut recorder = recorder(RESOURCES[1])?;
        for history in table() {
            generated.check(runtime.block_on(recorder.record(&history))?).map_err(Error::msg)?;
        }
        let texts: Vec<_> = generated.recordings.iter().map(Recording::to_string).collect();
        std::fs::write(file, texts.join("\n"))?;
    }
    Ok(())
}

/// Plays generated histories, and shrinks the first one on which the model disagrees.
fn search(
    config: Config,
    flavor: Flavor,
    agreed: &mut Agreed,
    record: impl FnMut(&[Op]) -> Result<Recording>,
) -> Result<()> {
    let (state, trouble) = (RefCell::new((agreed, record)), OnceCell::new());
    let outcome = TestRunner::new(config).run(&history(flavor.cached), |history| {
        // After a failed request the collection is in an unknown state, so nothing more is played.
        if trouble.get().is_some() {
            return Ok(());
        }
        let (agreed, record) = &mut *state.borrow_mut();
        let started = Instant::now();
        let recording = record(&history);
        agreed.real_time += started.elapsed();
        match recording {
            Ok(recording) => agreed.check(recording).map_err(TestCaseError::fail),
            Err(error) => {
                trouble.get_or_init(|| error.context(format!("cannot play {history:?}")));
                Ok(())
            }
        }
    });
    if let Err(TestError::Fail(reason, _) | TestError::Abort(reason)) = outcome {
        bail!("\n{reason}");
    }
    trouble.into_inner().map_or(Ok(()), Err)
}

#[derive(Default)]
struct Agreed {
    recordings: Vec<Recording>,
    coverage: Coverage,
    real_time: Duration,
}

impl Agreed {
    fn check(&mut self, recording: Recording) -> Result<(), String> {
        let latitude = compare(&recording).map_err(|found| format!("{recording}{found}"))?;
        self.coverage.add(&recording, &latitude);
        self.recordings.push(recording);
        Ok(())
    }

    fn speeds(&self) -> String {
        let (started, mut played) = (Instant::now(), 0);
        while started.elapsed() < Duration::from_millis(500) {
            black_box(self.recordings.iter().map(play).sum::<usize>());
            played += self.recordings.len();
        }
        let model = played as f64 / started.elapsed().as_secs_f64();
        let real = self.recordings.len() as f64 / self.real_time.as_secs_f64();
        format!("histories a second: model {model:.0}, real {real:.1}, ratio {:.0}", model / real)
    }
}
