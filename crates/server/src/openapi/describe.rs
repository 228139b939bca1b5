//! What each extractor and each reply adds to the description of its route.

use axum::extract::State;
use axum::extract::ws::WebSocketUpgrade;
use axum::http::HeaderMap;
use axum::response::NoContent;
use axum::{Extension, Json};
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::{Value, json};

use crate::extract::{Body, Bytes, Caller, IdempotencyKey, Path, Query};
use crate::read_queue::ReadTurn;
use crate::reply::{Accepted, Created, Ended, EventStream, Metrics, OrStream, Upgrade, WithHeaders};

const JSON: &str = "application/json";

pub struct Operation<'a> {
    pub(super) json: Value,
    pub(super) replies: &'a mut SchemaGenerator,
}

impl Operation<'_> {
    pub(super) fn parameter(&mut self, name: &str, place: &str, is_required: bool, schema: Value) {
        let mut all = self.json["parameters"].as_array().cloned().unwrap_or_default();
        all.push(json!({ "name": name, "in": place, "required": is_required, "schema": schema }));
        self.json["parameters"] = all.into();
    }

    pub(super) fn reply<T: JsonSchema>(&mut self, status: &str, description: &str, media_type: &str) {
        self.empty_reply(status, description);
        self.json["responses"][status]["content"][media_type]["schema"] = self.replies.subschema_for::<T>().into();
    }

    fn empty_reply(&mut self, status: &str, description: &str) {
        self.json["responses"][status]["description"] = description.into();
    }

    fn body(&mut self, schema: Value) {
        let is_required = schema.get("required").is_some();
        self.json["requestBody"] = json!({ "required": is_required, "content": { JSON: { "schema": schema } } });
    }
}

fn input_schema<T: JsonSchema>() -> Value {
    SchemaSettings::draft2020_12().with(|it| it.inline_subschemas = true).into_generator().subschema_for::<T>().into()
}

pub trait Describe {
    fn describe(_: &mut Operation<'_>) {}
}

/// A handler whose arguments are `A`.
pub trait Signature<A> {
    fn describe(operation: &mut Operation<'_>);
}

macro_rules! signatures {
    ($($first:ident $($rest:ident)*)?) => {
        impl<H, R, $($first: Describe, $($rest: Describe),*)?> Signature<($($first, $($rest),*)?)> for H
        where
            H: Fn($($first, $($rest),*)?) -> R,
            R: Future<Output: Describe>,
        {
            fn describe(operation: &mut Operation<'_>) {
                $($first::describe(operation); $($rest::describe(operation);)*)?
                R::Output::describe(operation);
            }
        }
        $(signatures!($($rest)*);)?
    };
}
signatures!(A B C D E F G);

impl Describe for Caller {}
impl Describe for HeaderMap {}
impl Describe for ReadTurn {}
impl Describe for WebSocketUpgrade {}
impl<T> Describe for State<T> {}
impl<T> Describe for Path<T> {}
impl<T> Describe for Option<Extension<T>> {}

impl<T: JsonSchema> Describe for Query<T> {
    fn describe(operation: &mut Operation<'_>) {
        let all = input_schema::<T>();
        for (name, schema) in all["properties"].as_object().into_iter().flatten() {
            let (is_required, mut schema) =
                (all["required"].as_array().is_some_and(|it| it.contains(&json!(name))), schema.clone());
            // A query has no null.
            if let Some(kind) = schema["type"].get(0).cloned() {
                schema["type"] = kind;
            }
            schema
                .get_mut("enum")
                .and_then(Value::as_array_mut)
                .into_iter()
                .for_each(|all| all.retain(|it| !it.is_null()));
            operation.parameter(name, "query", is_required, schema);
        }
    }
}

impl Describe for IdempotencyKey {
    fn describe(operation: &mut Operation<'_>) {
        operation.parameter("Idempotency-Key", "header", false, json!({ "type": "string" }));
    }
}

impl<T: JsonSchema> Describe for Body<T> {
    fn describe(operation: &mut Operation<'_>) {
        operation.body(input_schema::<T>());
    }
}

impl<T: JsonSchema> Describe for Bytes<T> {
    fn describe(operation: &mut Operation<'_>) {
        operation.body(input_schema::<T>());
    }
}

impl<T: Describe, E> Describe for Result<T, E> {
    fn describe(operation: &mut Operation<'_>) {
        T::describe(operation);
    }
}

impl<T: Describe> Describe for WithHeaders<T> {
    fn describe(operation: &mut Operation<'_>) {
        T::describe(operation);
    }
}

macro_rules! replies {
    ($($reply:ident: $status:literal $description:literal;)+) => {$(
        impl<T: JsonSchema> Describe for $reply<T> {
            fn describe(operation: &mut Operation<'_>) {
                operation.reply::<T>($status, $description, JSON);
            }
        }
    )+};
}
replies! {
    Json: "200" "Done";
    OrStream: "200" "Done";
    Created: "201" "Made";
    Accepted: "202" "Begun";
}

impl Describe for () {
    fn describe(operation: &mut Operation<'_>) {
        operation.empty_reply("200", "Done");
    }
}

impl Describe for NoContent {
    fn describe(operation: &mut Operation<'_>) {
        operation.empty_reply("204", "Done");
    }
}

impl Describe for Ended {
    fn describe(operation: &mut Operation<'_>) {
        NoContent::describe(operation);
        operation.reply::<Self>("200", "Done, and access that they gave to others has ended too", JSON);
    }
}

impl Describe for Upgrade {
    fn describe(operation: &mut Operation<'_>) {
        operation.empty_reply("101", "A WebSocket follows");
    }
}

impl Describe for EventStream {
    fn describe(operation: &mut Operation<'_>) {
        operation.reply::<String>("200", "Server-sent events", "text/event-stream");
    }
}

impl Describe for Metrics {
    fn describe(operation: &mut Operation<'_>) {
        operation.reply::<String>("200", "Done", "text/plain");
    }
}
