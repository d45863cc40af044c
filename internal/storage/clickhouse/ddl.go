package clickhouse

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"text/template"
	"time"
)

// replicatedTokenTTL is how long a replicated table remembers an insert token, the key by which it drops a repeated
// insert. The server's default is one hour, whereas a non-replicated table has no time limit.
const replicatedTokenTTL = 7 * 24 * time.Hour

// ExecDDL runs statement unchanged on the single server, or on every replica of a cluster's first shard. It is for
// views, and statement must be idempotent. Tables are defined by migrations.
func (db *DB) ExecDDL(ctx context.Context, statement string) error {
	target, err := db.newDDLTarget(ctx, nil)
	if err != nil {
		return err
	}
	return db.execRenderedDDL(ctx, renderedDDL{servers: target.firstShard(), statements: []string{statement}})
}

// execDDLTemplate renders source, a statement template as ddlRenderer describes, for the current topology and runs it.
// zone may be nil if source does not use it.
func (db *DB) execDDLTemplate(ctx context.Context, source string, zone *time.Location) error {
	target, err := db.newDDLTarget(ctx, zone)
	if err != nil {
		return err
	}
	rendered, err := renderDDL(source, target)
	if err != nil {
		return err
	}
	return db.execRenderedDDL(ctx, rendered)
}

// execRenderedDDL runs the statements of ddl on each of its servers. Without a cluster, it runs the one statement on
// db's own connection.
func (db *DB) execRenderedDDL(ctx context.Context, ddl renderedDDL) error {
	if db.cluster == nil {
		return db.NewQuery().Exec(ctx, ddl.statements[0])
	}
	return db.cluster.config.runOnServers(ddl.servers, func(server *DB) error {
		return server.execSynchronously(ctx, ddl.statements...)
	})
}

// execSynchronously runs statements in order on db's server, waiting for every replica to apply each ALTER.
func (db *DB) execSynchronously(ctx context.Context, statements ...string) error {
	for _, statement := range statements {
		q := db.NewQuery()
		q.SetSetting("alter_sync", syncAllReplicas)
		if err := q.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// ddlTarget describes the database for which a statement template is rendered.
type ddlTarget struct {
	// shards is nil for a single server, and then cluster and database are unused.
	shards   topology
	cluster  string
	database string
	zone     *time.Location
}

// newDDLTarget returns the ddlTarget of db, with the current topology if db is a cluster.
func (db *DB) newDDLTarget(ctx context.Context, zone *time.Location) (ddlTarget, error) {
	if db.cluster == nil {
		return ddlTarget{zone: zone}, nil
	}
	shards, err := db.cluster.getTopology(ctx)
	if err != nil {
		return ddlTarget{}, err
	}
	config := db.cluster.config
	return ddlTarget{shards: shards, cluster: config.Cluster, database: config.Database, zone: zone}, nil
}

func (t ddlTarget) isCluster() bool { return t.shards != nil }

func (t ddlTarget) isReplicated() bool { return t.isCluster() && t.shards.replicaCount() > 1 }

// firstShard returns the replicas of the first shard, or nil for a single server.
func (t ddlTarget) firstShard() []string {
	if !t.isCluster() {
		return nil
	}
	return t.shards[0]
}

// renderedDDL is the result of rendering one statement template.
type renderedDDL struct {
	// servers are the addresses of the cluster's servers that run the statements. It is nil for a single server.
	servers []string
	// statements are run in order. For a single server there is exactly one.
	statements []string
}

// renderDDL renders the statement template source for target. In a cluster, a statement about a sharded table runs on
// every server and is followed by one that redefines the Distributed table. Any other runs on the first shard.
func renderDDL(source string, target ddlTarget) (renderedDDL, error) {
	renderer := &ddlRenderer{target: target}
	parsed, err := template.New("statement").Funcs(renderer.templateFunctions()).Parse(source)
	if err != nil {
		return renderedDDL{}, fmt.Errorf("parsing a DDL template: %w", err)
	}
	var statement strings.Builder
	if err := parsed.Execute(&statement, nil); err != nil {
		return renderedDDL{}, fmt.Errorf("rendering a DDL template: %w", err)
	}
	if renderer.shardedTable == "" {
		return renderedDDL{servers: target.firstShard(), statements: []string{statement.String()}}, nil
	}
	return renderedDDL{
		servers:    target.shards.allServers(),
		statements: []string{statement.String(), formatDistributedTable(renderer.shardedTable, target)},
	}, nil
}

// formatDistributedTable returns the statement that defines table as a Distributed table over its local tables. The
// sharding key is deterministic, so a retried insert reaches the shard that knows its token.
func formatDistributedTable(table string, target ddlTarget) string {
	localTable := table + localTableSuffix
	return fmt.Sprintf("CREATE OR REPLACE TABLE %s AS %s ENGINE = Distributed(%s, %s, %s, cityHash64(sender))",
		table, localTable, QuoteLiteral(target.cluster), QuoteLiteral(target.database), QuoteLiteral(localTable))
}

// ddlRenderer implements the functions of one statement template. A template is a text/template, so that the same
// source serves a single server, a sharded cluster and a replicated cluster:
//
//	{{shardedTable "events"}}              the name to use in CREATE TABLE or ALTER TABLE for a sharded table
//	{{engine "ReplacingMergeTree" "at"}}   a MergeTree engine and its arguments
//	{{settings "index_granularity = 16"}}  the SETTINGS clause, which every table needs even without arguments
//	{{deduplicatingSettings 50000 "..."}}  the same for a table that remembers that many insert tokens
//	{{zone}}                               the Project's time zone, as a string literal
//	{{traitPrecedence}}                    TraitPrecedenceSQL
type ddlRenderer struct {
	target ddlTarget
	// shardedTable is the table that the template named with shardedTable. It stays empty for a single server.
	shardedTable string
}

func (r *ddlRenderer) templateFunctions() template.FuncMap {
	return template.FuncMap{
		"shardedTable":          r.useShardedTable,
		"engine":                r.formatEngine,
		"settings":              r.formatSettings,
		"deduplicatingSettings": r.formatDeduplicatingSettings,
		"zone":                  func() string { return QuoteLiteral(r.target.zone.String()) },
		"traitPrecedence":       func() string { return TraitPrecedenceSQL },
	}
}

// useShardedTable returns the name of the table that stores the rows of table. In a cluster that is the local table,
// and it records table in r.shardedTable.
func (r *ddlRenderer) useShardedTable(table string) (string, error) {
	if !slices.Contains(shardedTables, table) {
		return "", fmt.Errorf("table %q is not in shardedTables", table)
	}
	if !r.target.isCluster() {
		return table, nil
	}
	r.shardedTable = table
	return table + localTableSuffix, nil
}

// formatEngine returns the engine name with its arguments, or its Replicated variant if the cluster has replicas.
func (r *ddlRenderer) formatEngine(name string, arguments ...string) string {
	if r.target.isReplicated() {
		keeperPath := "/clickhouse/footfall/" + r.target.cluster + "/{shard}/{database}/{table}"
		name = "Replicated" + name
		arguments = append([]string{QuoteLiteral(keeperPath), "'{replica}'"}, arguments...)
	}
	if len(arguments) == 0 {
		return name
	}
	return name + "(" + strings.Join(arguments, ", ") + ")"
}

// formatSettings returns the SETTINGS clause of a table that does not deduplicate inserts. A replicated table would by
// default drop an insert that is identical to a recent one, so that is turned off.
func (r *ddlRenderer) formatSettings(settings ...string) string {
	if r.target.isReplicated() {
		settings = append(settings, "replicated_deduplication_window = 0")
	}
	if len(settings) == 0 {
		return ""
	}
	return "SETTINGS " + strings.Join(settings, ", ")
}

// formatDeduplicatingSettings returns the SETTINGS clause of a table that drops an insert whose token is among the last
// tokenCount.
func (r *ddlRenderer) formatDeduplicatingSettings(tokenCount int, settings ...string) string {
	window := fmt.Sprintf("non_replicated_deduplication_window = %d", tokenCount)
	if r.target.isReplicated() {
		window = fmt.Sprintf("replicated_deduplication_window = %d, replicated_deduplication_window_seconds = %d",
			tokenCount, int(replicatedTokenTTL.Seconds()))
	}
	return "SETTINGS " + strings.Join(append([]string{window}, settings...), ", ")
}
