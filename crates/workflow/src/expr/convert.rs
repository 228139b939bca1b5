//! Between JSON and CEL values, and the bounds on the values that come out.

use std::collections::HashMap;
use std::sync::Arc;

use cel::objects::Key;
use sayso_text::duration;
use serde_json::{Map, Value};

use crate::bounds::MOST_DEPTH;

const MOST_BYTES: usize = 32 << 20;

/// How much more one evaluation may produce. Without it, a loop could double its own result until memory runs out.
pub struct Allowance(usize);

impl Default for Allowance {
    fn default() -> Self {
        Self(MOST_BYTES)
    }
}

impl Allowance {
    /// Counts `value`, which will stand `depth` levels deep.
    pub fn take(&mut self, value: &Value, depth: usize) -> Result<(), String> {
        if depth > MOST_DEPTH {
            return Err(format!("the value is nested more than {MOST_DEPTH} levels deep"));
        }
        let keys = value.as_object().map_or(0, |fields| fields.keys().map(String::len).sum());
        let bytes = 16 + keys + value.as_str().map_or(0, str::len);
        self.0 = self.0.checked_sub(bytes).ok_or("the value is larger than 32 MiB")?;
        match value {
            Value::Array(items) => items.iter().try_for_each(|item| self.take(item, depth + 1)),
            Value::Object(fields) => fields.values().try_for_each(|item| self.take(item, depth + 1)),
            _ => Ok(()),
        }
    }
}

pub(super) fn to_cel(value: &Value) -> cel::Value {
    super::meter::note_copy(value);
    match value {
        Value::Null => cel::Value::Null,
        Value::Bool(flag) => cel::Value::Bool(*flag),
        // Whole numbers become `int` where they fit, since CEL will not add a `uint` to a literal.
        Value::Number(n) => match (n.as_i64(), n.as_u64()) {
            (Some(n), _) => cel::Value::Int(n),
            (_, Some(n)) => cel::Value::UInt(n),
            _ => cel::Value::Float(n.as_f64().unwrap_or(f64::NAN)),
        },
        Value::String(text) => cel::Value::String(Arc::new(text.clone())),
        Value::Array(items) => cel::Value::List(Arc::new(items.iter().map(to_cel).collect())),
        Value::Object(fields) => map_to_cel(fields.iter()),
    }
}

pub(super) fn map_to_cel<'a>(fields: impl Iterator<Item = (&'a String, &'a Value)>) -> cel::Value {
    let map: HashMap<_, _> = fields.map(|(key, value)| (Key::String(Arc::new(key.clone())), to_cel(value))).collect();
    cel::Value::Map(cel::objects::Map { map: Arc::new(map) })
}

pub(super) fn to_json(value: &cel::Value) -> Result<Value, String> {
    Ok(match value {
        cel::Value::Null => Value::Null,
        cel::Value::Bool(flag) => (*flag).into(),
        cel::Value::Int(n) => (*n).into(),
        cel::Value::UInt(n) => (*n).into(),
        cel::Value::Float(n) if n.is_finite() => (*n).into(),
        cel::Value::Float(_) => return Err("the result is not a finite number".into()),
        cel::Value::String(text) => text.as_str().into(),
        cel::Value::Timestamp(time) => time.to_rfc3339().into(),
        cel::Value::Duration(length) => {
            let length = jiff::SignedDuration::from_millis(length.num_milliseconds());
            format!("{}{}", if length.is_negative() { "-" } else { "" }, duration::describe(length)).into()
        }
        cel::Value::List(items) => items.iter().map(to_json).collect::<Result<_, _>>()?,
        cel::Value::Map(map) => {
            // CEL's maps have no order; sorting makes the same input give the same text.
            let mut entries: Vec<_> = map.map.iter().collect();
            entries.sort_by_key(|(key, _)| *key);
            let fields = entries.into_iter().map(|(key, value)| Ok((key.to_string(), to_json(value)?)));
            fields.collect::<Result<Map<_, _>, String>>()?.into()
        }
        other => match <&cel::objects::OptionalValue>::try_from(other) {
            Ok(optional) => optional.value().map_or(Ok(Value::Null), to_json)?,
            Err(_) => return Err(format!("a value of type {} cannot be kept as JSON", other.type_of())),
        },
    })
}
