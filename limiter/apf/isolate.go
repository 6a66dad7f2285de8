package apf

import (
	"fmt"
	"slices"
	"strings"

	flowcontrol "k8s.io/api/flowcontrol/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ratelab/ratelab/limiter/apf/config"
)

// Config returns the levels and schemas as a server enforces them. The caller must not change it.
func (p *Policy) Config() *config.Config { return p.config }

// Isolate returns a copy in which a user's requests that the given schemas match go to a new level, which
// may not borrow seats. The schemas are indexes into Config().Schemas. It also returns the objects that it added.
func (p *Policy) Isolate(user string, schemas []int, shares int32) (*Policy, []config.Object, error) {
	name := "isolated"
	for n := 2; p.hasName(name); n++ {
		name = fmt.Sprint("isolated", n)
	}
	added := []config.Object{{Level: &flowcontrol.PriorityLevelConfiguration{
		TypeMeta:   metav1.TypeMeta{APIVersion: config.APIVersion, Kind: config.LevelKind},
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: flowcontrol.PriorityLevelConfigurationSpec{
			Type: flowcontrol.PriorityLevelEnablementLimited,
			Limited: &limited{
				NominalConcurrencyShares: &shares, BorrowingLimitPercent: new(int32(0)),
				LimitResponse: flowcontrol.LimitResponse{
					Type:    flowcontrol.LimitResponseTypeQueue,
					Queuing: &flowcontrol.QueuingConfiguration{Queues: 1, HandSize: 1, QueueLengthLimit: 50},
				},
			},
		},
	}}}
	for _, index := range schemas {
		original := p.config.Schemas[index]
		spec := original.Spec.DeepCopy()
		spec.PriorityLevelConfiguration.Name = name
		spec.MatchingPrecedence = max(2, spec.MatchingPrecedence-1) // 1 is kept for the schema exempt
		for i := range spec.Rules {
			spec.Rules[i].Subjects = []flowcontrol.Subject{
				{Kind: flowcontrol.SubjectKindUser, User: &flowcontrol.UserSubject{Name: user}},
			}
		}
		added = append(added, config.Object{Schema: &flowcontrol.FlowSchema{
			TypeMeta:   metav1.TypeMeta{APIVersion: config.APIVersion, Kind: config.SchemaKind},
			ObjectMeta: metav1.ObjectMeta{Name: name + "-" + original.Name}, Spec: *spec,
		}})
	}
	changed := p.rebuilt(slices.Concat(p.objects, added), p.config.Seats)
	return changed, added, changed.unusable
}

// hasName reports whether a level has the name, or a schema has one that Isolate could make from it.
func (p *Policy) hasName(name string) bool {
	_, taken := p.config.Level(name)
	return taken || slices.ContainsFunc(p.config.Schemas, func(s config.Schema) bool {
		return strings.HasPrefix(s.Name, name+"-")
	})
}
