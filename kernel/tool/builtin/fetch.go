package builtin

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"mime"
	"net/http"
	"strings"

	"golang.org/x/net/html/charset"

	"mofa/kernel/tool"
	"mofa/kernel/tool/internal/picture"
)

func fetchTool() *tool.Tool {
	return &tool.Tool{
		Name:        "fetch",
		Description: "Get a web page as readable text, or a text file or an image, by its URL. A long text comes a part at a time.",
		Schema:      object(`"url":{"type":"string","description":"Starts with http:// or https://"},`+offsetProperty, `"url"`),
		Asks:        true,
		Run: typed(func(ctx context.Context, args fetchArgs) (tool.Result, error) {
			if tool.SiteOf(ctx).Policy.Allows(tool.PrivateNetwork) {
				return fetch(ctx, args, nil)
			}
			return fetch(ctx, args, publicOnly)
		}),
	}
}

type fetchArgs struct {
	URL    string
	Offset int64
}

func fetch(ctx context.Context, args fetchArgs, allowed guard) (tool.Result, error) {
	address, err := parseWebURL(strings.TrimSpace(args.URL))
	if err != nil {
		return tool.Result{}, fmt.Errorf("%q cannot be fetched: %w", args.URL, err)
	}
	d, err := get(ctx, address, "text/html, */*;q=0.8", allowed)
	if err != nil {
		return tool.Result{}, err
	}
	var result tool.Result
	content, err := d.readable()
	if err == nil {
		result, err = present(ctx, address.Redacted(), content, args.Offset)
	}
	if failure := d.failure(); failure != nil {
		return tool.Result{}, fmt.Errorf("%w\n%s", failure, result.Text)
	}
	result.Text = cmp.Or(result.Text, "[the page has no text; it may need JavaScript]")
	return result, err
}

// readable returns the body, with text as UTF-8 and HTML as the text that it shows.
func (d *download) readable() (content io.Reader, err error) {
	content = bytes.NewReader(d.body)
	mediaType, parameters, _ := mime.ParseMediaType(cmp.Or(d.contentType, http.DetectContentType(d.body)))
	isHTML := mediaType == "text/html" || mediaType == "application/xhtml+xml"
	if len(d.body) == 0 || picture.Is(d.body) || !isHTML && parameters["charset"] == "" {
		return content, nil
	}
	if content, err = charset.NewReader(content, d.contentType); err != nil || !isHTML {
		return content, err
	}
	text, err := pageText(content, d.url)
	return strings.NewReader(text), err
}
