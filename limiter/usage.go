package limiter

// Usage says where a limiter finds the tokens in a real response, for a load to look in the same place.
type Usage struct {
	// Pointers returns JSON pointers for a sender's responses. The first that leads to a number gives the tokens.
	Pointers func(sender int32) []string
	// Diagnose says where the real limiter may have read the responses otherwise.
	Diagnose func(UsageSeen) []Finding
}

// UsageSeen counts the responses that reported tokens, by how they did.
type UsageSeen struct {
	ByPointer         map[string]int64
	NotSecondToLast   int64 // event streams with the usage in another event than the one before the last
	StreamOfOtherType int64 // streams whose content type is not text/event-stream
}
