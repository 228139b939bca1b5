//! A table of routes gives both the router and the OpenAPI document, which is made from the handlers' own types.

mod describe;

use axum::Router;
use axum::handler::Handler;
use axum::routing::{MethodFilter, on};
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use self::describe::Signature;
pub use self::describe::{Describe, Operation};
use crate::Api;
use crate::problem::Problem;

#[derive(Default)]
pub struct Routes {
    router: Router<Api>,
    routes: Vec<Route>,
}

struct Route {
    method: &'static str,
    path: &'static str,
    summary: &'static str,
    describe: fn(&mut Operation<'_>),
}

macro_rules! methods {
    ($($name:ident $filter:ident),+) => {$(
        pub fn $name<H, T, A>(mut self, path: &'static str, summary: &'static str, handler: H) -> Self
        where
            H: Handler<T, Api> + Signature<A>,
            T: 'static,
        {
            self.routes.push(Route { method: stringify!($name), path, summary, describe: H::describe });
            Self { router: self.router.route(path, on(MethodFilter::$filter, handler)), ..self }
        }
    )+};
}

impl Routes {
    methods!(get GET, post POST, put PUT, delete DELETE);

    pub fn and(mut self, other: Self) -> Self {
        self.routes.extend(other.routes);
        Self { router: self.router.merge(other.router), ..self }
    }

    pub fn into_router(self) -> Router<Api> {
        self.router
    }
}

/// The `open` routes need no token.
pub fn document(open: Routes, private: Routes) -> Value {
    let settings = SchemaSettings::draft2020_12().with(|it| it.definitions_path = "/components/schemas".into());
    let (mut replies, mut paths) = (settings.for_serialize().into_generator(), json!({}));
    for (route, is_open) in open.routes.iter().map(|it| (it, true)).chain(private.routes.iter().map(|it| (it, false))) {
        let words = route.path.split(|c: char| !c.is_ascii_alphanumeric()).filter(|it| !["", "v1"].contains(it));
        let id = [route.method].into_iter().chain(words).collect::<Vec<_>>().join("_");
        let names = route.path.split('/').filter_map(|it| it.strip_prefix('{')?.strip_suffix('}'));
        let mut operation =
            Operation { json: json!({ "operationId": id, "summary": route.summary }), replies: &mut replies };
        names.for_each(|name| operation.parameter(name, "path", true, json!({ "type": "string" })));
        (route.describe)(&mut operation);
        operation.reply::<Problem>("default", "What went wrong, and the cure", "application/problem+json");
        if is_open {
            operation.json["security"] = json!([]);
        }
        paths[route.path][route.method] = operation.json;
    }
    let mut schemas = replies.take_definitions(true);
    // What is said of a whole type is for those who work on the code.
    schemas.values_mut().filter_map(Value::as_object_mut).for_each(|schema| drop(schema.shift_remove("description")));
    json!({
        "openapi": "3.1.0",
        "info": { "title": "Sayso", "version": env!("CARGO_PKG_VERSION") },
        "security": [{ "token": [] }],
        "paths": paths,
        "components": { "schemas": schemas, "securitySchemes": { "token": { "type": "http", "scheme": "bearer" } } },
    })
}
