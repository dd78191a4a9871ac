//! What `not` covers.
//!
//! OPA evaluates most operands before the negation. So `not f(input.missing)` is undefined, and its rule does not
//! fire, while `not input.missing` and `not input.missing == 1` are true.

use crate::syntax::{Form, Literal, Statement, Term};

/// Adds `literal` to `body`, after a literal for each operand that its `not` does not cover.
pub fn expand(mut literal: Literal, new_slot: &mut dyn FnMut() -> usize, body: &mut Vec<Literal>) {
    let Statement::NotOfOperands(mut negated) = literal.statement else { return body.push(literal) };
    let mut move_out = |operand: &mut Term| {
        let variable = Term { at: operand.at, form: Form::Local(new_slot()) };
        let statement = Statement::Unify(variable.clone(), std::mem::replace(operand, variable));
        body.push(Literal { at: literal.at, statement, replacements: literal.replacements.clone() });
    };
    match &mut *negated {
        Statement::Test(Term { form: Form::Operator("equal", sides), .. }) => {
            sides.iter_mut().for_each(|side| covered(side, &mut move_out));
        }
        Statement::Test(call @ Term { form: Form::Call(..) | Form::Operator(..), .. }) => {
            call.parts_mut().for_each(|operand| uncovered(operand, &mut move_out));
        }
        Statement::Test(term) => covered(term, &mut move_out),
        Statement::Unify(left, right) => [left, right].into_iter().for_each(|side| covered(side, &mut move_out)),
        _ => {}
    }
    literal.statement = Statement::NotOfOperands(negated);
    body.push(literal);
}

/// A reference here is inside the negation, although its keys are not.
fn covered(term: &mut Term, move_out: &mut impl FnMut(&mut Term)) {
    match &mut term.form {
        Form::Global(_) => {}
        Form::Select(of, keys) => {
            covered(of, move_out);
            keys.iter_mut().for_each(|key| uncovered(key, move_out));
        }
        _ => uncovered(term, move_out),
    }
}

fn uncovered(term: &mut Term, move_out: &mut impl FnMut(&mut Term)) {
    match term.form {
        Form::Global(_) | Form::Select(..) | Form::Call(..) | Form::Operator(..) => move_out(term),
        Form::Array(_) | Form::Set(_) | Form::Object(_) => term.parts_mut().for_each(|part| uncovered(part, move_out)),
        _ => {}
    }
}
