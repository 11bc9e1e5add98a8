package httpapi

import (
	"context"
	"encoding/json"
	"io"
	"mime"
	"mime/multipart"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/skilldriver/skilldriver/feed"
	"github.com/skilldriver/skilldriver/internal/tempfile"
	"github.com/skilldriver/skilldriver/registry/internal/feeds"
	"github.com/skilldriver/skilldriver/registry/internal/store"
	"github.com/skilldriver/skilldriver/skills"
)

const (
	// maxAdminBytes bounds an operation's JSON input, and maxAdminData the files that come with one.
	maxAdminBytes = 32 << 20
	maxAdminData  = 2 * feed.MaxSkillBytes

	// anyScope, in an operation's metadata, admits tokens with a scope. Its handler checks that.
	anyScope = "any scope"
)

// Operation names one thing that an administrator does.
type Operation struct {
	Name, Summary string
	// Scoped also admits a token with a scope.
	Scoped bool
}

type adminInput[T any] struct {
	WorkspaceID string `path:"workspaceId"`
	Body        T
}

func (o Operation) route() huma.Operation {
	return huma.Operation{
		OperationID: "admin." + o.Name, Summary: o.Summary, Tags: []string{"Administration"},
		Method: http.MethodPost, Path: workspacePath + "/admin/" + o.Name,
		MaxBodyBytes: maxAdminBytes, BodyReadTimeout: bodyTimeout, Metadata: map[string]any{anyScope: o.Scoped},
	}
}

// admitAdministrator spares reading the input of a caller whom the operation would refuse.
func admitAdministrator(c call) error {
	if c.Scope != "" {
		return nil
	}
	return c.RequireAdministrator()
}

// Administer adds the route of an operation to a mounted API.
func Administer[In, Out any](a *API, o Operation, run func(context.Context, *store.Caller, In) (Out, error)) {
	route(a, o.route(), admitAdministrator, func(ctx context.Context, c call, in *adminInput[In]) (*Out, error) {
		out, err := run(ctx, c.Caller, in.Body)
		return &out, err
	})
}

// AdministerWithData is Administer for a form: the JSON "input", and then "data", which waits on disk.
func AdministerWithData[In, Out any](
	a *API, o Operation, run func(context.Context, *store.Caller, In, *io.SectionReader) (Out, error),
) {
	type workspaceRoute struct {
		WorkspaceID string `path:"workspaceId"`
	}
	op := o.route()
	route(a, op, admitAdministrator, func(ctx context.Context, c call, _ *workspaceRoute) (*Out, error) {
		file, err := tempfile.New()
		if err != nil {
			return nil, err
		}
		defer file.Close()
		var in In
		data, err := readAdminForm(c, &in, file)
		if err != nil {
			return nil, badBody(err, "send a multipart form with the JSON input and then the data")
		}
		out, err := run(ctx, c.Caller, in, data)
		return &out, err
	})
	a.huma.OpenAPI().Paths[op.Path].Post.RequestBody = &huma.RequestBody{
		Required: true,
		Content: map[string]*huma.MediaType{"multipart/form-data": {Schema: &huma.Schema{
			Type: huma.TypeObject, Required: []string{"input", "data"},
			Properties: map[string]*huma.Schema{
				"input": schemaOf[In](a),
				"data":  {Type: huma.TypeString, Format: "binary"},
			},
		}}},
	}
}

func readAdminForm(c call, input any, file *tempfile.File) (*io.SectionReader, error) {
	_, params, _ := mime.ParseMediaType(c.request.Header.Get("Content-Type"))
	body := http.MaxBytesReader(c.response, c.request.Body, maxAdminBytes+maxAdminData)
	form := multipart.NewReader(body, params["boundary"])
	part, err := nextField(form, "input")
	if err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(http.MaxBytesReader(c.response, part, maxAdminBytes))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(input); err != nil {
		return nil, err
	}
	if part, err = nextField(form, "data"); err != nil {
		return nil, err
	}
	return file.Append(part)
}

func nextField(form *multipart.Reader, name string) (*multipart.Part, error) {
	part, err := form.NextPart()
	if err == nil && part.FormName() != name {
		return nil, skills.Errorf(skills.CodeInvalidParameter,
			"the form has %.50q where %q belongs", part.FormName(), name)
	}
	return part, err
}

func (a *API) mountWhoAmI() {
	op := huma.Operation{
		OperationID: "whoami", Summary: "Tell whose token this is", Tags: []string{"Feed"},
		Method: http.MethodGet, Path: feed.WhoAmIPath, Metadata: map[string]any{anyScope: true},
	}
	route(a, op, nil, func(_ context.Context, c call, _ *struct{}) (*feed.WhoAmI, error) {
		return &feed.WhoAmI{
			WorkspaceID: c.Workspace.ID, HumanID: c.Human.ID,
			AgentID: c.Agent.ID, Subscription: feeds.Own(c.Agent), Permission: string(c.Agent.Permission),
		}, nil
	})
}
