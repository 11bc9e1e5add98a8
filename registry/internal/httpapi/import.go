package httpapi

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"mime"
	"mime/multipart"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/skilldriver/skilldriver/registry/client"
	"github.com/skilldriver/skilldriver/registry/internal/gateway"
	"github.com/skilldriver/skilldriver/registry/internal/store"
	"github.com/skilldriver/skilldriver/skills"
)

const (
	maxFormBytes = client.MaxImportBytes + 1<<20
	maxIDBytes   = 200
	importShape  = "an import is multipart with skillId and file, or JSON with skillId and either url or content"
)

// mountImport reads the body by hand, because huma would hold a form before it is checked.
// So the body is described only after the route is registered.
func (a *API) mountImport() {
	op := commandOperation("import", "Replace a skill's files with a zip or tar.gz, or only its SKILL.md")
	route(a, op, agentWith(store.Mutation), func(ctx context.Context, c call, _ *AgentRoute) (*client.Skill, error) {
		if kind, params, _ := mime.ParseMediaType(c.request.Header.Get("Content-Type")); kind == "multipart/form-data" {
			return a.importForm(ctx, c, params["boundary"])
		}
		return a.importJSON(ctx, c)
	})
	described := a.huma.OpenAPI().Paths[op.Path].Post
	described.RequestBody = &huma.RequestBody{Required: true, Content: map[string]*huma.MediaType{
		"application/json": {Schema: schemaOf[client.ImportRequest](a)},
		"multipart/form-data": {Schema: &huma.Schema{
			Type: huma.TypeObject, Required: []string{"skillId", "file"}, AdditionalProperties: false,
			Properties: map[string]*huma.Schema{
				"skillId": {Type: huma.TypeString},
				"file":    {Type: huma.TypeString, Format: "binary"},
			},
		}},
	}}
}

func (a *API) importJSON(ctx context.Context, c call) (*client.Skill, error) {
	decoder := json.NewDecoder(http.MaxBytesReader(c.response, c.request.Body, maxCreateBytes))
	decoder.DisallowUnknownFields()
	var r client.ImportRequest
	if err := decoder.Decode(&r); err != nil {
		return nil, badBody(err, importShape)
	}
	if r.SkillID == "" || (r.URL == "") == (r.Content == "") || decoder.More() {
		return nil, skills.Errorf(skills.CodeInvalidParameter, importShape)
	}
	if r.Content != "" {
		return a.Gateway.ImportText(ctx, c.Caller, r)
	}
	return a.Gateway.ImportURL(ctx, c.Caller, r)
}

func (a *API) importForm(ctx context.Context, c call, boundary string) (*client.Skill, error) {
	if c.request.ContentLength > maxFormBytes {
		return nil, gateway.ErrImportTooLarge()
	}
	var form importForm
	defer func() { form.file.Close() }()
	body := http.MaxBytesReader(c.response, c.request.Body, maxFormBytes)
	if err := form.read(multipart.NewReader(body, boundary)); err != nil {
		return nil, badBody(err, importShape)
	}
	return a.Gateway.Import(ctx, c.Caller, form.skillID, form.file)
}

type importForm struct {
	skillID string
	file    *gateway.Upload
}

// read takes the two fields in either order.
func (f *importForm) read(parts *multipart.Reader) error {
	for {
		part, err := parts.NextPart()
		switch {
		case err == io.EOF && f.skillID != "" && f.file != nil: //nolint:errorlint // a wrapped EOF is a cut form
			return nil
		case err == io.EOF: //nolint:errorlint // as above
			return errors.New("a field is missing")
		case err != nil:
		case part.FormName() == "skillId" && f.skillID == "":
			var id []byte
			id, err = io.ReadAll(io.LimitReader(part, maxIDBytes))
			f.skillID = string(id)
		case part.FormName() == "file" && f.file == nil:
			f.file, err = gateway.Receive(part, part.FileName())
		default:
			err = skills.Errorf(skills.CodeInvalidParameter,
				"the field %.50q is unknown or repeated; %s", part.FormName(), importShape)
		}
		if err != nil {
			return err
		}
	}
}

// badBody explains a failure to read a request. shape says what the request should be.
func badBody(err error, shape string) error {
	if _, explained := errors.AsType[*skills.Error](err); explained {
		return err
	}
	if limit, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return skills.Errorf(skills.CodeTooLarge, "the request is larger than %d MiB", limit.Limit>>20)
	}
	return skills.Errorf(skills.CodeInvalidParameter, "%.200s; %s", err.Error(), shape)
}
