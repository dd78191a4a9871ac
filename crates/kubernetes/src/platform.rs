//! The cluster that is assumed: its Kubernetes version and feature gates.
//!
//! What differs between versions belongs in the table here. Rules ask the [`Platform`] that they are given.

use std::fmt;

use porteiro_cel::{KUBERNETES_1_34, Libraries};

macro_rules! gates {
    ($($name:ident),* $(,)?) => {
        /// The feature gates that change a verdict, under Kubernetes' own names.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Gate { $($name),* }

        impl Gate {
            pub const ALL: &[Gate] = &[$(Gate::$name),*];

            pub fn name(self) -> &'static str {
                match self { $(Gate::$name => stringify!($name)),* }
            }
        }
    };
}

gates! {
    ClusterTrustBundleProjection,
    ContainerRestartRules,
    ContainerStopSignals,
    CoordinatedLeaderElection,
    CRDValidationRatcheting,
    CrossNamespaceVolumeDataSource,
    EnvFiles,
    HostnameOverride,
    HPAConfigurableTolerance,
    HPAScaleToZero,
    ImageVolume,
    MaxUnavailableStatefulSet,
    MutableCSINodeAllocatableCount,
    MutablePodResourcesForSuspendedJobs,
    PodCertificateRequest,
    SELinuxMount,
}

struct Release {
    minor: u8,
    gates_on_by_default: &'static [Gate],
    cel_libraries: fn() -> &'static Libraries,
}

const V1_34: Release =
    Release { minor: 34, gates_on_by_default: &[Gate::CRDValidationRatcheting], cel_libraries: || &KUBERNETES_1_34 };

#[derive(Clone, Copy)]
pub struct Platform {
    release: &'static Release,
    /// One bit for each [`Gate`] that is on.
    gates: u64,
}

/// The newest release, with its default gates.
impl Default for Platform {
    fn default() -> Self {
        Platform::of(&V1_34)
    }
}

impl Platform {
    fn of(release: &'static Release) -> Platform {
        let all_off = Platform { release, gates: 0 };
        release.gates_on_by_default.iter().fold(all_off, |platform, gate| platform.with_gate(*gate))
    }

    /// The same cluster with one more gate on.
    #[must_use]
    pub fn with_gate(self, gate: Gate) -> Platform {
        Platform { gates: self.gates | 1 << gate as u8, ..self }
    }

    #[must_use]
    pub fn without_gate(self, gate: Gate) -> Platform {
        Platform { gates: self.gates & !(1 << gate as u8), ..self }
    }

    pub fn minor(self) -> u8 {
        self.release.minor
    }

    /// Such as `v1.34.0`.
    pub fn version(self) -> String {
        format!("v1.{}.0", self.release.minor)
    }

    pub fn has(self, gate: Gate) -> bool {
        self.gates & 1 << gate as u8 != 0
    }

    pub fn cel_libraries(self) -> &'static Libraries {
        (self.release.cel_libraries)()
    }
}

/// `Kubernetes 1.34`.
impl fmt::Display for Platform {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "Kubernetes 1.{}", self.release.minor)
    }
}
