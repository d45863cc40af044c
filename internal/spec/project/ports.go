package project

import (
	"net"
	"os"
	"strconv"
)

// The container ports of Footfall's Pods.
const (
	// HTTPPort is the port on which the ingest and api workers serve requests.
	HTTPPort = 7480
	// MetricsPort is the port on which every Pod serves metrics and health probes.
	MetricsPort = 7481
)

// ListenAddress returns the address on which to listen on port. The host is empty, meaning every interface, unless the
// environment variable POD_IP is set. The sandbox sets it, because its Pods share one network namespace.
func ListenAddress(port int) string {
	return net.JoinHostPort(os.Getenv("POD_IP"), strconv.Itoa(port))
}
