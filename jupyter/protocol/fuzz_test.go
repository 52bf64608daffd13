package protocol

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"testing/iotest"
)

// admissible is a plain model of the frame guard. It returns the whole frames
// that may pass, and whether they are followed by one that must be refused.
func admissible(stream []byte, limit int) (passed []byte, refused bool) {
	for total, frames := uint64(0), 0; len(stream) >= 2; {
		flags, head, size := stream[0], 2, uint64(stream[1])
		if flags&flagLong != 0 {
			head = 9
			if len(stream) < head {
				break
			}
			size = binary.BigEndian.Uint64(stream[1:])
		}
		isCommand := flags&flagCommand != 0
		if isCommand && size > maxSmallMessageBytes ||
			!isCommand && (size > uint64(limit)-total || frames >= maxFrames) {
			return passed, true
		}
		if size > uint64(len(stream)-head) {
			break
		}
		frame := stream[:head+int(size)]
		stream = stream[len(frame):]
		if isCommand {
			continue
		}
		passed = append(passed, frame...)
		total, frames = total+size, frames+1
		if flags&flagMore == 0 {
			total, frames = 0, 0
		}
	}
	return passed, false
}

func FuzzFrameGuard(f *testing.F) {
	const limit = 2 * readBufferBytes
	random := rand.New(rand.NewPCG(1, 2))
	sizes := []int{0, 1, 255, 256, maxSmallMessageBytes, maxSmallMessageBytes + 1, readBufferBytes, limit, limit + 1}
	for range 300 {
		var stream []byte
		for range random.IntN(6) {
			flags, size := byte(random.IntN(8))&^flagLong, sizes[random.IntN(len(sizes))]
			head := []byte{flags, byte(size)}
			if size > 255 {
				head = longHead(flags, uint64(size))
			}
			stream = slices.Concat(stream, head, bytes.Repeat([]byte{byte(random.Uint32())}, size))
		}
		f.Add(stream)
		f.Add(stream[:random.IntN(len(stream)+1)])
	}
	f.Add(longHead(0, 1<<64-1))
	f.Add(slices.Repeat([]byte{flagMore, 0}, maxFrames+1))

	f.Fuzz(func(t *testing.T, stream []byte) {
		guard := newFrameGuard(iotest.HalfReader(bytes.NewReader(slices.Concat(greeting(), stream))))
		guard.limit, guard.onCommand = limit, func([]byte) {}
		got, err := io.ReadAll(guard)
		want, refused := admissible(stream, limit)
		// Of a frame that was cut short, only a small one may start to pass.
		cut, hasAll := bytes.CutPrefix(got[greetingBytes:], want)
		if !hasAll || len(cut) > readBufferBytes || refused && len(cut) > 0 || refused != errors.Is(err, errTooLarge) {
			t.Fatalf("passed %d bytes with %v; want %d, refused %t", len(got)-greetingBytes, err, len(want), refused)
		}
	})
}

func FuzzDecode(f *testing.F) {
	signed, unsigned := must(newCodec(tcpInfo())), must(newCodec(ConnectionInfo{Transport: "tcp", IP: "127.0.0.1"}))
	separator := []byte{0}
	request := unsigned.encode([][]byte{[]byte("route")}, "id", "execute_request", emptyObject, []byte(`{"code":"x"}`))
	valid := bytes.Join(request, separator)
	f.Add(valid)
	random := rand.New(rand.NewPCG(3, 4))
	for range 300 {
		changed := slices.Clone(valid)
		changed[random.IntN(len(changed))] = "\x00\"{}[,\\\xff"[random.IntN(8)]
		f.Add(changed)
		f.Add(valid[:random.IntN(len(valid))])
	}

	f.Fuzz(func(t *testing.T, data []byte) {
		frames := bytes.Split(data, separator)
		if _, err := signed.decode(frames); err == nil {
			t.Fatal("accepted a message that was not signed")
		}
		request, err := unsigned.decode(frames)
		if err != nil {
			return
		}
		reply, err := signed.decode(signed.encodeReply(request, "reply", emptyObject))
		if err != nil || reply.parentID() != request.ID || !json.Valid(reply.parent) || !json.Valid(reply.header) {
			t.Fatalf("the reply to %q is %+v, %v", data, reply, err)
		}
	})
}

func TestReplayGuardIsBounded(t *testing.T) {
	var guard replayGuard
	numbered := func(n int) (f fingerprint) {
		copy(f[:], strconv.Itoa(n))
		return f
	}
	for n := range 3 * replayWindow {
		if !guard.add(numbered(n)) || guard.add(numbered(max(0, n-replayWindow))) {
			t.Fatalf("wrong answer at message %d", n)
		}
	}
	if kept := len(guard.newer) + len(guard.older); kept > 2*replayWindow {
		t.Fatalf("%d signatures are kept", kept)
	}
}
