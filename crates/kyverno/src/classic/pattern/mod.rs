//! Holds a value against a pattern: <https://kyverno.io/docs/policy-types/cluster-policy/validate/#patterns>.

pub mod scalar;

use porteiro_cel::{Dict, List, Outcome, Val};
use porteiro_core::value::{FieldPath, Segment};

use super::anchor::{self, Anchor};
use super::scope::Scope;
use crate::formats::wildcard;
use crate::jmespath::Environment;
use crate::values;

/// The anchors that are tried before the other keys of their map.
const GUARDS: [Anchor; 4] = [Anchor::Condition, Anchor::Equality, Anchor::Existence, Anchor::Negation];
const GUARDS_AND_GLOBAL: [Anchor; 5] = [GUARDS[0], GUARDS[1], GUARDS[2], GUARDS[3], Anchor::Global];

#[derive(PartialEq)]
pub enum Match {
    Yes,
    /// A conditional anchor did not hold.
    Skipped,
    SkippedGlobally,
    /// With the first field that differs, innermost step first.
    No(Vec<Segment>),
}

impl Match {
    fn here() -> Match {
        Match::No(Vec::new())
    }

    fn below(mut self, step: impl FnOnce() -> Segment) -> Match {
        if let Match::No(steps) = &mut self {
            steps.push(step());
        }
        self
    }

    pub fn into_path(self) -> Option<FieldPath> {
        if let Match::No(steps) = self { Some(FieldPath(steps.into_iter().rev().collect())) } else { None }
    }
}

pub fn matches<'a>(value: Val<'a>, pattern: Val<'a>, scope: &mut Scope<'a>) -> Outcome<'a, Match> {
    Matcher { scope }.value(value, pattern, false)
}

struct Matcher<'s, 'a> {
    scope: &'s mut Scope<'a>,
}

impl<'a> Matcher<'_, 'a> {
    /// Only the keys of labels and annotations may have wildcards.
    fn value(&mut self, value: Val<'a>, pattern: Val<'a>, has_wild_keys: bool) -> Outcome<'a, Match> {
        self.scope.meter().visit(1)?;
        let outcome = match (pattern, value) {
            (Val::Map(pattern), Val::Map(map)) => return self.map(map, pattern, has_wild_keys),
            (Val::List(patterns), Val::List(list)) => return self.list(list, patterns),
            (Val::Map(_) | Val::List(_), _) => Match::here(),
            (_, Val::List(list)) => {
                let differs = |item: Val<'a>| self.leaf(item, pattern).map(|fits| !fits);
                let first = list.iter().map(differs).enumerate().find(|(_, differs)| *differs != Ok(false));
                return first
                    .map_or(Ok(Match::Yes), |(at, differs)| differs.map(|_| Match::No(vec![Segment::Index(at)])));
            }
            _ => return Ok(if self.leaf(value, pattern)? { Match::Yes } else { Match::here() }),
        };
        if let Val::Str(_) = value {
            self.scope.notice(value)?;
        }
        Ok(outcome)
    }

    fn leaf(&mut self, value: Val<'a>, pattern: Val<'a>) -> Outcome<'a, bool> {
        let length = |operand| if let Val::Str(text) = operand { 1 + text.len() } else { 1 };
        self.scope.meter().scan(length(value).saturating_mul(length(pattern)))?;
        let fits = scalar::matches(value, pattern);
        if !fits {
            self.scope.notice(value)?;
            self.scope.notice(pattern)?;
        }
        Ok(fits)
    }

    /// The first pattern is for every item, unless it is a list itself.
    fn list(&mut self, list: List<'a>, patterns: List<'a>) -> Outcome<'a, Match> {
        let pairs: Vec<_> = match patterns.get(0) {
            Some(Val::List(_)) if list.len() >= patterns.len() => list.iter().zip(patterns.iter()).collect(),
            None | Some(Val::List(_)) => return Ok(Match::here()),
            Some(first @ Val::Map(_)) => list.iter().map(|item| (item, first)).collect(),
            Some(first) => return self.value(Val::List(list), first, false),
        };
        // A list is skipped only if every item is.
        let mut outcome = if pairs.is_empty() { Match::Yes } else { Match::Skipped };
        for (at, (item, pattern)) in pairs.into_iter().enumerate() {
            match self.value(item, pattern, false)? {
                Match::Yes => outcome = Match::Yes,
                Match::Skipped | Match::SkippedGlobally => {}
                failure => return Ok(failure.below(|| Segment::Index(at))),
            }
        }
        Ok(outcome)
    }

    fn map(&mut self, map: Dict<'a>, pattern: Dict<'a>, has_wild_keys: bool) -> Outcome<'a, Match> {
        // Most maps of a pattern have one key, and then there is no order to work out.
        if let (1, Some((Val::Str(key), pattern))) = (pattern.len(), pattern.entry(0)) {
            return self.member(map, key, pattern, has_wild_keys);
        }
        let members = values::members(pattern);
        let is_guard = |key: &str| GUARDS.contains(&Anchor::of(key).0);
        let mut guards = members.iter().copied().filter(|(key, _)| is_guard(key)).peekable();
        // A condition beside them skips the other keys. One inside another anchor does so only if no anchor holds.
        let mut outcome = if guards.peek().is_none() { Match::Yes } else { Match::Skipped };
        for (key, pattern) in guards {
            match self.member(map, key, pattern, has_wild_keys)? {
                Match::Yes => outcome = Match::Yes,
                Match::Skipped if Anchor::of(key).0 != Anchor::Condition => {}
                other => return Ok(other),
            }
        }
        if outcome == Match::Skipped {
            return Ok(outcome);
        }
        // What may skip the rule goes before what may fail it.
        let (mut may_skip, mut rest) = (Vec::new(), Vec::new());
        for (key, pattern) in members.into_iter().filter(|(key, _)| !is_guard(key)) {
            let can_skip = Anchor::of(key).0 == Anchor::Global
                || anchor::holds_any(self.scope.meter(), pattern, &GUARDS_AND_GLOBAL)?;
            if can_skip { &mut may_skip } else { &mut rest }.push((key, pattern));
        }
        for (key, pattern) in may_skip.into_iter().rev().chain(rest) {
            match self.member(map, key, pattern, has_wild_keys)? {
                Match::Yes => {}
                other => return Ok(other),
            }
        }
        Ok(Match::Yes)
    }

    fn member(&mut self, map: Dict<'a>, key: &'a str, pattern: Val<'a>, has_wild_keys: bool) -> Outcome<'a, Match> {
        let (anchor, mut name) = Anchor::of(key);
        if has_wild_keys && wildcard::has_wildcard(name) {
            self.scope.meter().visit(map.len())?;
            name = values::members(map)
                .into_iter()
                .map(|(own, _)| own)
                .find(|own| wildcard::matches(name, own))
                .unwrap_or(name);
        }
        let has_wild_keys = matches!(name, "labels" | "annotations");
        let outcome =
            match (anchor, map.field(name)) {
                (Anchor::Condition, None) => Match::Skipped,
                (Anchor::Negation, Some(_)) => Match::here(),
                (Anchor::Global | Anchor::Equality | Anchor::Existence | Anchor::Negation, None) => Match::Yes,
                (Anchor::Condition | Anchor::Global, Some(member)) => {
                    // The condition may hold only until an unknown value is filled in.
                    if let Val::Str(_) = member {
                        self.scope.notice(member)?;
                    }
                    match self.value(member, pattern, has_wild_keys)? {
                        Match::Yes => Match::Yes,
                        _ if anchor == Anchor::Global => Match::SkippedGlobally,
                        _ => Match::Skipped,
                    }
                }
                (Anchor::Existence, Some(member)) => self.existence(member, pattern)?,
                (Anchor::None, member) if matches!(pattern, Val::Str("*")) => {
                    if matches!(member, None | Some(Val::Null)) { Match::here() } else { Match::Yes }
                }
                (_, member) => self.value(member.unwrap_or(Val::Null), pattern, has_wild_keys)?,
            };
        Ok(outcome.below(|| Segment::Field(name.to_owned())))
    }

    /// Each pattern must match some item.
    fn existence(&mut self, value: Val<'a>, patterns: Val<'a>) -> Outcome<'a, Match> {
        let (Val::List(list), Val::List(patterns)) = (value, patterns) else { return Ok(Match::here()) };
        for pattern in patterns.iter() {
            let mut outcomes = list.iter().map(|item| self.value(item, pattern, false));
            if outcomes.find(|outcome| matches!(outcome, Ok(Match::Yes) | Err(_))).transpose()?.is_none() {
                return Ok(Match::here());
            }
        }
        Ok(Match::Yes)
    }
}
