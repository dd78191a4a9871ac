//! The functions that need more than their arguments: look-ups and the time.

use porteiro_cel::Val::{Map, Str};
use porteiro_cel::{Arena, Dict, Error, Host, List, Meter, Moment, Outcome, Val};
use porteiro_core::secrets;
use porteiro_core::value::Value;

use crate::admission::Admission;
use crate::lookup::Query;
use crate::values;

pub struct Extension<'r> {
    pub admission: Admission<'r>,
    /// Has `allowedImages` and `allowedValues`, or is null if no exception gives any.
    pub allowed: &'r Value<'r>,
}

impl Host for Extension<'_> {
    /// `exceptions`.
    fn input<'a>(&'a self, _: usize, arena: &'a Arena) -> Outcome<'a> {
        let lists = ["allowedImages", "allowedValues"]
            .map(|name| (name, Val::List(List::Json(self.allowed.get(name).items()))));
        Ok(Map(Dict::of(arena, lists)))
    }

    fn call<'a>(&'a self, function: &str, arguments: &[Val<'a>], meter: &mut Meter<'a>) -> Outcome<'a> {
        let admission: Admission<'a> = self.admission;
        match (function, arguments) {
            ("time.now", []) => {
                Moment::parse(&admission.request.now.to_string()).map(Val::Timestamp).ok_or(Error::NoOverload)
            }
            ("resource.Get", [Str(api_version), Str(plural), Str(namespace), Str(name)]) if !name.is_empty() => {
                // A function is not told where its arguments came from, so any secret within reach counts.
                let may_name_secret = admission.notes_secrets
                    && ([admission.request.object, admission.request.old_object].into_iter().any(secrets::holds_any)
                        || !admission.notes.looked_up_secrets.borrow().is_empty());
                admission
                    .read(meter, &Query { api_version, plural, namespace, name, may_name_secret, ..Query::default() })
            }
            ("resource.List", [Str(api_version), Str(plural), Str(namespace), labels @ ..]) => {
                let labels = labels.first().map_or(Ok(Value::Null), |labels| values::to_value(meter, *labels))?;
                let labels = Value::from([("matchLabels", labels)]);
                admission.read(meter, &Query { api_version, plural, namespace, labels, ..Query::default() })
            }
            ("resource.Post", [.., review @ Map(_)]) => admission.review_access(meter, *review),
            _ => Err(Error::NoOverload),
        }
    }
}
