// Package ports allocates loopback ports for the sandbox's servers.
package ports

import (
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
	"strings"
	"sync"
)

const (
	// Linux takes the source ports of outgoing connections from 32768 up. A port below that stays free while its server
	// is stopped.
	minPort = 20000
	maxPort = 32767

	maxAttempts = 1000
)

// allocated is the set of addresses that this process has tried. Their servers may not be listening yet.
var allocated sync.Map

// Allocate sets each of targets to a different loopback address, as host:port, that is free now.
func Allocate(targets ...*string) error {
	for _, target := range targets {
		addr, err := findFreeAddress()
		if err != nil {
			return err
		}
		*target = addr
	}
	return nil
}

// findFreeAddress tries random ports until it finds one that is neither allocated nor in use. It adds each address that
// it tries to allocated.
func findFreeAddress() (string, error) {
	var lastErr error
	for range maxAttempts {
		addr := net.JoinHostPort("127.0.0.1", strconv.Itoa(minPort+rand.IntN(maxPort-minPort+1)))
		_, isAllocated := allocated.LoadOrStore(addr, true)
		if isAllocated {
			continue
		}
		lastErr = CheckFree(addr)
		if lastErr == nil {
			return addr, nil
		}
	}
	return "", fmt.Errorf("no free port from %d to %d: %w", minPort, maxPort, lastErr)
}

// CheckFree returns an error if a server could not listen on addr.
func CheckFree(addr string) error {
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return err
	}
	return listener.Close()
}

// GetPort returns the port of addr, which is host:port.
func GetPort(addr string) string {
	return addr[strings.LastIndexByte(addr, ':')+1:]
}
