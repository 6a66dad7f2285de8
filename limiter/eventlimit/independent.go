package eventlimit

// KeysAreIndependent is true unless one key can evict another from the cache.
func (g *group) KeysAreIndependent() bool { return g.caches == nil }
