package skilldriver

import "context"

// GitEnv returns variables to add to a child's environment. With them its git
// can fetch from the environment's private repos until Close, but does not get
// the token and cannot push with it. Setup commands and [Handover.Command] have
// them already. Call it after the start.
func (a *Agent) GitEnv(ctx context.Context) []string { return a.run.GitEnv(ctx) }
