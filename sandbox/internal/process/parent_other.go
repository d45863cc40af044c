//go:build !linux

package process

import "syscall"

// newChildAttributes returns no process attributes. It exists so that the module compiles on systems that the sandbox
// does not support.
func newChildAttributes() *syscall.SysProcAttr { return nil }
