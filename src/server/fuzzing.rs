//! The webhook without its sockets, for the fuzz target `review`.

use bytes::Bytes;
use futures_util::FutureExt;

use super::metrics::Metrics;
use super::webhook::{Phase, Snapshot, Webhook};
use crate::config::Sources;

pub struct Target(Webhook);

impl Target {
    pub fn new(sources: &Sources) -> Target {
        Target(Webhook::new(Snapshot::load(sources).unwrap(), None, Metrics::new().unwrap()))
    }

    pub fn answer(&self, body: &[u8]) {
        let body = Bytes::copy_from_slice(body);
        for phase in [Phase::Validate, Phase::Mutate] {
            match self.0.answer(phase, &body, false).now_or_never().expect("with no cluster, nothing is waited for") {
                Ok(answer) => assert!(answer.starts_with(br#"{"apiVersion":"admission.k8s.io/v1""#)),
                Err(refusal) => assert_eq!(refusal.reason(), "malformed"),
            }
        }
    }
}
