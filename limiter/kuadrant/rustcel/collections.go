package rustcel

import (
	"slices"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
)

// contents lists a list's elements or a map's keys.
func contents(v traits.Iterable) []ref.Val {
	var all []ref.Val
	for each := v.Iterator(); each.HasNext() == types.True; {
		all = append(all, each.Next())
	}
	return all
}

// equal compares the keys of maps as hasKey does, and finds no optional value equal to anything.
func equal(a, b ref.Val) bool {
	switch a := a.(type) {
	case traits.Mapper:
		b, ok := b.(traits.Mapper)
		return ok && a.Size() == b.Size() && !slices.ContainsFunc(contents(a), func(key ref.Val) bool {
			return hasKey(b, key) != types.True || !equal(a.Get(key), b.Get(key))
		})
	case traits.Lister:
		b, ok := b.(traits.Lister)
		return ok && a.Size() == b.Size() && slices.EqualFunc(contents(a), contents(b), equal)
	case *types.Optional:
		return false
	}
	return a.Equal(b) == types.True
}

// asKey fails on what cannot be a map's key, such as null or 1.0.
func asKey(v ref.Val) ref.Val {
	switch v.(type) {
	case types.String, types.Bool, types.Int, types.Uint:
		return v
	}
	return nil
}

// hasKey keeps 1 and 1u apart, and fails where asKey does.
func hasKey(m traits.Mapper, key ref.Val) ref.Val {
	switch key.(type) {
	case types.String, types.Bool:
		return m.Contains(key)
	case types.Int, types.Uint:
		return types.Bool(slices.Contains(contents(m), key))
	}
	return nil
}

func isIn(v, container ref.Val) ref.Val {
	switch container := container.(type) {
	case traits.Mapper:
		return hasKey(container, v)
	case traits.Lister:
		return types.Bool(slices.ContainsFunc(contents(container), func(e ref.Val) bool { return equal(e, v) }))
	}
	return nil
}

// element returns nil unless a list or a map has something at the key.
func element(container, key ref.Val) ref.Val {
	switch container := container.(type) {
	case traits.Mapper:
		if hasKey(container, key) == types.True {
			return container.Get(key)
		}
	case traits.Lister:
		if found := container.Get(key); key.Type() != types.DoubleType && !types.IsError(found) {
			return found
		}
	}
	return nil
}

func index(container, key ref.Val) ref.Val {
	if _, ok := container.(*types.Optional); ok {
		return optionalIndex(container, key)
	}
	return element(container, key)
}
