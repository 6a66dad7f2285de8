package events

import (
	"slices"

	"github.com/ratelab/ratelab/sim/explain/incident"
)

// firstUse is the reuse distance of a key's first event.
const firstUse = -1

// reuseDistances returns, for each event, how many other keys its server saw since the key's last event.
// A cache of that many buckets, or fewer, has evicted the key's bucket, and so gives it a full one.
func reuseDistances(log *incident.Log, buckets []incident.Bucket) []int32 {
	previous := make([]int32, len(log.Events))
	for _, b := range buckets {
		last := int32(firstUse)
		for _, i := range b.Events {
			previous[i], last = last, i
		}
	}
	distances := make([]int32, len(log.Events))
	positions := make([]int32, len(log.Events))
	// For each server, a mark at each event that is its key's latest so far.
	marks := make([]prefixSums, log.Traffic.Replicas)
	counts := make([]int32, log.Traffic.Replicas)
	for i := range log.Events {
		replica := log.Events[i].Replica
		positions[i] = counts[replica]
		counts[replica]++
	}
	for replica, count := range counts {
		marks[replica] = make(prefixSums, count+1)
	}
	keys := make([]int32, log.Traffic.Replicas)
	for i := range log.Events {
		replica := log.Events[i].Replica
		if last := previous[i]; last == firstUse {
			distances[i] = firstUse
			keys[replica]++
		} else {
			distances[i] = keys[replica] - marks[replica].upTo(positions[last])
			marks[replica].add(positions[last], -1)
		}
		marks[replica].add(positions[i], 1)
	}
	return distances
}

// prefixSums is a Fenwick tree.
type prefixSums []int32

func (p prefixSums) add(position, n int32) {
	for i := int(position) + 1; i < len(p); i += i & -i {
		p[i] += n
	}
}

func (p prefixSums) upTo(position int32) (sum int32) {
	for i := position + 1; i > 0; i -= i & -i {
		sum += p[i]
	}
	return sum
}

// cacheSizes lists, from the least up, the sizes at which the evictions in the buckets change.
// A full bucket rejects nothing, so it leaves out those that would have evicted one just before a rejection.
func (f *fitter) cacheSizes(buckets []incident.Bucket) []int32 {
	least := int32(1)
	occurs := make([]bool, len(f.limit.Keys.Names)+1)
	for _, b := range buckets {
		for _, i := range b.Events[1:] {
			occurs[f.distances[i]] = true
			if f.limit.Rejects(&f.limit.Log.Events[i]) {
				least = max(least, f.distances[i]+1-f.reordered)
			}
		}
	}
	sizes := []int32{least}
	for distance, does := range occurs {
		if does && int32(distance) >= least {
			sizes = append(sizes, int32(distance)+1)
		}
	}
	if f.reordered > 0 {
		sizes = append(sizes, sizes[len(sizes)-1]+f.reordered)
	}
	return slices.Compact(sizes)
}
