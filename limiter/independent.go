package limiter

// IndependentKeys is what a Group may implement, so that one of its keys can be replayed without the others.
type IndependentKeys interface {
	// KeysAreIndependent reports whether the events of one key never change the verdicts or the level of another.
	KeysAreIndependent() bool
}
