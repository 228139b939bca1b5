//! Reads `[replicas]`.

use jiff::SignedDuration;
use sayso_workflow::document::Entry;

use super::ReplicasConfig;
use super::read::Reader;

impl Reader<'_> {
    pub(super) fn replicas(&mut self, entry: &Entry) -> Option<ReplicasConfig> {
        let fields = self.report.fields(&entry.value, "`[replicas]`", &["lease", "revision", "shared_workspace"])?;
        let (usual, sound) = (ReplicasConfig::default(), SignedDuration::from_secs(1)..=SignedDuration::from_hours(1));
        let lease = fields.get("lease").and_then(|it| match self.report.duration(it)? {
            lease if sound.contains(&lease) => Some(lease.unsigned_abs()),
            _ => self.report.wrong(it, "between a second and an hour"),
        });
        let revision = fields.get("revision").and_then(|it| self.report.number(it, 0..=u32::MAX.into()));
        Some(ReplicasConfig {
            lease: lease.unwrap_or(usual.lease),
            revision: revision.unwrap_or(usual.revision),
            shared_workspace: self.flag(fields, "shared_workspace"),
        })
    }
}
