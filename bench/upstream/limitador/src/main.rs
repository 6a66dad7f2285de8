//! Reads one question in JSON from each line of standard input, and prints a line of JSON in answer.

mod clock;
mod expression;
mod replay;
mod strings;

use serde::Deserialize;
use std::error::Error;

#[derive(Deserialize)]
enum Question {
    Replay(replay::Trial),
    Windows(replay::Trial),
    Evaluate(expression::Trial),
    Body { text: String },
}

/// Names the first type that Rust can read a text as, in the order that wasm-shim tries for a field of a body.
fn number_type(text: &str) -> &'static str {
    let readable = [
        ("int", text.parse::<i64>().is_ok()),
        ("uint", text.parse::<u64>().is_ok()),
        ("double", text.parse::<f64>().is_ok()),
    ];
    readable.iter().find(|(_, ok)| *ok).map_or("string", |(name, _)| name)
}

fn main() -> Result<(), Box<dyn Error>> {
    for line in std::io::stdin().lines() {
        let answer = match serde_json::from_str(&line?)? {
            Question::Replay(trial) => serde_json::to_string(&trial.verdicts()?)?,
            Question::Windows(trial) => serde_json::to_string(&trial.windows()?)?,
            Question::Body { text } => serde_json::to_string(number_type(&text))?,
            Question::Evaluate(trial) => serde_json::to_string(&trial.run())?,
        };
        println!("{answer}");
    }
    Ok(())
}
