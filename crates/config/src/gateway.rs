//! Reads `[gateway]`.

use sayso_workflow::document::Entry;

use super::GatewayConfig;
use super::read::Reader;

impl Reader<'_> {
    pub fn gateway(&mut self, entry: &Entry) -> Option<GatewayConfig> {
        let keys = ["hold", "refuse_for", "most_pending", "trust_forms"];
        let fields = self.report.fields(&entry.value, "`[gateway]`", &keys)?;
        let usual = GatewayConfig::default();
        let hold = fields.get("hold").and_then(|it| self.report.duration(it));
        let refuse_for = fields.get("refuse_for").and_then(|it| self.report.duration(it));
        let most_pending = fields.get("most_pending").and_then(|it| self.report.number(it, 1..=10_000));
        Some(GatewayConfig {
            hold: hold.map_or(usual.hold, |hold| hold.unsigned_abs()),
            refuse_for: refuse_for.unwrap_or(usual.refuse_for),
            most_pending: most_pending.unwrap_or(usual.most_pending),
            trust_forms: self.strings(fields, "trust_forms"),
        })
    }
}
