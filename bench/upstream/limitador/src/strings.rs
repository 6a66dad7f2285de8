//! Functions that behave as those that wasm-shim adds to CEL. They are not published as a crate.

use cel::extractors::{Arguments, This};
use cel::{Context, ExecutionError, Value};
use std::sync::Arc;

type Function = fn(&str, &[Value]) -> Option<Value>;

pub fn add_to(context: &mut Context) {
    let functions: [(&'static str, Function); 9] = [
        ("charAt", char_at),
        ("indexOf", |text, args| search(text, args, |rest, part, from| Some(from + rest.find(part)?))),
        // It counts from where the search began, and not from the start of the text.
        ("lastIndexOf", |text, args| search(text, args, |rest, part, _| rest.rfind(part))),
        ("lowerAscii", |text, _| Some(text.to_ascii_lowercase().into())),
        ("upperAscii", |text, _| Some(text.to_ascii_uppercase().into())),
        ("trim", |text, _| Some(text.trim().into())),
        ("replace", replace),
        ("split", split),
        ("substring", substring),
    ];
    for (name, function) in functions {
        context.add_function(name, move |This(text): This<Arc<String>>, Arguments(args): Arguments| {
            function(&text, &args).ok_or_else(|| ExecutionError::function_error(name, "bad arguments"))
        });
    }
    context.add_function("join", |This(list): This<Arc<Vec<Value>>>, Arguments(args): Arguments| {
        join(&list, &args).ok_or_else(|| ExecutionError::function_error("join", "bad arguments"))
    });
}

fn string(value: &Value) -> Option<&str> {
    if let Value::String(text) = value { Some(text) } else { None }
}

/// WebAssembly's sizes have 32 bits, and wasm-shim casts to them, so -1 is a very large number.
fn size(value: &Value) -> Option<usize> {
    match *value {
        Value::Int(n) => Some(n as u32 as usize),
        Value::UInt(n) => Some(n as u32 as usize),
        _ => None,
    }
}

fn char_at(text: &str, args: &[Value]) -> Option<Value> {
    let [index @ Value::Int(_), ..] = args else { return None };
    Some(text.chars().nth(size(index)?)?.to_string().into())
}

fn search(text: &str, args: &[Value], find: fn(&str, &str, usize) -> Option<usize>) -> Option<Value> {
    let found = match args {
        [part] => find(text, string(part)?, 0),
        [part, from] => match (string(part)?, size(from)?) {
            (_, from) if from >= text.len() => None,
            (part, from) => find(&text[from..], part, from), // inside a character, this panics as wasm-shim does
        },
        _ => return None,
    };
    Some(found.map_or(Value::Int(-1), |at| Value::UInt(at as u64)))
}

/// Returns the one argument that may be left, or no bound if there is none.
fn bound(rest: &[Value]) -> Option<usize> {
    match rest {
        [] => Some(usize::MAX),
        [n] => size(n),
        _ => None,
    }
}

fn replace(text: &str, args: &[Value]) -> Option<Value> {
    let [old, new, rest @ ..] = args else { return None };
    Some(text.replacen(string(old)?, string(new)?, bound(rest)?).into())
}

fn split(text: &str, args: &[Value]) -> Option<Value> {
    let [separator, rest @ ..] = args else { return None };
    Some(text.splitn(bound(rest)?, string(separator)?).map(Value::from).collect::<Vec<_>>().into())
}

fn substring(text: &str, args: &[Value]) -> Option<Value> {
    let (start, end) = match args {
        [start] => (size(start)?, text.chars().count()),
        [start, end] => (size(start)?, size(end)?),
        _ => return None,
    };
    (start <= end).then(|| text.chars().take(end).skip(start).collect::<String>().into())
}

fn join(list: &[Value], args: &[Value]) -> Option<Value> {
    let separator = args.first().map_or(Some(""), string)?;
    Some(list.iter().map(string).collect::<Option<Vec<_>>>()?.join(separator).into())
}
