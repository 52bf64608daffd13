package protocol

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

// TestTranscripts plays each file in testdata over both transports. A line is
//
//	NAME > SOCKET TYPE CONTENT    to send a request, or
//	NAME < SOCKET TYPE CONTENT    to expect the socket's next message.
//
// NAME labels the request, which must be the parent of what is expected. For
// a status, CONTENT is just the state.
func TestTranscripts(t *testing.T) {
	for _, path := range must(filepath.Glob("testdata/*.txt")) {
		script := string(must(os.ReadFile(path)))
		t.Run(filepath.Base(path)+"/tcp", func(t *testing.T) { play(t, tcpInfo(), script) })
		t.Run(filepath.Base(path)+"/ipc", func(t *testing.T) { play(t, ipcInfo(t), script) })
	}
}

func play(t *testing.T, info ConnectionInfo, script string) {
	k := startKernel(t, info)
	sockets := map[string]rawSocket{
		"iopub":   k.subscriber(),
		"shell":   k.dealer(k.info.ShellPort, "user"),
		"control": k.dealer(k.info.ControlPort, "user"),
		"stdin":   k.dealer(k.info.StdinPort, "user"),
	}
	// The last exchange shows that no message was left unread.
	script += "\nend > shell comm_info_request {}" +
		"\nend < shell comm_info_reply {\"status\":\"ok\",\"comms\":{}}\nend < iopub status busy"
	ids := map[string]string{}
	for number, line := range strings.Split(script, "\n") {
		if line == "" || line[0] == '#' {
			continue
		}
		words := strings.SplitN(line, " ", 5)
		name, direction, socket, msgType, content := words[0], words[1], sockets[words[2]], words[3], words[4]
		if direction == ">" {
			ids[name] = socket.request(msgType, content)
			continue
		}
		if msgType == "status" {
			content = `{"execution_state":"` + content + `"}`
		}
		got := socket.next()
		if got.Type != msgType || got.parentID() != ids[name] ||
			!reflect.DeepEqual(parsed(got.Content), parsed([]byte(content))) {
			t.Fatalf("line %d: %s\ngot %s %s (right parent: %t)",
				number+1, line, got.Type, got.Content, got.parentID() == ids[name])
		}
	}
}

func parsed(data []byte) (value any) {
	if err := json.Unmarshal(data, &value); err != nil {
		panic(err)
	}
	return value
}
