// Package sessiontest gives tests a session manager on a real store, with no kernel around it.
package sessiontest

import (
	"cmp"
	"testing"

	"mofa/kernel/secret"
	"mofa/kernel/session"
	"mofa/store/sqlite"
)

// Current is the name of a manager's current session.
const Current = "current"

// Manager returns a manager whose store is in dir, and stays open until the test ends.
func Manager(t testing.TB, dir string) *session.Manager {
	stores := &session.Stores{Open: func(path string) (session.Store, error) { return sqlite.Open(path) }}
	t.Cleanup(func() { stores.Close() })
	return &session.Manager{Stores: stores, Dir: dir, View: view{}, Masker: secret.Masker{Set: new(secret.Set)}}
}

// view is that of a script, which sees every turn.
type view struct{}

func (view) Resolve(name string) string                   { return cmp.Or(name, Current) }
func (view) Seen(visible []*session.Turn) []*session.Turn { return visible }
func (view) Owns(*session.Turn) bool                      { return false }
func (view) Exclusively(update func() error) error        { return update() }
