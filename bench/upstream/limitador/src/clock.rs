//! A virtual clock. Limitador calls `SystemTime::now()` and has no hook, so this takes the place of
//! the C library's `clock_gettime`. It suits 64-bit Linux and macOS.

use std::ffi::c_int;
use std::sync::atomic::{AtomicI64, Ordering};

const CLOCK_REALTIME: c_int = 0;
const ORIGIN_SECONDS: i64 = 1_800_000_000;
const SECOND: i64 = 1_000_000_000;

static NOW: AtomicI64 = AtomicI64::new(0);

/// Sets the time, in nanoseconds since the start of a trial.
pub fn set(at: i64) {
    NOW.store(at, Ordering::Relaxed);
}

#[repr(C)]
struct Timespec {
    seconds: i64,
    nanoseconds: i64,
}

/// The monotonic clock stands still, since only the cache's housekeeping reads it.
#[unsafe(no_mangle)]
unsafe extern "C" fn clock_gettime(clock: c_int, time: *mut Timespec) -> c_int {
    let now = if clock == CLOCK_REALTIME { NOW.load(Ordering::Relaxed) } else { 0 };
    let now = Timespec { seconds: ORIGIN_SECONDS + now / SECOND, nanoseconds: now % SECOND };
    // SAFETY: the caller passes room for one timespec, as C requires.
    unsafe { time.write(now) };
    0
}
