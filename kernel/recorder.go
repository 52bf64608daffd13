package kernel

import (
	"cmp"
	"context"
	"encoding/json"
	"strconv"
	"sync"
	"time"

	"mofa/kernel/agent"
	"mofa/kernel/llm"
	"mofa/kernel/replay"
	"mofa/kernel/session"
)

// sharedRecordings is the session for the recordings of callers that have none on disk.
const sharedRecordings = "recordings"

// recorder sees every request of one operation, by whichever agent. It records the answers, and
// replays earlier ones when the caller has asked for that.
type recorder struct {
	kernel  *Kernel
	caller  *Caller
	setting replay.Setting
	fresh   bool
	// key is the session that the recordings belong to. If the caller has none on disk, they are
	// elsewhere, and are kept only for replay or when always is set.
	key               session.Key
	elsewhere, always bool
	// slot, when set, tells this operation from its deliberate repeats.
	slot *int

	mu              sync.Mutex
	made            []session.Recording
	asked, replayed int
}

type recorderKey struct{}

func (k *Kernel) recorder(c *Caller, sessionName string, fresh bool) (*recorder, error) {
	setting, err := c.Replay()
	if err != nil {
		return nil, err
	}
	if fresh && setting.Mode == replay.Only {
		return nil, agent.ConfigError.Errorf("--fresh asks the model, which replay only forbids; drop the flag, or use %%replay on")
	}
	rec := &recorder{kernel: k, caller: c, setting: setting, fresh: fresh, key: c.key(sessionName)}
	if c.inMemory() || c.OneShot && sessionName == "" {
		rec.key, rec.elsewhere = session.Key{Scope: c.Scope, Name: sharedRecordings}, true
	}
	return rec, nil
}

// inSlot returns a recorder for one repeat of r's operation.
func (r *recorder) inSlot(slot int) *recorder {
	return &recorder{kernel: r.kernel, caller: r.caller, setting: r.setting, fresh: r.fresh, key: r.key, elsewhere: r.elsewhere, always: r.always, slot: &slot}
}

func (r *recorder) store() (session.Store, error) { return r.kernel.store(r.caller.onDisk()) }

// stores reports whether the recordings go to the store.
func (r *recorder) stores() bool { return !r.elsewhere || r.always || r.setting.Mode == replay.On }

// take returns the recordings so far, and forgets them.
func (r *recorder) take() (recordings []session.Recording) {
	r.mu.Lock()
	defer r.mu.Unlock()
	recordings, r.made = r.made, nil
	return recordings
}

// rejectLast keeps the last answer, which may be why the operation failed, from being replayed.
// It still counts as paid for.
func (r *recorder) rejectLast() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if last := len(r.made) - 1; last >= 0 {
		r.made[last].Request = ""
	}
}

// keep adds recordings to the store and to the file, as far as the setting says so.
func (r *recorder) keep(recordings []session.Recording) error {
	if len(recordings) == 0 || !r.stores() {
		return r.addToFile(recordings)
	}
	store, err := r.store()
	if err != nil {
		return err
	}
	return cmp.Or(store.Record(r.key, recordings...), r.addToFile(recordings))
}

func (r *recorder) addToFile(recordings []session.Recording) error {
	if r.setting.File == "" || r.setting.Mode == replay.Only {
		return nil
	}
	return r.kernel.files.add(r.setting.File, recordings)
}

func (r *recorder) counts() (asked, replayed int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.asked, r.replayed
}

func (r *recorder) add(recording session.Recording) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.made = append(r.made, recording)
	if recording.Replayed {
		r.replayed++
	} else {
		r.asked++
	}
}

// wrap returns the model of l, seen through the recorder.
func (r *recorder) wrap(l *lead) llm.Model {
	return &recordedModel{Model: r.kernel.open(r.caller, l), recorder: r, lead: l}
}

type recordedModel struct {
	llm.Model
	*recorder
	lead *lead
}

func (m *recordedModel) Complete(ctx context.Context, request *llm.Request) (llm.Reply, error) {
	if !m.stores() && m.setting == (replay.Setting{Mode: replay.Off}) {
		return m.ask(ctx, request)
	}
	info := m.Info()
	recording := session.Recording{
		Match:   session.Match{Request: request.Hash(), Model: info.Name, BaseURL: m.lead.setup.BaseURL},
		Default: m.lead.definition.Model == "",
	}
	var exact bool
	recording.Slot, exact = m.claim(recording.Match)
	if m.setting.Replays() && !m.fresh {
		found, err := m.find(recording)
		if found == nil && err == nil && !exact {
			anySlot := recording
			anySlot.Slot = session.AnySlot
			found, err = m.find(anySlot)
		}
		switch {
		case err != nil:
			return llm.Reply{}, err
		case found != nil:
			recording.Model, recording.Answer, recording.Time, recording.Replayed = found.Model, found.Answer, found.Time, true
			return m.play(ctx, recording)
		case m.setting.Mode == replay.Only:
			return llm.Reply{}, agent.LLMError.Errorf("replay is set to only, and %s has no answer to this request; something in it has changed, so record it again with replay on",
				cmp.Or(m.setting.File, "the store"))
		}
	}
	reply, err := m.ask(ctx, request)
	if err != nil {
		return reply, err
	}
	recording.Answer, recording.Paid, recording.Cost, recording.Time = agent.Encode(reply), reply.Usage, reply.Cost, time.Now()
	m.add(recording)
	return reply, nil
}

func (m *recordedModel) ask(ctx context.Context, request *llm.Request) (llm.Reply, error) {
	reply, err := m.Model.Complete(ctx, request)
	if message, mask := reply.Message, m.kernel.secrets.Mask; message != nil {
		message.Content, message.Reasoning = mask(message.Content), mask(message.Reasoning)
	}
	return reply, err
}

// claim returns the slot of a request, and whether only an answer in that very slot will do.
// That is so for a deliberate repeat: in a program, a table or one run of a cell.
func (m *recordedModel) claim(match session.Match) (slot int, exact bool) {
	if m.slot != nil {
		return *m.slot, true
	}
	c, request := m.caller, match.Request+match.Model
	if c.Cell == nil { // a program counts anew once it turns replay on
		return c.slots.Claim(request+strconv.FormatBool(m.setting.Replays()), false), true
	}
	earlier := c.Cell.count(request)
	if c.Cell.ID == "" {
		return c.slots.Claim(request, m.fresh), earlier > 0
	}
	return c.slots.Hold(request, c.Cell.ID), earlier > 0
}

// find returns the newest answer that the setting allows, or nil.
func (m *recordedModel) find(wanted session.Recording) (found *session.Recording, err error) {
	if m.setting.File != "" {
		anyDefault := wanted.Default && (m.setting.Mode == replay.Only || m.Info().Unusable != nil)
		found, err = m.kernel.files.find(m.setting, wanted.Match, anyDefault)
		if err != nil || m.setting.Mode == replay.Only {
			return found, err
		}
	}
	store, err := m.store()
	if err != nil {
		return nil, err
	}
	stored, err := store.Recorded(m.key.Scope, wanted.Match)
	if stored != nil && (found == nil || !stored.Time.Before(found.Time)) {
		found = stored
	}
	return found, err
}

func (m *recordedModel) play(ctx context.Context, recording session.Recording) (reply llm.Reply, err error) {
	if json.Unmarshal(recording.Answer, &reply) != nil || reply.Message == nil {
		return reply, agent.SessionError.Errorf("the recorded answer is damaged; ask anew with --fresh")
	}
	reply.Replayed, m.lead.setup.Model = true, recording.Model
	if reply.Message.Reasoning != "" {
		agent.Emit(ctx, agent.Reasoning(reply.Message.Reasoning))
	}
	if reply.Message.Content != "" {
		agent.Emit(ctx, agent.Delta(reply.Message.Content))
	}
	m.add(recording)
	return reply, nil
}
