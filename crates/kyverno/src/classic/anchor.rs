//! The marks around a key of a pattern or a patch, as in `=(securityContext)`.

use porteiro_cel::{Meter, Outcome, Val};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Anchor {
    None,
    /// `(key)`: the keys beside it count only if it matches.
    Condition,
    /// `<(key)`: the whole rule counts only if it matches.
    Global,
    /// `=(key)`: it must match if it is there.
    Equality,
    /// `^(key)`: one item of the list must match.
    Existence,
    /// `X(key)`: it must not be there.
    Negation,
    /// `+(key)`: it is added if it is not there.
    Addition,
}

impl Anchor {
    /// With the bare key.
    pub fn of(key: &str) -> (Anchor, &str) {
        let Some((mark, name)) = key.trim_end().strip_suffix(')').and_then(|rest| rest.trim_start().split_once('('))
        else {
            return (Anchor::None, key);
        };
        match mark {
            "" => (Anchor::Condition, name),
            "<" => (Anchor::Global, name),
            "=" => (Anchor::Equality, name),
            "^" => (Anchor::Existence, name),
            "X" => (Anchor::Negation, name),
            "+" => (Anchor::Addition, name),
            _ => (Anchor::None, key),
        }
    }
}

/// Whether a key anywhere in `value` has one of the `wanted` anchors.
pub fn holds_any<'a>(meter: &mut Meter<'a>, value: Val<'a>, wanted: &[Anchor]) -> Outcome<'a, bool> {
    meter.visit(1)?;
    match value {
        Val::List(list) => {
            for item in list.iter() {
                if holds_any(meter, item, wanted)? {
                    return Ok(true);
                }
            }
        }
        Val::Map(map) => {
            for (key, member) in map.iter() {
                let is_wanted = matches!(key, Val::Str(key) if wanted.contains(&Anchor::of(key).0));
                if is_wanted || holds_any(meter, member, wanted)? {
                    return Ok(true);
                }
            }
        }
        _ => {}
    }
    Ok(false)
}
