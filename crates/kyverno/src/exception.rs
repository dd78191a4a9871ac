//! PolicyExceptions of both kinds, and the policies that they belong to.

use std::sync::Arc;

use porteiro_core::TypeName;

use crate::load::{CLASSIC_GROUP, Loader};
use crate::policy::{Body, Policy};
use crate::{cel, classic};

pub enum Exception {
    Classic(Arc<classic::Exception>),
    Cel(Arc<cel::Exception>),
}

pub fn load(loader: &mut Loader<'_, '_>) -> Exception {
    let metadata = loader.root.field("metadata");
    let name = match (metadata.field("namespace").text(), metadata.field("name").text()) {
        ("", name) => name.to_owned(),
        (namespace, name) => format!("{namespace}/{name}"),
    };
    if TypeName::of(loader.root.value()).group == CLASSIC_GROUP {
        Exception::Classic(classic::Exception::load(name, loader).into())
    } else {
        Exception::Cel(cel::Exception::load(name, loader).into())
    }
}

impl Exception {
    pub fn attach(&self, policies: &mut [Policy]) {
        for policy in policies {
            let key = policy.key();
            match (self, &mut policy.body) {
                (Exception::Classic(exception), Body::Classic(rules)) => rules.add_exception(&key, exception),
                (Exception::Cel(exception), _) if !exception.names(&policy.kind, &policy.name) => {}
                (Exception::Cel(exception), Body::Validating(validations)) => {
                    validations.exceptions.push(exception.clone())
                }
                (Exception::Cel(exception), Body::Mutating(mutations)) => mutations.exceptions.push(exception.clone()),
                _ => {}
            }
        }
    }
}
