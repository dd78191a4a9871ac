//! The cluster that is assumed: its Kubernetes version and feature gates.
//!
//! Rules ask the [`Platform`] that they are given. `data/README.md` lists the tables that a new version touches.

use std::fmt;
use std::ops::RangeInclusive;

use porteiro_cel::Libraries;

/// The `N` of each Kubernetes 1.N that porteiro knows.
pub const MINORS: RangeInclusive<u8> = 30..=37;

const DEFAULT_MINOR: u8 = 34;

/// For a gate that no release has on by default.
const NEVER: u8 = u8::MAX;

macro_rules! gates {
    ($($name:ident: $on_from:expr),* $(,)?) => {
        /// The feature gates that change a verdict, under Kubernetes' own names.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Gate { $($name),* }

        impl Gate {
            pub const ALL: &[Gate] = &[$(Gate::$name),*];

            pub fn name(self) -> &'static str {
                match self { $(Gate::$name => stringify!($name)),* }
            }

            fn on_from(self) -> u8 {
                match self { $(Gate::$name => $on_from),* }
            }
        }
    };
}

// Each with the first minor version that has it on by default.
gates! {
    ClusterTrustBundleProjection: 37,
    ContainerRestartRules: 35,
    ContainerStopSignals: NEVER,
    CoordinatedLeaderElection: NEVER,
    CRDValidationRatcheting: 30,
    CrossNamespaceVolumeDataSource: NEVER,
    CustomResourceFieldSelectors: 31,
    DRAConsumableCapacity: 36,
    DynamicResourceAllocation: 34,
    EnvFiles: 35,
    HostnameOverride: 35,
    HPAConfigurableTolerance: 35,
    HPAScaleToZero: 37,
    ImageVolume: 35,
    InPlacePodVerticalScaling: 33,
    JobManagedBy: 32,
    JobSuccessPolicy: 31,
    MatchLabelKeysInPodAffinity: 31,
    MatchLabelKeysInPodTopologySpreadSelectorMerge: 34,
    MaxUnavailableStatefulSet: 37,
    MutableCSINodeAllocatableCount: 35,
    MutablePodResourcesForSuspendedJobs: 36,
    MutableSchedulingDirectivesForSuspendedJobs: 36,
    PodCertificateRequest: 37,
    PodLevelResources: 34,
    PodLifecycleSleepActionAllowZero: 33,
    PreferSameTrafficDistribution: 34,
    ProcMountType: 33,
    RecursiveReadOnlyMounts: 31,
    RelaxedDNSSearchValidation: 33,
    RelaxedEnvironmentVariableValidation: 32,
    RelaxedServiceNameValidation: 36,
    SELinuxChangePolicy: 33,
    SELinuxMount: 37,
    ServiceTrafficDistribution: 31,
    StrictIPCIDRValidation: 36,
    SupplementalGroupsPolicy: 33,
    TaintTolerationComparisonOperators: NEVER,
    UserNamespacesHostNetworkSupport: NEVER,
    UserNamespacesSupport: 33,
    VolumeAttributesClass: 34,
}

const _: () = assert!(Gate::ALL.len() <= u64::BITS as usize);

#[derive(Clone, Copy, Default)]
pub struct Platform {
    /// `None` if nobody has named a version.
    named_minor: Option<u8>,
    /// One bit for each [`Gate`] that the user has switched.
    switched_on: u64,
    switched_off: u64,
}

impl Platform {
    /// The same switches on Kubernetes 1.`minor`, or on the nearest of [`MINORS`].
    #[must_use]
    pub fn with_minor(self, minor: u8) -> Platform {
        Platform { named_minor: Some(minor.clamp(*MINORS.start(), *MINORS.end())), ..self }
    }

    #[must_use]
    pub fn with_gate(self, gate: Gate) -> Platform {
        Platform { switched_on: self.switched_on | 1 << gate as u8, ..self }
    }

    #[must_use]
    pub fn without_gate(self, gate: Gate) -> Platform {
        let bit = 1 << gate as u8;
        Platform { switched_on: self.switched_on & !bit, switched_off: self.switched_off | bit, ..self }
    }

    pub fn minor(self) -> u8 {
        self.named_minor.unwrap_or(DEFAULT_MINOR)
    }

    /// False while the version is only the default, so that the real cluster may be of any.
    pub fn is_version_named(self) -> bool {
        self.named_minor.is_some()
    }

    /// Such as `v1.34.0`.
    pub fn version(self) -> String {
        format!("v1.{}.0", self.minor())
    }

    pub fn has(self, gate: Gate) -> bool {
        let bit = 1 << gate as u8;
        self.switched_on & bit != 0 || (self.switched_off & bit == 0 && gate.on_from() <= self.minor())
    }

    /// The other versions: the later ones and then the earlier ones, each from the nearest.
    pub fn other_versions(self) -> impl Iterator<Item = Platform> {
        let (later, earlier) = (self.minor() + 1..=*MINORS.end(), *MINORS.start()..self.minor());
        later.chain(earlier.rev()).map(move |minor| self.with_minor(minor))
    }

    pub fn cel_libraries(self) -> &'static Libraries {
        Libraries::of_kubernetes(self.minor())
    }
}

/// `Kubernetes 1.34`.
impl fmt::Display for Platform {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "Kubernetes 1.{}", self.minor())
    }
}

/// The minor version in `1.34`, `v1.34.2` or `v1.34.2-eks-4f8b1a2`, supported or not.
pub fn parse_minor(version: &str) -> Option<u8> {
    let rest = version.trim().trim_start_matches('v').strip_prefix("1.")?;
    rest.split(['.', '-', '+']).next()?.parse().ok()
}

/// As [`parse_minor`], for a version that a user has chosen.
pub fn parse_supported_minor(version: &str) -> Result<u8, String> {
    parse_minor(version).filter(|minor| MINORS.contains(minor)).ok_or_else(|| {
        format!("is not a version that porteiro knows; use one from 1.{} to 1.{}", MINORS.start(), MINORS.end())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_switch_overrides_the_default_of_every_version() {
        let (platform, gate) = (Platform::default(), Gate::ImageVolume);
        assert!(!platform.has(gate) && platform.with_minor(35).has(gate));
        assert!(platform.with_gate(gate).with_minor(31).has(gate));
        assert!(!platform.with_gate(gate).without_gate(gate).with_minor(37).has(gate));
    }

    #[test]
    fn versions_are_read_as_tools_print_them() {
        for version in ["1.31", "v1.31", "1.31.4", "v1.31.4+k3s1", "v1.31.4-eks-4f8b1a2", "1.31+"] {
            assert_eq!(parse_supported_minor(version), Ok(31), "{version}");
        }
        assert!(["1.3", "1.38", "2.31", "31", "latest", ""].iter().all(|other| parse_supported_minor(other).is_err()));
    }
}
