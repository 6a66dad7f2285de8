package endpoint

import (
	"slices"
	"strings"
)

// A pointerTree holds some JSON pointers by their keys.
type pointerTree struct {
	children map[string]*pointerTree
	pointer  string // the one that ends here, if any does
	rank     int    // its position in the list

	longestKey int // set in the root
}

var unescapeKey = strings.NewReplacer("~1", "/", "~0", "~")

func newPointerTree(pointers ...string) *pointerTree {
	root := &pointerTree{children: map[string]*pointerTree{}}
	for rank, pointer := range slices.Backward(pointers) {
		node := root
		for _, key := range strings.Split(pointer, "/")[1:] {
			key = unescapeKey.Replace(key)
			root.longestKey = max(root.longestKey, len(key))
			if node.children[key] == nil {
				node.children[key] = &pointerTree{children: map[string]*pointerTree{}}
			}
			node = node.children[key]
		}
		node.pointer, node.rank = pointer, rank
	}
	return root
}
