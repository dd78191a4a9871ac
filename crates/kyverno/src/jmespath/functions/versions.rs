//! `semver_compare`, whose ranges are not Cargo's: a bare version means that one alone, and spaces mean "and".

use std::cmp::Ordering;

use porteiro_cel::Val::{Bool, Str};
use porteiro_cel::{Error, Outcome};
use semver::Version;

use super::Function;

const NO_RANGE: Error<'static> = Error::Failed("a range of versions does not have a form such as >=1.2.0 <2.0.0");

pub const FUNCTIONS: &[Function] = functions! {
    "semver_compare" => |_, _, [Str(version), Str(range)]| {
        // Kyverno takes what is no version for 0.0.0.
        let version = Version::parse(version).unwrap_or(Version::new(0, 0, 0));
        let alternatives = range.split("||").map(|conditions| meets_all(&version, conditions));
        Ok(Bool(alternatives.collect::<Result<Vec<_>, _>>()?.contains(&true)))
    },
};

fn meets_all(version: &Version, conditions: &str) -> Outcome<'static, bool> {
    let (mut rest, mut holds) = (conditions.trim(), true);
    loop {
        let (operator, after) = rest.split_at(rest.find(|letter| !"<>=!".contains(letter)).ok_or(NO_RANGE)?);
        let (bound, after) = after.trim_start().split_once(' ').unwrap_or((after.trim_start(), ""));
        let order = compare(version, bound)?;
        holds &= match operator {
            "" | "=" | "==" => order.is_eq(),
            "!" | "!=" => order.is_ne(),
            "<" => order.is_lt(),
            "<=" => order.is_le(),
            ">" => order.is_gt(),
            ">=" => order.is_ge(),
            _ => return Err(NO_RANGE),
        };
        rest = after.trim_start();
        if rest.is_empty() {
            return Ok(holds);
        }
    }
}

/// From an `x` on, the bound's numbers are open.
fn compare(version: &Version, bound: &str) -> Outcome<'static, Ordering> {
    let Some((fixed, _)) = bound.split_once(".x") else {
        return Ok(version.cmp_precedence(&Version::parse(bound).map_err(|_| NO_RANGE)?));
    };
    let fixed: Vec<u64> = fixed.split('.').map(str::parse).collect::<Result<_, _>>().map_err(|_| NO_RANGE)?;
    Ok([version.major, version.minor][..].get(..fixed.len()).ok_or(NO_RANGE)?.cmp(&fixed))
}
