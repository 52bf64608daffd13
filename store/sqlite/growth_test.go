package sqlite_test

import (
	"bytes"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"mofa/kernel/agent"
	"mofa/kernel/llm"
	"mofa/kernel/session"
	"mofa/store/sqlite"
)

// onDisk returns all that a store's folder holds.
func onDisk(path string) (all []byte) {
	for _, file := range must(filepath.Glob(path + "*")) {
		if !strings.HasSuffix(file, "-shm") { // closing that one would drop SQLite's locks
			all = append(all, must(os.ReadFile(file))...)
		}
	}
	return all
}

func add(store *sqlite.Store, key session.Key, messages ...*llm.Message) error {
	return store.Update(key, func(s *session.Session) error {
		s.Add(session.Turn{Time: time.Now(), Messages: messages})
		return nil
	})
}

func TestAnAttachmentIsStoredOnceAndGoesWithItsLastSession(t *testing.T) {
	path := filepath.Join(t.TempDir(), "mofa.db")
	store, fork := open(t, path), session.Key{Name: "fork"}
	data := []byte("xylophone" + strings.Repeat("x", 200_000))
	files := []agent.Attachment{
		{Name: "a", MediaType: "image/png", Data: data},
		{Name: "empty", MediaType: "text/plain"},
	}
	for i := range 40 {
		message := &llm.Message{Role: llm.User, Content: fmt.Sprint(i), Attachments: files}
		must(0, add(store, []session.Key{key, fork}[i%2], message))
	}
	must(store.Erase(key, nil))
	if size := len(onDisk(path)); size > 2*len(data) {
		t.Errorf("the store has %d bytes", size)
	}
	got := must(open(t, path).Load(fork)).Turns[19].Messages[0].Attachments
	if !bytes.Equal(got[0].Data, data) || len(got[1].Data) > 0 {
		t.Errorf("got %d and %d bytes", len(got[0].Data), len(got[1].Data))
	}
	must(store.Erase(fork, nil))
	if bytes.Contains(onDisk(path), []byte("xylophone")) {
		t.Error("the attachment is still there")
	}
}

func TestTextThatLooksLikeAReferenceStaysText(t *testing.T) {
	path := filepath.Join(t.TempDir(), "mofa.db")
	long := strings.Repeat(`\"é\`, 300)
	must(0, add(open(t, path), key, &llm.Message{Role: llm.User, Content: long},
		&llm.Message{Role: llm.Assistant, Content: `\/text:1`, Opaque: []byte(`["\/text:1"]`)}))
	got := must(open(t, path).Load(key)).Turns[0].Messages
	if got[0].Content != long || got[1].Content != `\/text:1` || string(got[1].Opaque) != `["\/text:1"]` {
		t.Errorf("got %.20q, %q and %s", got[0].Content, got[1].Content, got[1].Opaque)
	}
}

func TestWhatCannotBeEncodedIsRefused(t *testing.T) {
	store := open(t, "")
	say(t, store, key, "fine")
	outOfRange := time.Date(2027, 1, 2, 9, 0, 0, 0, time.FixedZone("", 24*3600))
	err := add(store, key, &llm.Message{Role: llm.User, Time: outOfRange})
	if agent.KindOf(err) != agent.SessionError || len(must(store.Load(key)).Turns) != 1 {
		t.Errorf("got %v", err)
	}
}

func TestErasingDropsTheWordsFromALargeIndex(t *testing.T) {
	path := filepath.Join(t.TempDir(), "mofa.db")
	store := open(t, path)
	say(t, store, key, "xylophone")
	say(t, store, session.Key{Name: "early"}, "harmless")
	db := must(sql.Open("sqlite3", path))
	defer db.Close()
	must(db.Exec(`INSERT INTO turns
		SELECT 30000, session, 2, 2, hidden, hidden_at, notebook, cell, time, details, transcript
		FROM turns WHERE id = 2`))
	say(t, store, key, "xylophone again")
	say(t, store, session.Key{Name: "late"}, "harmless")
	if hits := must(store.Search(key.Scope, "xylo", 9)); len(hits) != 2 || hits[0].Turn.Number != 2 {
		t.Fatalf("found %v", hits)
	}
	must(store.Erase(key, nil))
	if bytes.Contains(onDisk(path), []byte("xylophone")) || len(must(store.Search(key.Scope, "harmless", 9))) != 2 {
		t.Error("the wrong thing was erased")
	}
}

func TestAReaderDelaysOnlyTheScrubbing(t *testing.T) {
	path := filepath.Join(t.TempDir(), "mofa.db")
	store, other := open(t, path), session.Key{Name: "other"}
	say(t, store, key, "xylophone")
	db := must(sql.Open("sqlite3", path))
	defer db.Close()
	reading := must(db.Begin())
	must(0, reading.QueryRow(`SELECT count(*) FROM turns`).Scan(new(int)))
	if found, err := store.Erase(key, nil); !found || !errors.Is(err, session.ErrStillInLog) {
		t.Fatalf("got %t and %v", found, err)
	}
	say(t, store, other, "writing goes on")
	must(0, reading.Rollback())
	open(t, path) // as the next command would
	if bytes.Contains(onDisk(path), []byte("xylophone")) {
		t.Error("the log still holds the text")
	}
}

func TestASuspendedStoreCarriesOn(t *testing.T) {
	path := filepath.Join(t.TempDir(), "mofa.db")
	store := open(t, path)
	say(t, store, key, "one")
	must(0, store.Suspend())
	if _, err := os.Stat(path + "-wal"); err == nil {
		t.Error("it is still connected")
	}
	say(t, store, key, "two")
	if got := len(must(store.Load(key)).Turns); got != 2 {
		t.Errorf("%d turns are stored", got)
	}
}
