//! Updates of StatefulSets and Jobs.

use super::RECREATE;
use super::change::Updater;
use crate::Gate;
use crate::apiserver::is_exported;

/// What a suspended Job's template may change before it first starts.
const SCHEDULING: [&str; 6] = [
    "metadata.labels",
    "metadata.annotations",
    "spec.nodeSelector",
    "spec.tolerations",
    "spec.schedulingGates",
    "spec.affinity.nodeAffinity",
];

pub fn stateful_set(update: &mut Updater<'_, '_>) {
    let way_out = "keep the old value, or delete the StatefulSet with --cascade=orphan, which keeps its Pods and claims, and create it again";
    let spec = update.object.field("spec");
    for name in ["selector", "serviceName", "podManagementPolicy"] {
        update.fixed(spec.field(name), way_out);
    }
    // The server drops a template's type, and resets its status.
    update.fixed_except(spec.field("volumeClaimTemplates"), &["apiVersion", "kind"], way_out);
}

pub fn job(update: &mut Updater<'_, '_>) {
    let (job, spec) = (update.object, update.object.field("spec"));
    let is_suspended = spec.old.get("suspend").as_bool() == Some(true);
    let has_started = !job.old.at(&["status", "startTime"]).is_null();
    let is_waiting =
        is_suspended && (!has_started || update.platform.has(Gate::MutableSchedulingDirectivesForSuspendedJobs));
    let mut mutable = if is_waiting { SCHEDULING.to_vec() } else { Vec::new() };
    if is_suspended && update.platform.has(Gate::MutablePodResourcesForSuspendedJobs) {
        mutable.extend(["spec.containers.resources", "spec.initContainers.resources"]);
    }
    let mut refused = spec.field("template").differences(&mutable);
    for name in ["selector", "completionMode", "podFailurePolicy", "backoffLimitPerIndex", "managedBy", "successPolicy"]
    {
        refused.extend(spec.field(name).differences(&[]));
    }
    let completions = spec.field("completions");
    let is_elastic =
        spec.new.get("completionMode").text() == "Indexed" && *completions.new == *spec.new.get("parallelism");
    if !is_elastic {
        refused.extend(completions.differences(&[]));
    }
    let may_be_gone = !is_exported(job.old) && !spec.old.get("ttlSecondsAfterFinished").is_null();
    for change in refused {
        if may_be_gone {
            update.warn(
                change,
                "ttlSecondsAfterFinished has deleted the old Job by then; otherwise give this one a new name",
            );
        } else {
            update.refuse(change, RECREATE);
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::apiserver::testing::assert_updates;

    #[test]
    fn stateful_sets() {
        let storage = "volumeClaimTemplates[0].spec.resources.requests.storage";
        let cases = format!(
            "
            replicas = 7 => ok
            serviceName = other
            {storage} = 1Gi -> {storage} = 2Gi
            {storage} = 1Gi -> {storage} = 1073741824 => ok"
        );
        assert_updates("StatefulSet", "spec", &cases);
    }

    #[test]
    fn jobs() {
        assert_updates(
            "Job",
            "spec",
            "
            backoffLimit = 9 => ok
            template.spec.containers[0].image = other
            template.spec.containers[0].env = [{name: A, value: old}] -> template.spec.containers[0].env[0].value = new
            template.spec.nodeSelector.a = b
            suspend = true -> template.spec.nodeSelector.a = b => ok
            ttlSecondsAfterFinished = 5 -> template.spec.containers[0].image = other",
        );
    }
}
