// Package admission checks the two documents from which kube-apiserver reads EventRateLimit's limits:
// the AdmissionConfiguration, and the plugin's own Configuration.
//
// Kubernetes' own decoders decide whether the server accepts a document. A second parse, which keeps
// positions, only locates and explains their answer.
package admission

import (
	"github.com/ratelab/ratelab/limiter/source"
)

// A Checker records what is wrong with a set of limits, in the terms of the server that reads them.
type Checker struct {
	source.Checker
	// NamedByFlag is set if the server's flag names the file, which it will then read as an AdmissionConfiguration.
	NamedByFlag bool
}

// NewChecker returns a checker for one of a set's files.
func NewChecker(set *source.Set, file string) Checker {
	return Checker{Checker: source.Checker{Set: set, File: file}}
}

// In returns a checker for another of the set's files.
func (c Checker) In(file string) Checker { return Checker{Checker: c.Checker.In(file)} }

// StopsServer ends the message of an error on which the server exits.
func (c Checker) StopsServer() string {
	if c.Unread {
		return ", which would stop an API server that read it"
	}
	return ", so the API server will not start"
}

// serverRefuses ends the message of an error that the plugin's validation finds.
func (c Checker) serverRefuses() string {
	if c.Unread {
		return c.StopsServer()
	}
	return ", so the API server will refuse this config"
}

// FileFlag is the flag of kube-apiserver that names its AdmissionConfiguration.
const FileFlag = "admission-control-config-file"
