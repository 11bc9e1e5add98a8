package cli

import (
	"cmp"
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/skilldriver/skilldriver/registry"
)

func (a *app) registryTokenCommand() *cobra.Command {
	row := func(t registry.Token, names memberNames) []string {
		return []string{
			t.ID, names.of(t.HolderID()), cmp.Or(t.Scope, "-"),
			timeCell(t.CreatedAt), timeCell(t.ExpiresAt), timeCell(t.RevokedAt),
		}
	}
	return group("token", "Issue and revoke tokens",
		adminList(a, verb("list", 0, "List the tokens, without their secrets"), "tokens", (*registry.Admin).Tokens,
			[]string{"ID", "HOLDER", "SCOPE", "ISSUED", "EXPIRES", "REVOKED"}, row),
		a.tokenIssueCommand(),
		a.admin(verb("revoke TOKEN_ID", 1, "End a token and its web sessions"),
			func(ctx context.Context, w *registry.Admin, args []string) error {
				return a.done(w.RevokeToken(ctx, args[0]))
			}))
}

func (a *app) tokenIssueCommand() *cobra.Command {
	var r registry.TokenRequest
	cmd := verb("issue HOLDER", 1, "Print a further token for a human or an agent")
	cmd.Example = `  skilldriver registry token issue ci --scope publish:team --expires 720h`
	cmd.Flags().Func("expires", "end it after this `TIME`, such as 720h, or at one, such as 2030-01-31",
		func(text string) (err error) {
			r.ExpiresAt, err = parseExpiry(text)
			return err
		})
	cmd.Flags().StringVar(&r.Scope, "scope", "", "let it do only this, whoever holds it: `publish:SUBSCRIPTION`")
	return a.admin(cmd, func(ctx context.Context, w *registry.Admin, args []string) error {
		if cmd.Flags().Changed("scope") && r.Scope == "" { // as from a variable that is not set
			return usagef("--scope is empty; it looks like publish:SUBSCRIPTION")
		}
		r.Holder = args[0]
		return a.printToken(w.IssueLimitedToken(ctx, r))
	})
}

func parseExpiry(text string) (time.Time, error) {
	if lifetime, err := time.ParseDuration(text); err == nil {
		return time.Now().Add(lifetime), nil
	}
	for _, layout := range []string{time.DateOnly, time.RFC3339} {
		if at, err := time.Parse(layout, text); err == nil && !at.IsZero() {
			return at, nil
		}
	}
	return time.Time{}, usagef("give a duration such as 90m or 720h, a date such as 2030-01-31, or an RFC 3339 time")
}

func timeCell(t time.Time) string {
	if t.IsZero() {
		return "-"
	}
	return t.Format(time.RFC3339)
}
