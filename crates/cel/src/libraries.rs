//! The functions that an expression may call, which each policy language chooses for itself.

use std::sync::{LazyLock, OnceLock};

use hashbrown::HashMap;

use crate::check::Overloads;
use crate::library::{self, Function};

/// The first minor version that accepts each function in a new expression. That is one after the version that can run
/// it, since a server stores only what it could still run after a rollback.
const ACCEPTED_FROM: [(u8, &[&str]); 5] = [
    (31, &["cidr", "ip", "isCanonical", "isCIDR", "isIP"]),
    (32, &["fieldSelector", "labelSelector", "validate"]),
    (33, &["existsOne", "transformList", "transformMap", "transformMapEntry"]),
    (34, &["isSemver", "semver"]),
    (35, &["distinct", "flatten", "range", "reverse", "slice", "sort", "sortBy"]),
];

/// Likewise for `all` and `exists` with two variables.
const TWO_VARIABLES_FROM: u8 = 33;

/// What Kubernetes 1.34 gives expressions.
pub static KUBERNETES_1_34: LazyLock<&Libraries> = LazyLock::new(|| Libraries::of_kubernetes(34));

pub struct Libraries {
    /// Who provides these functions, for messages.
    pub(crate) provider: String,
    functions: Vec<&'static Function>,
    by_name: HashMap<&'static str, Vec<&'static Function>>,
    pub(crate) overloads: Overloads,
    /// The minor version of the API server that has to accept the expressions, if there is one.
    server: Option<u8>,
}

impl Libraries {
    /// Every version runs the same functions here. They differ in those that they accept.
    pub fn of_kubernetes(minor: u8) -> &'static Libraries {
        static BY_MINOR: [OnceLock<Box<Libraries>>; 256] = [const { OnceLock::new() }; 256];
        BY_MINOR[usize::from(minor)].get_or_init(|| Box::new(Libraries::new_for_kubernetes(minor)))
    }

    fn new_for_kubernetes(minor: u8) -> Libraries {
        let functions = library::KUBERNETES.into_iter().flatten().collect();
        Libraries { server: Some(minor), ..Libraries::new(&format!("Kubernetes 1.{minor}"), functions) }
    }

    /// If the server refuses this call, the first minor version that accepts it.
    pub(crate) fn accepted_only_from(&self, name: &str, arguments: usize) -> Option<u8> {
        let first = match name {
            "all" | "exists" | "exists_one" if arguments == 3 => TWO_VARIABLES_FROM,
            _ => ACCEPTED_FROM.iter().find(|(_, names)| names.contains(&name))?.0,
        };
        (self.server? < first).then_some(first)
    }

    fn new(provider: &str, functions: Vec<&'static Function>) -> Libraries {
        let mut by_name = HashMap::<_, Vec<_>>::new();
        for function in &functions {
            by_name.entry(function.name()).or_default().push(*function);
        }
        let overloads = Overloads::new(functions.iter().map(|function| function.signature));
        Libraries { provider: provider.to_owned(), functions, by_name, overloads, server: None }
    }

    /// These functions and `more`, for a language that no API server has to store. Its expressions also have
    /// `cel.bind`, may call `orValue` on any value, and get only the coarse type check.
    pub fn extended(&self, provider: &'static str, more: &'static [Function]) -> Libraries {
        Libraries::new(provider, self.all().chain(more).collect())
    }

    pub(crate) fn is_extended(&self) -> bool {
        self.server.is_none()
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = &'static Function> + use<'_> {
        self.functions.iter().copied()
    }

    /// The overloads of a function.
    pub(crate) fn named(&self, name: &str) -> impl Iterator<Item = &'static Function> + use<'_> {
        self.by_name.get(name).into_iter().flatten().copied()
    }
}
