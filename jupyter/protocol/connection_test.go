package protocol

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestConnectionFileRoundTrip(t *testing.T) {
	info, path := ipcInfo(t), filepath.Join(t.TempDir(), "kernel.json")
	_ = os.WriteFile(path, nil, 0o644)
	if err := info.WriteFile(path); err != nil {
		t.Fatal(err)
	}
	if got := must(ReadConnectionFile(path)); got != info {
		t.Errorf("got %+v", got)
	}
	if mode := must(os.Stat(path)).Mode().Perm(); mode != 0o600 {
		t.Errorf("the mode is %v", mode)
	}
	if other := must(NewConnectionInfo(filepath.Dir(info.IP))); other.IP == info.IP || other.Key == info.Key {
		t.Errorf("a second set repeats the first: %+v", other)
	}
}

func TestUnusableConnectionFiles(t *testing.T) {
	path := filepath.Join(t.TempDir(), "kernel.json")
	for content, want := range map[string]string{
		`not JSON`:         "not the JSON",
		`{}`:               "shell_port",
		`{"shell_port":1}`: `"ip" is empty`,
		`{"shell_port":1,"ip":"::1","transport":"udp"}`:             `"udp" is not supported`,
		`{"shell_port":1,"ip":"::1","signature_scheme":"hmac-md4"}`: `"hmac-md4" is not supported`,
		`{"shell_port":1,"ip":"::1","curve_secretkey":"k"}`:         "CurveZMQ",
		`{"ip":"::1","registration_port":1}`:                        "registration files",
	} {
		_ = os.WriteFile(path, []byte(content), 0o600)
		if _, err := ReadConnectionFile(path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v", content, err)
		}
	}
}

func TestLongSocketPath(t *testing.T) {
	info := ipcInfo(t)
	info.IP += strings.Repeat("x", maxSocketPath)
	_, errNew := NewConnectionInfo(info.IP)
	_, errListen := Listen(info)
	for _, err := range []error{errNew, errListen} {
		if err == nil || !strings.Contains(err.Error(), "use a shorter directory") {
			t.Errorf("got %v", err)
		}
	}
}

func TestOtherWaysToSign(t *testing.T) {
	unsigned, long := tcpInfo(), tcpInfo()
	unsigned.Key, long.SignatureScheme = "", "hmac-sha512"
	startKernel(t, unsigned).assertServing()
	startKernel(t, long).assertServing()
}
