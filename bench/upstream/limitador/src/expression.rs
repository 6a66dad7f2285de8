//! Evaluates an expression as the gateway does.

use crate::strings;
use cel::parser::Parser;
use cel::{Context, Value};
use serde::Deserialize;
use serde_json::Value as Json;
use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};

#[derive(Deserialize)]
pub struct Trial {
    expression: String,
    /// The variables of each request.
    requests: Vec<HashMap<String, Json>>,
}

impl Trial {
    /// Returns "true", "false", "text " and the text, "fails" or "crashes" for each request.
    pub fn run(self) -> Vec<String> {
        let Ok(tree) = Parser::new().enable_optional_syntax(true).parse(&self.expression) else {
            return vec!["does not parse".into(); self.requests.len()];
        };
        let mut functions = Context::default();
        strings::add_to(&mut functions);
        let outcome = |variables: &HashMap<String, Json>| {
            let mut context = functions.new_inner_scope();
            for (name, json) in variables {
                context.add_variable_from_value(name, value(json, name == "auth"));
            }
            match catch_unwind(AssertUnwindSafe(|| Value::resolve(&tree, &context))) {
                Err(_) => "crashes".into(),
                Ok(Ok(Value::Bool(truth))) => truth.to_string(),
                Ok(Ok(Value::String(text))) => format!("text {text}"),
                _ => "fails".into(),
            }
        };
        self.requests.iter().map(outcome).collect()
    }
}

/// What an AuthPolicy exports arrives as a protobuf Struct, whose only numbers are doubles.
fn value(json: &Json, doubles: bool) -> Value {
    match json {
        Json::Null => Value::Null,
        Json::Bool(truth) => Value::Bool(*truth),
        Json::Number(number) => match number.as_i64() {
            Some(whole) if !doubles => Value::Int(whole),
            _ => number.as_f64().map_or(Value::Null, Value::Float),
        },
        Json::String(text) => text.as_str().into(),
        Json::Array(list) => list.iter().map(|item| value(item, doubles)).collect::<Vec<_>>().into(),
        Json::Object(map) => {
            map.iter().map(|(key, item)| (key.clone(), value(item, doubles))).collect::<HashMap<_, _>>().into()
        }
    }
}
