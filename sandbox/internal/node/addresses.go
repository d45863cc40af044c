package node

import (
	"fmt"
	"net/netip"
	"sync"
)

// poolSize is the number of values of an address's last byte, which ranges from 1 to 254.
const poolSize = 254

// addressPool allocates a loopback IP address to each running Pod, so that all Pods can listen on the same ports. The
// middle two bytes are the node's port, which makes the addresses unique among running sandboxes.
type addressPool struct {
	nodePort uint16

	mu sync.Mutex
	// lastByte is the last byte of the address that was tried most recently.
	lastByte  byte
	allocated map[string]bool
}

func newAddressPool(nodePort uint16) *addressPool {
	return &addressPool{nodePort: nodePort, allocated: map[string]bool{}}
}

// allocate returns a free address. It cycles through the pool, so that a released address is reused as late as
// possible.
func (p *addressPool) allocate() (string, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for range poolSize {
		// This advances lastByte by one, and wraps from poolSize to 1.
		p.lastByte = p.lastByte%poolSize + 1
		ip := netip.AddrFrom4([4]byte{127, byte(p.nodePort >> 8), byte(p.nodePort), p.lastByte}).String()
		if !p.allocated[ip] {
			p.allocated[ip] = true
			return ip, nil
		}
	}
	return "", fmt.Errorf("the sandbox runs at most %d Pods at once", poolSize)
}

// release makes ip available to allocate again. It ignores an address that is not allocated.
func (p *addressPool) release(ip string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.allocated, ip)
}
