package client

import (
	"context"
	"encoding/json"
	"io"
	"net/url"
)

// Administer calls one of the administration's operations that /openapi.json lists, and decodes its
// answer into output. data is nil unless the operation takes files. The package registry has a typed
// method for each, on the Admin that its Connect returns.
func (c *Client) Administer(
	ctx context.Context, operation string, input any, data *io.SectionReader, output any,
) error {
	who, err := c.WhoAmI(ctx)
	if err != nil {
		return err
	}
	path := workspacePath(who.WorkspaceID) + "/admin/" + url.PathEscape(operation)
	r := post(path, input)
	if data != nil {
		encoded, err := json.Marshal(input)
		if err != nil {
			return err
		}
		if r, err = postForm(path, formField{"input", string(encoded)}, formField{"data", "data"}, data); err != nil {
			return err
		}
	}
	r.timeout = importTimeout // a purge writes the whole database again
	answer, err := c.send(ctx, r)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(answer, output); err != nil {
		return c.malformed(err)
	}
	return nil
}
