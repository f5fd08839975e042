//! The faults that only some wires have.

use watchcheck_model::{Aim, Carrier, Request, Step, Wire};

use crate::puppet::*;

const GO_AWAY: Step = Step::GoAway { times: 1 };
const RESET: Step = Step::ResetStream { on: Aim::Any, bytes: 0, times: 1 };

#[test]
fn they_do_nothing_on_a_wire_without_them() {
    let trace =
        Puppet::outside(&[GO_AWAY, RESET, BLACKHOLE, EXPIRE_TOKEN]).loads().watch(3).trace();
    assert_eq!(trace.skipped_steps().count(), 4, "{trace}");
}

#[test]
fn go_away_ends_a_websocket_and_no_http2_watch() {
    let websocket = Wire { carrier: Carrier::WebSocket, ..Wire::default() };
    for (request, goes_on) in
        [(on_connection(1), true), (Request { wire: websocket, ..watch(3) }, false)]
    {
        let text = Puppet::outside(&[GO_AWAY, update("x")]).ask(request).trace().to_string();
        assert!(text.contains("go away"), "{text}");
        assert_eq!(text.contains("MODIFIED"), goes_on, "{text}");
    }
}

#[test]
fn a_client_may_try_a_dead_connection_again_if_it_then_leaves_it() {
    let struck = || Puppet::outside(&[BLACKHOLE]).loads().ask(on_connection(1)).after(45_000);
    let retried = struck().hangs_up(1).ask(on_connection(1)).after(45_000).hangs_up(2);
    assert_eq!(retried.ask(on_connection(2)).after(900_000).causes("no-stall"), NONE);
    // The hang-up may be lost with the connection.
    assert_eq!(struck().ask(on_connection(2)).after(900_000).causes("no-stall"), NONE);
    assert_eq!(struck().after(556_000).causes("no-stall"), ["waits-for-watch-events"]);
}

#[test]
fn a_client_may_show_an_expired_token_for_five_minutes() {
    let expired = Puppet::outside(&[EXPIRE_TOKEN, update("x")]).loads().ask(with_token(0));
    let renewed = expired.retries(&with_token(0), [1000; 300]).ask(with_token(1));
    assert_eq!(renewed.clone().trace().to_string().matches("HTTP 401").count(), 300);
    assert_eq!(renewed.prints(&[("x", 4)]).causes("converges"), NONE);
}
