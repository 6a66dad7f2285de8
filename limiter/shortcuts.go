package limiter

// IndependentKeys is what a Group may implement, so that one of its keys can be replayed without the others.
type IndependentKeys interface {
	// KeysAreIndependent reports whether the events of one key never change the verdicts or the level of another.
	KeysAreIndependent() bool
}

// An Approximator is a Group that can go faster when its events' times are themselves only a guess.
type Approximator interface {
	// Approximate, called before any other method, lets a call that is closer than about a microsecond go either way.
	// Remaining and Stats then mean nothing.
	Approximate()
}
