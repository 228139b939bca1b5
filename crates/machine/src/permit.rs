//! The one door to a tool.
//!
//! The gate makes a [`Clearance`]. It becomes a [`Permit`] only against the [`Receipt`] of the commit that stored the
//! intent, and a call consumes the permit. None of the three can be cloned or deserialised. Only an
//! allowed look-up may take a shorter way, [`Permit::for_lookup`].

use std::sync::Arc;

use sayso_policy::gate::{Gate, Screen, Verdict};
use sayso_workflow::tool::{Continuation, Impact, Tool};
use serde_json::Value;

use crate::id::RunId;

/// The right to make one call.
///
/// ```compile_fail
/// fn twice(permit: crate::permit::Permit) -> [crate::permit::Permit; 2] {
///     [permit.clone(), permit]
/// }
/// ```
///
/// ```compile_fail
/// let permit: crate::permit::Permit = serde_json::from_str("{}").unwrap();
/// ```
#[derive(Debug)]
pub struct Permit(Call, Bounds);

/// What a call must keep to while it runs.
#[derive(Debug, Default)]
pub struct Bounds {
    pub screen: Screen,
    /// For a command: it is confined, where the system can do that.
    pub is_confined: bool,
}

/// What a permit allows.
#[derive(Debug)]
pub struct Call {
    pub tool: Arc<Tool>,
    pub args: Value,
    /// Set when this call continues one that asked for input.
    pub continuation: Option<Continuation>,
}

impl Permit {
    /// The permit for a look-up that the rules allow, which needs no intent because it has no effects.
    pub fn for_lookup(gate: &Gate<'_>, call: Call) -> Option<Self> {
        let Call { tool, args, .. } = &call;
        let is_allowed = || tool.check_args(args).is_ok() && gate.judge(tool, args).verdict == Verdict::Allow;
        let bounds = Bounds { screen: gate.screen(&tool.name, args), is_confined: false };
        (tool.impact == Impact::Lookup && is_allowed()).then_some(Self(call, bounds))
    }

    /// Uses the permit up.
    pub fn into_call(self) -> (Call, Bounds) {
        (self.0, self.1)
    }

    /// Lets the tests of a tool call it without a run.
    #[cfg(feature = "test-permits")]
    pub fn for_tests(call: Call) -> Self {
        let is_confined = call.args["confined"] == true;
        Self(call, Bounds { is_confined, ..Bounds::default() })
    }
}

/// A call that passed the gate, and whose intent is record `seq` of its run.
#[derive(Debug)]
pub struct Clearance {
    pub(crate) call: Call,
    pub(crate) bounds: Box<Bounds>,
    pub(crate) run: RunId,
    pub(crate) seq: u64,
}

impl Clearance {
    pub fn tool(&self) -> &Tool {
        &self.call.tool
    }

    /// The permit, if `receipt` shows that the intent is on disk.
    pub fn redeem(self, receipt: &Receipt) -> Option<Permit> {
        (receipt.run == self.run && receipt.seq >= self.seq).then_some(Permit(self.call, *self.bounds))
    }
}

/// The store's word that a run's journal is durable up to a record.
#[derive(Debug)]
pub struct Receipt {
    run: RunId,
    seq: u64,
}

impl Receipt {
    /// Only a store may call this, after its commit; `clippy.toml` forbids it everywhere else.
    pub fn issue(run: RunId, seq: u64) -> Self {
        Self { run, seq }
    }
}
