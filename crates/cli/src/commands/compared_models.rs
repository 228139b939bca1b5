//! The models that `sayso eval` sets side by side.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use sayso_config::{Config, ModelConfig, ModelRole, Provider};
use sayso_models::Models;

use crate::args::ComparedModels;

/// Each chosen model once, ready to serve `role`. With none chosen, it is the role's own.
pub fn choose(config: &Config, role: ModelRole, chosen: &ComparedModels) -> Result<Vec<Arc<Models>>> {
    let mut all = match chosen.named.as_slice() {
        [] if chosen.all => [ModelConfig::default()].into_iter().chain(config.models().cloned()).collect(),
        [] => vec![config.model_for(role).clone()],
        named => named.iter().map(|name| find(config, name)).collect::<Result<_>>()?,
    };
    let mut seen = std::collections::HashSet::new();
    all.retain(|model| seen.insert(model.clone()));
    let ready = |model: ModelConfig| {
        let is_local = matches!(model.provider, Provider::Embedded | Provider::None);
        let models =
            Models::new(&Config { model, role_models: BTreeMap::new(), fallback_model: None, ..config.clone() });
        if is_local { Ok(models) } else { models.check(role).map(|()| models).map_err(Into::into) }
    };
    all.into_iter().map(ready).collect()
}

/// A provider that is configured lends its address and its key to another of its models.
fn find(config: &Config, given: &str) -> Result<ModelConfig> {
    if given == "default" {
        return Ok(config.model.clone());
    }
    if let Some(role) = ModelRole::named(given) {
        return Ok(config.model_for(role).clone());
    }
    let (provider, name) =
        given.split_once(':').map_or((given, None), |(provider, name)| (provider, Some(name.to_owned())));
    let provider = Provider::named(provider).ok_or_else(|| {
        anyhow!(
            "`{given}` is not a model; give `embedded`, `none`, `default`, a role such as `planner`, or PROVIDER:NAME"
        )
    })?;
    let same = || config.models().filter(|it| it.provider == provider);
    let base = same().find(|it| it.name == name).or_else(|| same().next()).cloned().unwrap_or_default();
    Ok(ModelConfig { provider, name: name.or(base.name.clone()), ..base })
}
