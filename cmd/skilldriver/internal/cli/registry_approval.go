package cli

import (
	"context"
	"fmt"
	"io"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/skilldriver/skilldriver/registry/client"
)

func (a *app) registryApprovalCommand() *cobra.Command {
	type decider func(*client.Client, context.Context, string) (*client.Approval, error)
	decide := func(name, short string, decision decider) *cobra.Command {
		cmd := verb(name+" APPROVAL_ID", 1, short)
		return a.remote(cmd, func(ctx context.Context, c *client.Client, args []string) error {
			approval, err := decision(c, ctx, args[0])
			if err != nil {
				return err
			}
			return a.print(approval, func(w io.Writer) {
				fmt.Fprintf(w, "%s: %s\n", approval.Status, approval.Summary)
			})
		})
	}
	cmd := group("approval", "Decide your agents' requests to delete skills", a.approvalListCommand(),
		decide("approve", "Let the agent delete the skill when it repeats its request", (*client.Client).Approve),
		decide("reject", "Refuse a request for good", (*client.Client).Reject))
	cmd.Long = `Decide your agents' requests to delete skills.

These commands call a running registry: they need --registry, and your own token
(a human's) in SKILLDRIVER_REGISTRY_TOKEN.`
	return cmd
}

func (a *app) approvalListCommand() *cobra.Command {
	var r client.ApprovalsRequest
	cmd := verb("list", 0, "List the pending requests, newest first")
	cmd.Flags().BoolVar(&r.Decided, "history", false, "list the decided requests instead")
	cmd.Flags().IntVar(&r.Page, "page", 1, "the page to show")
	return a.remote(cmd, func(ctx context.Context, c *client.Client, _ []string) error {
		list, err := c.Approvals(ctx, r)
		if err != nil {
			return err
		}
		var rows [][]string
		for _, p := range list.Approvals {
			rows = append(rows, []string{p.ID, string(p.Status), p.AgentName, humanize.Time(p.CreatedAt), p.Summary})
		}
		if list.HasMore && !a.json {
			defer a.note("There are more; --page %d shows them.", r.Page+1)
		}
		return a.table(list, []string{"ID", "STATUS", "AGENT", "ASKED", "REQUEST"}, rows)
	})
}
