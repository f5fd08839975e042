//! The example operator as a program, for `watchcheck controller`. An argument names a mistake to run
//! in its place.

use std::error::Error;

use watchcheck_examples::{blind_finalizer, operator, twins};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let client = kube::Client::try_default().await?;
    match std::env::args().nth(1).as_deref() {
        None => operator::run(client).await,
        Some("blind-finalizer") => blind_finalizer::run(client, blind_finalizer::mistake).await,
        Some("twins") => twins::run(client, twins::mistake).await,
        Some(other) => return Err(format!("{other:?} is neither blind-finalizer nor twins").into()),
    }
    Ok(())
}
