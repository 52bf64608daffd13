// Package protocol speaks the Jupyter messaging protocol over ZeroMQ, on tcp
// and ipc. A [Server] turns a [Handler] into a kernel, a [CallServer] serves
// custom calls alone, and a [Client] drives another kernel.
//
// The package owns its listeners and write queues, and leaves the ZMTP
// handshake and framing to zmq4's connection layer. zmq4's own sockets are not
// used, because one silent or stalled peer stops them for everybody and one
// bad frame length ends the process.
//
// On Linux, a peer on loopback or ipc is refused unless it belongs to this
// user or to root.
//
// Errors that cannot be sent in a reply, such as a wrong signature, go to the
// standard logger.
//
// The specification is at
// https://jupyter-client.readthedocs.io/en/latest/messaging.html.
package protocol

// Version is the version of the messaging protocol that this package speaks.
const Version = "5.5"
