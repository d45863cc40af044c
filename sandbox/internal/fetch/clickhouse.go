package fetch

import (
	"context"
	"io"
	"os/exec"
	"path/filepath"
)

const (
	clickHousePackage = "@chdb/lib-linux-x64-gnu"
	clickHouseVersion = "26.7.3-stable.1"
)

// ClickHouse installs libchdb.so, ClickHouse's embedded build, from npm and returns its path. A cached installation is
// reused. If npm is not on PATH, it installs Node.js first.
func ClickHouse(ctx context.Context, progress io.Writer) (string, error) {
	installNode := func() (string, error) {
		return ensureCondaEnvironment(ctx, progress, "nodejs-"+nodeVersion, "nodejs="+nodeVersion)
	}
	newCommand := func(directory string) (*exec.Cmd, error) {
		return newToolCommand(ctx, "npm", installNode, "install", "--prefix", directory,
			"--ignore-scripts", "--no-audit", "--no-fund", clickHousePackage+"@"+clickHouseVersion)
	}
	directory, err := ensureInstalled(ctx, progress, "clickhouse-"+clickHouseVersion, newCommand)
	if err != nil {
		return "", err
	}
	return filepath.Join(directory, "node_modules", clickHousePackage, "libchdb.so"), nil
}
