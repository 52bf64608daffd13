package builtin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"mofa/kernel/tool"
)

// maxResults is how many results one search gives.
const maxResults = 10

func webSearchTool() *tool.Tool {
	return &tool.Tool{
		Name:        "web_search",
		Description: "Search the web, and get the title, URL and an excerpt of the best results.",
		Schema:      object(`"query":{"type":"string","minLength":1}`, `"query"`),
		Asks:        true,
		Run:         typed(webSearch),
	}
}

// webSearch speaks https://docs.searxng.org/dev/search_api.html.
func webSearch(ctx context.Context, args struct{ Query string }) (tool.Result, error) {
	setting := strings.TrimSpace(tool.EnvironmentOf(ctx).Env["MOFA_SEARXNG_URL"])
	if setting == "" {
		return tool.Result{}, errors.New("web_search needs a SearXNG server; " +
			"the user can name one with %env MOFA_SEARXNG_URL=http://localhost:8080")
	}
	address, err := parseWebURL(setting)
	if err != nil {
		return tool.Result{}, fmt.Errorf("MOFA_SEARXNG_URL cannot be used: %w", err)
	}
	address.Path = strings.TrimSuffix(strings.TrimRight(address.Path, "/"), "/search") + "/search"
	query := address.Query()
	query.Set("q", args.Query)
	query.Set("format", "json")
	address.RawQuery = query.Encode()

	// The user chose this address, not the model, so it may be a private one.
	d, err := get(ctx, address, "application/json", nil)
	switch {
	case err != nil:
		return tool.Result{}, fmt.Errorf("the search failed; check MOFA_SEARXNG_URL: %w", err)
	case d.status == http.StatusForbidden:
		return tool.Result{}, fmt.Errorf("%w; add json to search.formats in SearXNG's settings.yml", d.failure())
	case d.failure() != nil:
		return tool.Result{}, d.failure()
	}
	var answer searchAnswer
	if json.Unmarshal(d.body, &answer) != nil || answer.Results == nil {
		return tool.Result{}, fmt.Errorf("%s did not answer as SearXNG does; check MOFA_SEARXNG_URL", address.Host)
	}
	if len(answer.Results) == 0 && len(answer.Unresponsive) > 0 {
		return tool.Result{}, fmt.Errorf(
			"there are no results, and these search engines failed: %v", answer.Unresponsive)
	}
	return tool.Result{Text: answer.String()}, nil
}

type searchAnswer struct {
	Results      []struct{ Title, URL, Content string }
	Unresponsive []any `json:"unresponsive_engines"`
}

func (a searchAnswer) String() string {
	if len(a.Results) == 0 {
		return "[no results]"
	}
	var entries []string
	for i, r := range a.Results[:min(len(a.Results), maxResults)] {
		entries = append(entries, strings.TrimSpace(fmt.Sprintf("%d. %s\n%s\n%.1000s", i+1, r.Title, r.URL, r.Content)))
	}
	return strings.Join(entries, "\n\n")
}
