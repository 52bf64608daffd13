// Command fakellm serves the fake provider on loopback. It prints its base URL, and exits when
// its standard input closes.
package main

import (
	"flag"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"strconv"

	"mofa/internal/fakellm"
)

func main() {
	server := fakellm.New()
	flag.StringVar(&server.Key, "key", "", "accept only this key")
	flag.BoolVar(&server.Quiet, "quiet", false, "neither log nor check requests, for benchmarks")
	flag.Func("faults", "stall, cut, reset and fail at random, from this `seed`", func(text string) error {
		seed, err := strconv.ParseUint(text, 10, 64)
		server.Faults = rand.New(rand.NewPCG(seed, 0))
		return err
	})
	flag.Parse()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("http://%s\n", listener.Addr())
	go func() { log.Fatal(http.Serve(listener, server)) }()
	_, _ = io.Copy(io.Discard, os.Stdin)
}
