//! Keeps secrets out of the texts that policies make.

use porteiro_cel::{Arena, Program};
use porteiro_core::Request;
use porteiro_core::secrets::masked;
use porteiro_core::value::Value;

use super::inputs::Inputs;
use super::invocation::Invocation;
use super::selection::Evaluation;

impl Inputs<'_> {
    /// Whether a secret of the request, the params or a look-up may be in what `program` gives, in whatever form.
    pub fn may_reveal_secret(&self, program: &Program) -> bool {
        let Evaluation { request, secrets: shared, looked_up_secrets, .. } = self.invocation.evaluation;
        let secrets = shared.texts_of(&[self.object, request.old_object, self.invocation.params]);
        if secrets.is_empty() && looked_up_secrets.is_none() {
            return false;
        }
        let is_secret =
            |text: &str| secrets.contains(text) || looked_up_secrets.is_some_and(|read| read.borrow().contains(text));
        secrets.has_numbers
            || self.machine(&Arena::new()).reveals(program, &is_secret)
            || looked_up_secrets.is_some_and(|read| read.borrow().has_numbers)
    }

    /// Calls `run` with the same inputs, except that every secret in them is masked.
    pub fn with_secrets_masked<T>(&self, run: impl FnOnce(&Inputs<'_>) -> T) -> T {
        let evaluation = self.invocation.evaluation;
        let [object, old_object, params]: [Value<'_>; 3] =
            [self.object, evaluation.request.old_object, self.invocation.params].map(masked);
        let request = Request { object: &object, old_object: &old_object, ..*evaluation.request };
        // What is looked up cannot be masked, so such a call fails.
        let is_harmless = evaluation.looked_up_secrets.is_none_or(|read| read.borrow().is_empty());
        let extension = evaluation.extension.filter(|_| is_harmless);
        let evaluation = Evaluation { request: &request, extension, ..evaluation };
        run(&Inputs::new(Invocation { evaluation, params: &params, ..self.invocation }, &object))
    }
}
