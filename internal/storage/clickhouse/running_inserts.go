package clickhouse

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// insertPollInterval is how often WaitForInserts reads a server's running statements.
const insertPollInterval = 250 * time.Millisecond

// WaitForInserts waits until, on every server, the clock has reached notBefore and no insert is running whose
// deduplication token starts with tokenPrefix. It needs the grant to read system.processes.
func (db *DB) WaitForInserts(ctx context.Context, tokenPrefix string, notBefore time.Time) error {
	waitOnServer := func(server *DB) error {
		const immediate = true
		return wait.PollUntilContextCancel(ctx, insertPollInterval, immediate, func(ctx context.Context) (bool, error) {
			q := server.NewQuery()
			// The clock is read before the processes, so an insert that is not listed has ended or starts later.
			sql := fmt.Sprintf(`SELECT toBool(now64(6) >= %s AND count() = 0) FROM system.processes
				WHERE startsWith(Settings['insert_deduplication_token'], %s)`,
				q.BindTime(notBefore), q.Bind(tokenPrefix))
			var isDone bool
			err := q.ScanRow(ctx, sql, &isDone)
			return isDone, err
		})
	}
	var err error
	if db.cluster == nil {
		err = waitOnServer(db)
	} else {
		err = db.cluster.config.runOnAllServers(ctx, waitOnServer)
	}
	if err != nil {
		return fmt.Errorf("waiting for running inserts: %w", err)
	}
	return nil
}
