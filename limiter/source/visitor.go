package source

import (
	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/internal/yamlnode"
)

// A Visitor follows one search step by step. It serves a limiter whose limits depend on what is around them,
// such as the flags of the server that reads them. It adds its sets with Search.NewSet.
type Visitor interface {
	// BeginDocument is called at the start of each of the user's files, and of each YAML document in one.
	BeginDocument()
	// NoteFile is told of each of the user's files, and of each file within one that something could name.
	NoteFile(t *Text)
	// Decodes reports whether the limiter's own decoder accepts a text, which is then YAML however it looks.
	Decodes(t *Text) bool
	// TakeFile reports whether it takes a parsed text as a whole. The root is the first document with content.
	TakeFile(t *Text, root *yaml.Node) bool

	// Enter is called for each node, and reports whether the visitor takes it, so that nothing inside is searched.
	Enter(at *Location) (taken bool)
	// TakeEntry is called for each entry of the mapping that was last entered, before its value is entered.
	TakeEntry(mapping *Location, entry yamlnode.Entry) (taken bool)
	// EnterFile is called before a file within a file is searched.
	EnterFile()
	// Leave ends the latest Enter or EnterFile.
	Leave()

	// Postpone takes over the report on a text that cannot be searched, which may prove not to matter,
	// or to have a better explanation, once all the files are known. It returns false to decline.
	Postpone(t *Text, at *yaml.Node, report func(Checker)) bool
	// Finish is called when all the files have been searched.
	Finish()
	// ExplainNoLimits may report why the files hold no limits at all, and returns whether it did.
	ExplainNoLimits(c Checker) bool
}

// A Location is a node with its surroundings.
type Location struct {
	Text    *Text
	Node    *yaml.Node
	Entries []yamlnode.Entry // of Node, if it is a mapping
	Parent  *Location        // nil at the top of a document
	Key     string           // the key that holds Node, or the list that it is in; "" at the top of a document
}

// ParentNode returns the mapping or the list that holds the node, or nil.
func (l *Location) ParentNode() *yaml.Node {
	if l.Parent == nil {
		return nil
	}
	return l.Parent.Node
}
