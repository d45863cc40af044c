package process

import "syscall"

// newChildAttributes returns process attributes that make the kernel kill the child when its parent dies. They also put
// the child in its own process group, so that Ctrl-C reaches only the parent, which then stops its children in order.
func newChildAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
}
