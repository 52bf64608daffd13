//go:build !linux

package protocol

import "net"

// ownerLookupFor returns nil, since peers are checked on Linux only.
func ownerLookupFor(net.Listener) ownerLookup { return nil }
