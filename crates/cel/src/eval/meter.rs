//! Limits what an evaluation may do, and holds what it builds.
//!
//! *Cost* is the API server's measure, counted here at or below its prices, so that what runs there
//! runs here. It leaves some things free, such as joining lists and comparing what is nested in them.
//! *Work* counts those, and every byte that is allocated.

use std::fmt;

use crate::{Arena, Error, Host, List, Outcome, Val};

/// The API server's limit for one expression.
const EXPRESSION_COST: u64 = 1_000_000;

/// The API server's limit for the expressions of one binding, or the rules of one custom resource.
const BUDGET: u64 = 10_000_000;

/// For all the expressions of one machine. A byte that is allocated counts one.
const WORK: usize = 128 << 20;

/// After this much work, which takes well under a millisecond, the host is asked whether to go on.
const WORK_BETWEEN_CHECKS: usize = 32 << 10;

/// The work of looking at one item of a list or map.
const ITEM_WORK: usize = 4;

/// How many bytes of text can be scanned for one unit of work.
const BYTES_PER_WORK: usize = 8;

pub struct Meter<'a> {
    pub(super) arena: &'a Arena,
    pub(super) budget: u64,
    /// What the running expression may still cost.
    allowance: u64,
    /// What is left until the next check, and what is left after that.
    work: usize,
    work_in_reserve: usize,
    host: &'a dyn Host,
}

impl<'a> Meter<'a> {
    pub fn new(arena: &'a Arena, host: &'a dyn Host) -> Self {
        Meter::with_work(arena, host, WORK)
    }

    pub(super) fn with_work(arena: &'a Arena, host: &'a dyn Host, work: usize) -> Self {
        Meter {
            arena,
            budget: BUDGET,
            allowance: EXPRESSION_COST,
            work: WORK_BETWEEN_CHECKS,
            work_in_reserve: work - WORK_BETWEEN_CHECKS,
            host,
        }
    }

    pub fn arena(&self) -> &'a Arena {
        self.arena
    }

    /// Gives the allowance of the enclosing expression, for [`Self::end_expression`].
    pub(super) fn begin_expression(&mut self) -> u64 {
        std::mem::replace(&mut self.allowance, EXPRESSION_COST)
    }

    pub(super) fn end_expression(&mut self, outer_allowance: u64) -> Outcome<'a, ()> {
        let spent = EXPRESSION_COST - std::mem::replace(&mut self.allowance, outer_allowance);
        let left = self.budget.checked_sub(spent);
        self.budget = left.unwrap_or_default();
        left.map(drop).ok_or(Error::OutOfBudget)
    }

    #[inline]
    pub fn spend(&mut self, cost: usize) -> Outcome<'a, ()> {
        let left = self.allowance.checked_sub(cost as u64);
        self.allowance = left.unwrap_or_default();
        left.map(drop).ok_or(Error::CostLimit)
    }

    /// The cost of going through a text, minus the 1 that every call is already charged.
    #[inline]
    pub fn traverse(&mut self, text: &str) -> Outcome<'a, ()> {
        if text.len() <= 10 { Ok(()) } else { self.spend((text.chars().count() - 1) / 10) }
    }

    #[inline]
    pub fn work(&mut self, amount: usize) -> Outcome<'a, ()> {
        let Some(left) = self.work.checked_sub(amount) else { return self.work_from_reserve(amount) };
        self.work = left;
        Ok(())
    }

    #[cold]
    fn work_from_reserve(&mut self, amount: usize) -> Outcome<'a, ()> {
        if self.host.is_cancelled() {
            self.work = 0;
            return Err(Error::Cancelled);
        }
        let left = (self.work + self.work_in_reserve).checked_sub(amount).ok_or(Error::WorkLimit)?;
        self.work = left.min(WORK_BETWEEN_CHECKS);
        self.work_in_reserve = left - self.work;
        Ok(())
    }

    /// The work of looking at this many items.
    #[inline]
    pub fn visit(&mut self, items: usize) -> Outcome<'a, ()> {
        self.work(items.saturating_mul(ITEM_WORK))
    }

    /// The work of looking at this many bytes.
    #[inline]
    pub fn scan(&mut self, bytes: usize) -> Outcome<'a, ()> {
        self.work(bytes / BYTES_PER_WORK)
    }

    /// Fails if this many bytes could not be kept. Ask before building something that may be huge.
    pub fn has_room(&self, bytes: usize) -> Outcome<'a, ()> {
        if bytes <= self.work + self.work_in_reserve { Ok(()) } else { Err(Error::WorkLimit) }
    }

    /// The arena never drops what it holds, so `T` must own no memory.
    #[inline]
    pub fn keep<T>(&mut self, value: T) -> Outcome<'a, &'a T> {
        self.work(size_of::<T>())?;
        Ok(self.arena.alloc(value))
    }

    pub fn keep_all<T, I>(&mut self, items: I) -> Outcome<'a, &'a [T]>
    where
        I: IntoIterator<Item = T, IntoIter: ExactSizeIterator>,
    {
        let items = items.into_iter();
        self.work(items.len().saturating_mul(size_of::<T>()))?;
        Ok(self.arena.alloc_slice_fill_iter(items))
    }

    pub fn keep_text(&mut self, text: &str) -> Outcome<'a, &'a str> {
        self.work(text.len())?;
        Ok(self.arena.alloc_str(text))
    }

    pub fn string(&mut self, text: &str) -> Outcome<'a> {
        self.keep_text(text).map(Val::Str)
    }

    pub fn list(&mut self, items: impl IntoIterator<Item = Val<'a>, IntoIter: ExactSizeIterator>) -> Outcome<'a> {
        self.keep_all(items).map(|items| Val::List(List::Built(items)))
    }

    #[inline]
    pub fn optional(&mut self, content: Option<Val<'a>>) -> Outcome<'a> {
        Ok(Val::Optional(content.map(|value| self.keep(value)).transpose()?))
    }

    #[cold]
    pub fn failure(&mut self, message: fmt::Arguments<'_>) -> Error<'a> {
        self.keep_text(&message.to_string()).map_or_else(|limit| limit, Error::Failed)
    }
}
