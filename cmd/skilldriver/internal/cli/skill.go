package cli

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/skilldriver/skilldriver/internal/text"
	"github.com/skilldriver/skilldriver/registry/client"
	"github.com/skilldriver/skilldriver/skills"
)

func (a *app) skillCommand() *cobra.Command {
	cmd := group("skill", "An agent's six registry commands", a.skillListCommand(), a.skillGetCommand(),
		a.skillCreateCommand(), a.skillUpdateCommand(), a.skillImportCommand(), a.skillDeleteCommand())
	cmd.Long = `An agent's six registry commands. They act as the agent's current owner.

They need only --registry (or SKILLDRIVER_REGISTRY) and the agent's token in
SKILLDRIVER_REGISTRY_TOKEN.`
	return cmd
}

// registryCall is what a command does with the registry.
type registryCall = func(ctx context.Context, c *client.Client, args []string) error

// remote makes cmd a call to the registry.
func (a *app) remote(cmd *cobra.Command, call registryCall) *cobra.Command {
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, err := a.config.RegistryClient()
		if err != nil {
			return err
		}
		return call(cmd.Context(), c, args)
	}
	return a.ignore(a.accept(cmd, "registry", "workdir"), "cache-dir", "catalog", "no-home")
}

func (a *app) skillListCommand() *cobra.Command {
	var r client.ListRequest
	cmd := &cobra.Command{Use: "list", Short: "List the skills that the agent's owner can see", Args: cobra.NoArgs}
	cmd.Flags().IntVar(&r.Page, "page", 1, "the page to show")
	cmd.Flags().IntVar(&r.PerPage, "per-page", 20, "skills on a page, up to 1000")
	cmd.Flags().StringVarP(&r.Query, "query", "q", "",
		"only skills whose name, slug, description or tags hold all these `WORDS`")
	cmd.Flags().StringVar(&r.View, "view", "all", "all, owned, shared or templates")
	cmd.Flags().StringVar(&r.TemplateLocale, "template-locale", "", "the templates' `LANGUAGE`: en or zh")
	return a.remote(cmd, func(ctx context.Context, c *client.Client, _ []string) error {
		list, err := c.List(ctx, r)
		if err != nil {
			return err
		}
		var rows [][]string
		for _, s := range list.Skills {
			rows = append(rows, []string{s.ID, s.Name, s.Access, fmt.Sprintf("%.80s", s.Description)})
		}
		if len(rows) < list.Total && !a.json {
			pages := (list.Total-1)/list.PerPage + 1
			defer a.note("Page %d of %d, with %d skills in all; --page shows another.", list.Page, pages, list.Total)
		}
		return a.table(list, []string{"ID", "NAME", "ACCESS", "DESCRIPTION"}, rows)
	})
}

func (a *app) skillGetCommand() *cobra.Command {
	cmd := verb("get SKILL_ID", 1, "Show a skill with its SKILL.md")
	return a.remote(cmd, func(ctx context.Context, c *client.Client, args []string) error {
		skill, err := c.Get(ctx, args[0])
		if err != nil {
			return err
		}
		return a.print(skill, func(w io.Writer) {
			writeRegistrySkill(w, skill)
			fmt.Fprintf(w, "\n%s\n", strings.TrimRight(skill.Content, "\n"))
		})
	})
}

func (a *app) skillCreateCommand() *cobra.Command {
	var r client.CreateRequest
	cmd := &cobra.Command{
		Use:   "create --name NAME --description TEXT",
		Short: "Create a private skill for the agent's owner",
		Args:  cobra.NoArgs,
		Example: `  skilldriver skill create --name refund --description "Refund an order" --content - < notes.md
  skilldriver skill create --name triage --description "Triage a failed build" --template troubleshooting`,
	}
	cmd.Flags().StringVar(&r.Name, "name", "", "the display `NAME`")
	cmd.Flags().StringVar(&r.Description, "description", "", "what the skill does, and when to use it")
	cmd.Flags().StringVar(&r.Slug, "slug", "", "a short, lasting name (default: made from the name)")
	cmd.Flags().StringVar(&r.Content, "content", "", "the skill's `MARKDOWN`, or - to read it from standard input")
	cmd.Flags().StringSliceVar(&r.Tags, "tag", nil, "a `TAG` (repeatable)")
	cmd.Flags().StringVar(&r.Template, "template", "", "begin from this template `ID` (see list --view templates)")
	cmd.MarkFlagsOneRequired("name")
	cmd.MarkFlagsRequiredTogether("name", "description")
	cmd.MarkFlagsMutuallyExclusive("content", "template")
	return a.remote(cmd, func(ctx context.Context, c *client.Client, _ []string) error {
		if r.Content == "-" {
			var err error
			if r.Content, err = readContent(a.stdin); err != nil {
				return err
			}
		}
		return a.printRegistrySkill(c.Create(ctx, r))
	})
}

func readContent(in io.Reader) (string, error) {
	data, err := io.ReadAll(io.LimitReader(in, skills.MaxDocumentSize+1))
	if err != nil {
		return "", err
	}
	if len(data) > skills.MaxDocumentSize {
		return "", skills.Errorf(skills.CodeTooLarge, "the content is larger than %s", sizeText(skills.MaxDocumentSize))
	}
	return text.Decode(string(data))
}

func (a *app) skillUpdateCommand() *cobra.Command {
	cmd := verb("update SKILL_ID", 1, "Change a skill's name, its description or both")
	name := cmd.Flags().String("name", "", "the new display `NAME`")
	description := cmd.Flags().String("description", "", "the new description")
	cmd.MarkFlagsOneRequired("name", "description")
	return a.remote(cmd, func(ctx context.Context, c *client.Client, args []string) error {
		r := client.UpdateRequest{SkillID: args[0]}
		if cmd.Flags().Changed("name") {
			r.Name = name
		}
		if cmd.Flags().Changed("description") {
			r.Description = description
		}
		return a.printRegistrySkill(c.Update(ctx, r))
	})
}

func (a *app) skillImportCommand() *cobra.Command {
	var r client.ImportRequest
	cmd := verb("import SKILL_ID (--file FILE | --url URL)", 1,
		"Replace a skill's SKILL.md, or all its files with a zip or tar")
	cmd.Flags().StringVar(&r.File, "file", "", "a `FILE` inside the working directory, of up to 64 MiB")
	cmd.Flags().StringVar(&r.URL, "url", "", "a public `URL`, which the registry downloads")
	cmd.MarkFlagsOneRequired("file", "url")
	cmd.MarkFlagsMutuallyExclusive("file", "url")
	return a.remote(cmd, func(ctx context.Context, c *client.Client, args []string) error {
		r.SkillID = args[0]
		return a.printRegistrySkill(c.Import(ctx, r))
	})
}

func (a *app) skillDeleteCommand() *cobra.Command {
	var r client.DeleteRequest
	cmd := verb("delete SKILL_ID --request-id ID", 1,
		"Ask the agent's owner to approve deleting a skill; repeat it to delete")
	cmd.Flags().StringVar(&r.RequestID, "request-id", "", "an `ID` of your choice, the same each time you repeat it")
	cmd.MarkFlagsOneRequired("request-id")
	return a.remote(cmd, func(ctx context.Context, c *client.Client, args []string) error {
		r.SkillID = args[0]
		result, err := c.Delete(ctx, r)
		if err != nil {
			return err
		}
		if result.Status == client.Pending && !a.json {
			defer a.note("Nothing is deleted yet. Run this command again once the agent's owner has approved.")
		}
		return a.print(result, func(w io.Writer) {
			fmt.Fprintf(w, "%s (approval %s)\n", result.Status, result.ApprovalID)
		})
	})
}

func (a *app) printRegistrySkill(skill *client.Skill, err error) error {
	if err != nil {
		return err
	}
	for _, warning := range skill.Warnings {
		a.note("warning: %s", warning)
	}
	return a.print(skill, func(w io.Writer) { writeRegistrySkill(w, skill) })
}

func writeRegistrySkill(w io.Writer, s *client.Skill) {
	rows := [][]string{
		{"ID:", s.ID}, {"Name:", s.Name}, {"Slug:", s.Slug}, {"Description:", s.Description}, {"Version:", s.Version},
	}
	label := "Files:"
	for _, f := range s.Files {
		rows = append(rows, []string{label, fmt.Sprintf("%s (%s)", f.Path, sizeText(f.Size))})
		label = ""
	}
	writeTable(w, rows)
}
