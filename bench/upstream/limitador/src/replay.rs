//! Makes the calls that wasm-shim makes for each request, as limitador-server passes them to the crate.

use crate::clock;
use limitador::RateLimiter;
use limitador::limit::{Context, Limit, Namespace};
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};
use std::error::Error;

/// More counters than any trial has, so that none is evicted.
const CACHE_SIZE: u64 = 1_000_000;

#[derive(Deserialize)]
pub struct Trial {
    /// The entries of Limitador's limits file.
    limits: Vec<Limit>,
    senders: Vec<Sender>,
    /// Arrival and latency in nanoseconds, sender, and tokens (negative if the response has no usage).
    requests: Vec<(i64, i64, usize, i64)>,
}

#[derive(Deserialize)]
struct Sender {
    domain: String,
    calls: Vec<Call>,
}

/// One call covers all the request limits that apply, and each token limit has a call of its own.
#[derive(Deserialize)]
struct Call {
    tokens: bool,
    descriptor: HashMap<String, String>,
}

impl Call {
    fn context(&self) -> Context<'static> {
        let mut context = Context::default();
        context.list_binding("descriptors".into(), vec![self.descriptor.clone()]);
        context
    }
}

/// A window that is open in one of Limitador's counters.
#[derive(Serialize)]
pub struct Window {
    limit: String,
    /// In microseconds.
    start: i64,
    allowed: u64,
    remaining: u64,
}

impl Trial {
    /// Returns a number for each request, with bit i set if its sender's call i was over the limit.
    pub fn verdicts(self) -> Result<Vec<u32>, Box<dyn Error>> {
        self.run(|_, _, _| Ok(()))
    }

    /// Returns the windows that are open on each request's route when it arrives.
    pub fn windows(self) -> Result<Vec<Vec<Window>>, Box<dyn Error>> {
        let mut all = Vec::new();
        self.run(|limiter, domain, at| {
            let counters = limiter.get_counters(domain)?;
            let open = counters.iter().filter_map(|counter| {
                let age = counter.window() - counter.expires_in()?;
                Some(Window {
                    limit: counter.limit().name()?.into(),
                    start: at / 1000 - age.as_micros() as i64,
                    allowed: counter.max_value(),
                    remaining: counter.remaining()?,
                })
            });
            all.push(open.collect());
            Ok(())
        })?;
        Ok(all)
    }

    fn run(
        self,
        mut on_arrival: impl FnMut(&RateLimiter, &Namespace, i64) -> Result<(), Box<dyn Error>>,
    ) -> Result<Vec<u32>, Box<dyn Error>> {
        clock::set(0);
        let limiter = RateLimiter::new(CACHE_SIZE);
        limiter.configure_with(self.limits)?;
        let domains: Vec<Namespace> = self.senders.iter().map(|s| s.domain.as_str().into()).collect();
        let contexts: Vec<Vec<Context>> =
            self.senders.iter().map(|s| s.calls.iter().map(Call::context).collect()).collect();

        let mut responses = BinaryHeap::<Reverse<(i64, usize, usize, u64)>>::new();
        let mut verdicts = Vec::new();
        for (at, latency, sender, tokens) in self.requests {
            while let Some(&Reverse((end, sender, call, hits))) = responses.peek()
                && end <= at
            {
                responses.pop();
                clock::set(end);
                limiter.update_counters(&domains[sender], &contexts[sender][call], hits)?;
            }

            // The calls run in parallel, so none is spared by another's verdict.
            clock::set(at);
            on_arrival(&limiter, &domains[sender], at)?;
            let calls = &self.senders[sender].calls;
            let mut verdict = 0;
            for (i, call) in calls.iter().enumerate() {
                let (domain, context) = (&domains[sender], &contexts[sender][i]);
                let result = if call.tokens {
                    limiter.is_rate_limited(domain, context, 1)?
                } else {
                    limiter.check_rate_limited_and_update(domain, context, 1)?
                };
                verdict |= u32::from(result.limited) << i;
            }
            verdicts.push(verdict);

            if let (0, Ok(tokens)) = (verdict, u64::try_from(tokens)) {
                let hits = tokens.max(1); // the server cannot tell 0 from unset
                for i in (0..calls.len()).filter(|&i| calls[i].tokens) {
                    responses.push(Reverse((at + latency, sender, i, hits)));
                }
            }
        }
        Ok(verdicts)
    }
}
