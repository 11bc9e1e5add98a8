package feed

import "github.com/skilldriver/skilldriver/internal/registrytoken"

// NewToken is registrytoken.New.
func NewToken(holderID, secret string) string { return registrytoken.New(holderID, secret) }
