package connect

import (
	"github.com/ratelab/ratelab/limiter"
)

// ReadUsageAs makes an endpoint's responses be read where a limiter looks for their tokens. It follows Prepare.
func (s *Server) ReadUsageAs(usage *limiter.Usage, senders int) {
	s.endpoint.ReadUsageAs(usage, senders)
}

// UsageSeen says how an endpoint's responses reported their tokens.
func (s *Server) UsageSeen() limiter.UsageSeen { return s.endpoint.UsageSeen() }
