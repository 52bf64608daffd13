package mcp

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mofa/internal/proc"
	"mofa/kernel/env"
	"mofa/kernel/secret"
	"mofa/kernel/tool"
)

// resolve works out how to reach a server in an environment, and registers the secrets that the server is given.
func (e entry) resolve(site *tool.Environment) (t target, err error) {
	dir, err := filepath.Abs(site.Dir)
	if err = cmp.Or(e.fault, err); err != nil {
		return t, err
	}
	r := resolver{dir: dir, vars: site.Env, secrets: cmp.Or(site.Secrets, &secret.Set{}), expands: e.fromFile}
	e.URL = cmp.Or(e.URL, e.ServerURL)
	kind := strings.ToLower(strings.NewReplacer("-", "", "_", "").Replace(cmp.Or(e.Type, e.Transport)))
	switch {
	case e.EnvFile != "":
		err = errors.New(`"envFile" is not read; ` +
			`load that file with %env load, and pass its variables under "env" as "${NAME}"`)
	case kind == "stdio" || kind == "" && e.URL == "":
		t, err = r.local(e)
	case kind == "" || kind == "http" || kind == "streamablehttp" || kind == "sse":
		t, err = r.remote(e, kind)
	default:
		err = fmt.Errorf("there is no type %q; use stdio, http or sse", cmp.Or(e.Type, e.Transport))
	}
	return t, cmp.Or(r.err, err)
}

// resolver expands an entry's variables, and keeps the first error in doing so.
type resolver struct {
	dir     string
	vars    env.Vars
	secrets *secret.Set
	expands bool
	err     error
}

func (r *resolver) local(e entry) (target, error) {
	if e.Command == "" {
		return target{}, errors.New("it needs a command or a URL")
	}
	command := proc.Command{Dir: r.expand(e.Cwd), Env: inherited(r.secrets.Public(r.vars)), Pipes: true}
	if !filepath.IsAbs(command.Dir) {
		command.Dir = filepath.Join(r.dir, command.Dir)
	}
	if _, err := os.Stat(command.Dir); err != nil {
		return target{}, fmt.Errorf("its directory cannot be used: %w", err)
	}
	for name, value := range e.Env {
		command.Env[name] = r.note(name, r.expand(value))
	}
	for _, arg := range append([]string{e.Command}, e.Args...) {
		expanded := r.expand(arg)
		if expanded != arg && r.secrets.Holds(expanded) {
			return target{}, fmt.Errorf(
				`%s would put a key on the command line, where other users can read it; pass it under "env"`, arg)
		}
		command.Args = append(command.Args, expanded)
	}
	return target{command: command}, nil
}

func (r *resolver) remote(e entry, kind string) (target, error) {
	address, err := url.Parse(r.expand(e.URL))
	if err != nil || !isWebURL(address.String()) || address.Host == "" {
		return target{}, errors.New("it needs a URL that starts with http:// or https://")
	}
	for pair := range strings.SplitSeq(address.RawQuery, "&") {
		// Register both forms: errors quote the value as written, and the server may repeat it decoded.
		name, written, _ := strings.Cut(pair, "=")
		decoded, _ := url.QueryUnescape(written)
		r.note(name, written)
		r.note(name, decoded)
	}
	endsInSSE := strings.HasSuffix(strings.TrimRight(address.Path, "/"), "/sse")
	t := target{url: address, headers: http.Header{}, sse: kind == "sse" || kind == "" && endsInSSE}
	for name, value := range e.Headers {
		t.headers.Set(name, r.note(name, strings.TrimSpace(r.expand(value))))
	}
	return t, nil
}

func isWebURL(text string) bool {
	return strings.HasPrefix(text, "http://") || strings.HasPrefix(text, "https://")
}

// note returns value, and adds it to the secrets if its name says that it is one.
func (r *resolver) note(name, value string) string {
	for _, found := range secret.InHeader(name, value) {
		r.secrets.AddPassword(name, found)
	}
	return value
}

// expand replaces ${NAME} and ${NAME:-default}, and VS Code's ${env:NAME}, ${workspaceFolder} and
// ${userHome}. A bare $NAME stays, since it may be part of a password or meant for a shell.
func (r *resolver) expand(text string) string {
	var out strings.Builder
	for {
		before, rest, _ := strings.Cut(text, "${")
		reference, after, found := strings.Cut(rest, "}")
		if !found || !r.expands {
			return out.String() + text
		}
		vars := r.vars.With(env.Vars{"workspaceFolder": r.dir, "userHome": r.vars["HOME"]})
		written := "${" + strings.TrimPrefix(reference, "env:") + "}"
		value, missing := vars.Expand(written)
		if len(missing) > 0 {
			r.err = cmp.Or(r.err, fmt.Errorf(
				"%s is not set; set it with %%env %[1]s=VALUE, or %%env ask %[1]s for a key", missing[0]))
		} else if strings.HasPrefix(reference, "input:") {
			r.err = cmp.Or(r.err, fmt.Errorf(
				"%s is a prompt of VS Code's; write ${NAME} there, and set it with %%env ask NAME", written))
		}
		out.WriteString(before + value)
		text = after
	}
}

// inherited returns the variables that a server needs to find its programs, files and packages.
func inherited(vars env.Vars) env.Vars {
	names := strings.Fields(`PATH HOME USER LOGNAME SHELL TERM LANG LANGUAGE TZ TMPDIR TMP TEMP DISPLAY WAYLAND_DISPLAY
		VIRTUAL_ENV CONDA_PREFIX HTTP_PROXY HTTPS_PROXY NO_PROXY
		SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE`)
	kept := env.Vars{}
	for name, value := range vars {
		if slices.Contains(names, strings.ToUpper(name)) ||
			strings.HasPrefix(name, "LC_") || strings.HasPrefix(name, "XDG_") {
			kept[name] = value
		}
	}
	return kept
}
