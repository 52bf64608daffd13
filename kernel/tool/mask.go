package tool

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"mofa/kernel/agent"
	"mofa/kernel/secret"
)

// Mask returns the tools with the secrets in their definitions masked. It returns the same slice if there are none.
func Mask(tools []*Tool, masker secret.Masker) []*Tool {
	masked := tools
	for i, t := range tools {
		description, schema := masker.Text(t.Description), masker.JSON(t.Schema)
		if description == t.Description && bytes.Equal(schema, t.Schema) {
			continue
		}
		public := *t
		public.Description, public.Schema = description, schema
		masked = slices.Clone(masked)
		masked[i] = &public
	}
	return masked
}

// MaskHook refuses a call whose arguments hold the mask, since a tool could write it over the real secret
// in a user's file. Restoring the secret instead would let a model send it anywhere.
func MaskHook(b *secret.Boundaries) Hook {
	return func(ctx context.Context, call Call, next Handler) (Result, error) {
		if !b.ModelSawMask.Load() || !bytes.Contains(call.Input(), []byte(secret.Masked)) {
			return next(ctx, call)
		}
		const notice = "A call of %s was not run, since it holds %s in place of a secret."
		agent.Emit(ctx, agent.Notice(fmt.Sprintf(notice, call.Name, secret.Masked)))
		return Result{}, errors.New("not run: " + secret.Masked + " stands for a secret, and would take its place. " +
			"Leave that part as it is, or tell the user what to change")
	}
}
