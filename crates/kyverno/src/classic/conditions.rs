//! Preconditions and the conditions of `deny`: <https://kyverno.io/docs/policy-types/cluster-policy/preconditions/>.

use porteiro_cel::{Outcome, Val};

use super::operators::Operator;
use super::scope::Scope;
use super::template::{Template, Text};
use crate::jmespath::Environment;

/// With neither list, they hold.
#[derive(Default)]
pub struct Conditions {
    pub any: Option<Vec<Condition>>,
    pub all: Vec<Condition>,
}

pub struct Condition {
    pub key: Template,
    pub operator: Operator,
    pub value: Template,
    pub message: Text,
}

/// A condition that holds, with its key and value.
pub struct Met<'a> {
    pub condition: &'a Condition,
    pub operands: [Val<'a>; 2],
}

impl Conditions {
    /// If they hold, the conditions that made it so. Evaluation stops as soon as the answer is known.
    pub fn deciding<'a>(&'a self, scope: &mut Scope<'a>) -> Outcome<'a, Option<Vec<Met<'a>>>> {
        let mut deciding = Vec::new();
        if let Some(any) = &self.any {
            let Some(first) = any.iter().find_map(|condition| condition.test(scope).transpose()) else {
                return Ok(None);
            };
            deciding.push(first?);
        }
        for condition in &self.all {
            let Some(met) = condition.test(scope)? else { return Ok(None) };
            deciding.push(met);
        }
        Ok(Some(deciding))
    }
}

impl Condition {
    fn test<'a>(&'a self, scope: &mut Scope<'a>) -> Outcome<'a, Option<Met<'a>>> {
        let [key, value] = [self.key.fill(scope)?, self.value.fill(scope)?];
        scope.notice(key)?;
        scope.notice(value)?;
        Ok(self.operator.holds(scope.meter(), key, value)?.then_some(Met { condition: self, operands: [key, value] }))
    }
}
