// Package bucket gives the verdicts of x/time/rate's token bucket, faster.
//
// Kubernetes uses x/time/rate, so its rounding must decide every close call. But
// it takes a lock and works in floats for each event, which would be most of a
// replay's time (see BenchmarkSpend). Here it is called only when a call is close.
package bucket

import (
	"time"

	"golang.org/x/time/rate"

	"github.com/ratelab/ratelab/internal/bitset"
	"github.com/ratelab/ratelab/limiter"
)

// Times are offsets from a fixed instant. One with a monotonic reading makes
// time.Time's arithmetic cheapest; its value affects no verdict.
var epoch = time.Now()

// The shortcuts apply only outside these margins.
const (
	emptyMargin        = time.Microsecond
	fullMarginPerToken = 2 * time.Nanosecond
)

// Params are what all the buckets of one limit share. They measure a bucket by
// its debt: the time that it needs to become full.
type Params struct {
	limit    rate.Limit
	burst    int
	perToken float64       // nanoseconds to refill one token
	rounding time.Duration // added to a debt, so that it is never too low
	cost     time.Duration // the debt of one token, with that rounding

	surelyAllowed time.Duration // with no more debt than this, a token is certainly there
	surelyDenied  time.Duration // with more than this, there certainly is none
}

// NewParams returns those of buckets that hold burst tokens, and regain qps each second.
func NewParams(qps float64, burst int32) *Params {
	p := &Params{limit: rate.Limit(qps), burst: int(burst), perToken: 1e9 / qps}
	// x/time/rate counts tokens in a float64, which is coarser the larger the burst.
	p.rounding = time.Duration(p.perToken*float64(burst)*0x1p-50) + fullMarginPerToken
	p.cost = time.Duration(p.perToken) + p.rounding
	lastToken := time.Duration(float64(burst-1) * p.perToken)
	p.surelyAllowed = max(0, lastToken-p.rounding-emptyMargin)
	// Each deferred event has rounded the debt up.
	p.surelyDenied = lastToken + 2*(maxDeferred+2)*p.rounding + emptyMargin
	return p
}

// Burst returns how many tokens a full bucket holds.
func (p *Params) Burst() int { return p.burst }

// maxDeferred is how many calls to its rate.Limiter a bucket may put off. It
// makes a bucket three cache lines long.
const maxDeferred = 20

// synced is set in Bucket.state once the rate.Limiter has been called since the bucket was last full.
const synced = 1 << 8

// A Bucket is a rate.Limiter that is called only for a close call. The zero Bucket is full.
//
// Calls to the rate.Limiter are put off while a token is certainly available. If
// the bucket refills first, they cannot change its state, so they are skipped.
type Bucket struct {
	fullAt   time.Duration // from this on it is certainly full
	state    int64         // how many of deferred are in use, plus synced
	limiter  *rate.Limiter
	deferred [maxDeferred + 1]time.Duration // the last is written but never used
}

// Fill makes the bucket full.
func (b *Bucket) Fill() { b.fullAt = 0 }

// A Ref sends an event to a bucket. It is twice the bucket's index, plus 1 if the bucket is to start full.
type Ref int32

// None is the Ref of an event that does not reach the limiter.
const None Ref = -1

// At refers to the bucket with an index.
func At(index int32) Ref { return Ref(2 * index) }

// RefilledIf refers to the same bucket, made full first if it has passed to a new key.
func (r Ref) RefilledIf(isNewKey bool) Ref { return r + Ref(bitset.Bit(isNewKey)) }

// Index returns the bucket's index.
func (r Ref) Index() int32 { return int32(r >> 1) }

// StateMask is 0 if the bucket is to start full, and otherwise all ones.
func (r Ref) StateMask() time.Duration { return time.Duration(r&1) - 1 }

// Spend takes a token for each of up to 64 events, and returns a bit for each that found none.
//
// Whether a bucket is full, has tokens or is empty is as good as random, so the
// loop uses masks (all ones for true) where branches would be mispredicted.
func (p *Params) Spend(buckets []Bucket, events []limiter.Event, refs []Ref) (rejected uint64) {
	refs = refs[:len(events)]
	for i, ref := range refs {
		if ref == None {
			continue
		}
		b, at := &buckets[ref.Index()], events[i].At
		debt := b.fullAt&ref.StateMask() - at
		notFull := -debt >> 63
		debt &= notFull
		state := b.state & int64(notFull)
		deferred := time.Duration(uint8(state))
		denied := (p.surelyDenied - debt) >> 63
		// This is negative if a token may be missing, or if no more calls can be put off.
		unsure := (p.surelyAllowed - debt) | (maxDeferred - 1 - deferred)
		if unsure&^denied < 0 {
			if !b.allow(p, at) {
				rejected |= 1 << (i & 63)
			}
			continue
		}
		b.deferred[deferred] = at
		b.state = state + 1 + int64(denied)
		b.fullAt = at + debt + p.cost&^denied
		rejected |= uint64(denied&1) << (i & 63)
	}
	return rejected
}

// SpendRoughly follows a bucket of which only the time when it is full is kept.
// It returns 1 if an event would certainly be rejected, and otherwise 0.
func (p *Params) SpendRoughly(fullAt *time.Duration, at time.Duration) int64 {
	from := max(*fullAt, at)
	denied := (p.surelyDenied - (from - at)) >> 63
	*fullAt = from + (p.cost-p.rounding)&^denied
	return int64(denied & 1)
}

// CanSpendRoughly reports whether SpendRoughly, which counts whole nanoseconds, keeps the rate within 1 in 50,000.
func (p *Params) CanSpendRoughly() bool { return p.perToken >= 50_000 }

// allow lets the rate.Limiter decide an event.
func (b *Bucket) allow(p *Params, at time.Duration) bool {
	allowed := b.sync(p).AllowN(epoch.Add(at), 1)
	b.measureDebt(p, at)
	return allowed
}

// measureDebt takes the debt afresh from the rate.Limiter. It must follow every sync,
// because surelyDenied allows only for the roundings of the calls that are still put off.
func (b *Bucket) measureDebt(p *Params, at time.Duration) {
	missing := float64(p.burst) - b.limiter.TokensAt(epoch.Add(at))
	b.fullAt = at + time.Duration(missing*p.perToken) + p.rounding
}

// sync makes the calls that were put off, and returns the rate.Limiter.
func (b *Bucket) sync(p *Params) *rate.Limiter {
	if b.limiter == nil {
		b.limiter = new(rate.Limiter)
	}
	if b.state&synced == 0 {
		*b.limiter = *rate.NewLimiter(p.limit, p.burst) // in place, so as not to allocate
	}
	for _, at := range b.deferred[:uint8(b.state)] {
		b.limiter.AllowN(epoch.Add(at), 1)
	}
	b.state = synced
	return b.limiter
}

// Tokens returns how many tokens the bucket holds.
func (b *Bucket) Tokens(p *Params, at time.Duration) float64 {
	if at >= b.fullAt {
		return float64(p.burst)
	}
	deferred := uint8(b.state)
	b.sync(p)
	if deferred > 0 {
		b.measureDebt(p, b.deferred[deferred-1])
	}
	return b.limiter.TokensAt(epoch.Add(at))
}
