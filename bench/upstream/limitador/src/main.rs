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
    Evaluate(expression::Trial),
}

fn main() -> Result<(), Box<dyn Error>> {
    for line in std::io::stdin().lines() {
        let answer = match serde_json::from_str(&line?)? {
            Question::Replay(trial) => serde_json::to_string(&trial.run()?)?,
            Question::Evaluate(trial) => serde_json::to_string(&trial.run())?,
        };
        println!("{answer}");
    }
    Ok(())
}
