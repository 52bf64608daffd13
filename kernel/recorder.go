package kernel

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"mofa/kernel/agent"
	"mofa/kernel/replay"
	"mofa/kernel/session"
)

// sharedRecordings is the session for the recordings of callers that have none on disk.
const sharedRecordings = "recordings"

// recorder sees every request of one operation, by whichever agent. It records the answers, and
// replays earlier ones when the caller has asked for that.
type recorder struct {
	recording
	// slot, when set, tells this operation from its deliberate repeats.
	slot *int

	mu   sync.Mutex
	made []*session.Recording
	// repeats counts each request of an operation that has a slot.
	repeats map[string]int
	tally   tally
}

// recording is what the recorders of a map's rows have in common.
type recording struct {
	kernel  *Kernel
	caller  *Caller
	setting replay.Setting
	// reuse has the store answer even with replay off. fresh rules old answers out: all of them,
	// or if since is set, those from before that time.
	reuse, fresh bool
	since        time.Time
	// inherited is the model of the session, for the agents below the outermost that name none.
	inherited session.Setup
	// The recordings go to the session key in the store of keeper. If the caller has no session on
	// disk, that one is shared, and gets them only for replay or reuse.
	keeper *Caller
	key    session.Key
	shared bool
	life   *lifetime
}

// tally sums up the answers of an operation.
type tally struct {
	asked, replayed int
	// paid is the usage of those that were asked, and saved the time that the others once took.
	paid  agent.Usage
	saved time.Duration
	// cost is that of them all when they were asked, or nil if it is unknown.
	cost *float64
}

type recorderKey struct{}

func (k *Kernel) recorder(c *Caller, sessionName string, fresh bool) (*recorder, error) {
	setting, err := c.Replay()
	if err != nil {
		return nil, err
	}
	r := recording{kernel: k, caller: c, setting: setting, fresh: fresh, keeper: c, key: c.key(sessionName), life: &lifetime{}}
	if fresh && setting.Mode == replay.Only {
		return nil, agent.ConfigError.Errorf("--fresh asks the model, which replay only forbids; drop the flag, or use %%replay on")
	}
	if c.inMemory() || c.OneShot && sessionName == "" {
		r.keeper, r.key, r.shared = c.onDisk(), session.Key{Scope: c.Scope, Name: sharedRecordings}, true
	}
	return &recorder{recording: r}, nil
}

// inSlot returns a recorder for one repeat of r's operation.
func (r *recorder) inSlot(slot int) *recorder { return &recorder{recording: r.recording, slot: &slot} }

func (r *recording) store() (session.Store, error) { return r.kernel.store(r.keeper) }

// stores reports whether the recordings go to the store.
func (r *recording) stores() bool { return !r.shared || r.reuse || r.setting.Mode == replay.On }

// take returns the recordings so far, and forgets them.
func (r *recorder) take() (recordings []session.Recording) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, made := range r.made {
		recordings = append(recordings, *made)
	}
	r.made = nil
	return recordings
}

// reject keeps answers that led to a failure from being replayed. They still count as paid for.
func (r *recorder) reject(answers ...*session.Recording) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, answer := range answers {
		answer.Request = ""
	}
}

// rejectLast rejects the operation's last answer.
func (r *recorder) rejectLast() {
	r.mu.Lock()
	last := slices.Clone(r.made[max(0, len(r.made)-1):])
	r.mu.Unlock()
	r.reject(last...)
}

// keep adds recordings to the store and to the file, as far as the setting says so.
func (r *recording) keep(recordings []session.Recording) error {
	var err error
	if unstored := r.unstored(recordings); len(unstored) > 0 && r.stores() {
		err = r.kernel.update(r.keeper, r.key, r.life.check, unstored...)
	}
	return cmp.Or(err, r.addToFile(recordings))
}

// unstored leaves out the answers that were replayed from the session itself.
func (r *recording) unstored(recordings []session.Recording) []session.Recording {
	r.caller.noteRecorded(r.key.Name)
	return slices.DeleteFunc(slices.Clone(recordings), func(made session.Recording) bool { return made.Session == r.key.Name })
}

func (r *recording) addToFile(recordings []session.Recording) error {
	if r.setting.File == "" || r.setting.Mode == replay.Only {
		return nil
	}
	_, err := r.kernel.files.add(r.setting.File, recordings)
	return err
}

func (r *recorder) sum() tally {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.tally
}

// lifetime notices that a session has been erased since an operation first saw it.
type lifetime struct {
	mu      sync.Mutex
	created time.Time
}

// check takes a session, which may be nil, as it is now.
func (l *lifetime) check(s *session.Session) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case s == nil:
	case l.created.IsZero():
		l.created = s.Created
	case !l.created.Equal(s.Created):
		return agent.SessionError.Errorf("session %s was erased in the meantime", s.Name)
	}
	return nil
}
