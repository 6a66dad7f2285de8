package rustcel

import (
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
)

func optionalIndex(container, key ref.Val) ref.Val {
	if optional, ok := container.(*types.Optional); ok {
		if !optional.HasValue() {
			return optional
		}
		container = optional.GetValue()
	}
	if !container.Type().HasTrait(traits.IndexerType) {
		return nil
	}
	if found := element(container, key); found != nil {
		return types.OptionalOf(found)
	}
	return types.OptionalNone
}

// optionalSelect never finds a field absent, so unlike x[?'a'], x.?a is no guard.
func optionalSelect(container, field ref.Val) ref.Val {
	optional, chained := container.(*types.Optional)
	if chained {
		if !optional.HasValue() {
			return optional
		}
		container = optional.GetValue()
	}
	switch found := element(container, field); {
	case found != nil:
		return types.OptionalOf(found)
	case chained:
		return types.OptionalOf(types.OptionalNone)
	}
	return nil
}

func optionalUnlessZero(v ref.Val) ref.Val {
	if zeroer, ok := v.(traits.Zeroer); ok && zeroer.IsZeroValue() {
		return types.OptionalNone
	}
	return types.OptionalOf(v)
}

func hasValue(v ref.Val) ref.Val {
	if optional, ok := v.(*types.Optional); ok {
		return types.Bool(optional.HasValue())
	}
	return nil
}

func mustBeOptional(v ref.Val) *types.Optional {
	optional, ok := v.(*types.Optional)
	if !ok {
		stop(CrashesGateway, "call value, or and orValue only on an optional value, such as request.headers[?'x-team']")
	}
	return optional
}

func or(v, other ref.Val) ref.Val {
	if mustBeOptional(v).HasValue() {
		return v
	}
	return other
}

func orValue(v, other ref.Val) ref.Val {
	if optional := mustBeOptional(v); optional.HasValue() {
		return optional.GetValue()
	}
	return other
}
