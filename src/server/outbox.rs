//! Bounds the memory of large answers, which stay until their clients have read them.
//!
//! An answer repeats the review's `uid`, and a patch grows with the object.

use std::sync::Arc;

use bytes::Bytes;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::refusal::Refusal;

/// An answer up to this size is not counted.
const ORDINARY_BYTES: usize = 64 << 10;

pub struct Outbox {
    capacity: usize,
    room: Arc<Semaphore>,
}

struct Unread {
    answer: Vec<u8>,
    _share: OwnedSemaphorePermit,
}

impl AsRef<[u8]> for Unread {
    fn as_ref(&self) -> &[u8] {
        &self.answer
    }
}

impl Outbox {
    pub fn new(capacity: usize) -> Outbox {
        Outbox { capacity, room: Arc::new(Semaphore::new(capacity)) }
    }

    /// The answer keeps its room until it is dropped. One that is larger than the outbox needs all of it.
    pub fn admit(&self, answer: Vec<u8>) -> Result<Bytes, Refusal> {
        if answer.len() <= ORDINARY_BYTES {
            return Ok(answer.into());
        }
        let share = self.room.clone().try_acquire_many_owned(answer.len().min(self.capacity) as u32);
        Ok(Bytes::from_owner(Unread { answer, _share: share.map_err(|_| Refusal::Overloaded)? }))
    }
}
