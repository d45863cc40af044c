package clickhouse

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	"footfall.dev/footfall/test/assert"
)

// ddlDigests holds the digest of a list of statement templates, rendered for each kind of topology.
type ddlDigests struct{ single, sharded, replicated string }

// releasedMigrations holds the digests of each released migration, in order. Append a row for a new migration, and
// never edit one: existing databases have run exactly these statements. Comments and whitespace do not count.
var releasedMigrations = []ddlDigests{
	{single: "56337ad1e6101eee", sharded: "bfe9cbe352d582df", replicated: "dbe51675c44506ee"},
	{single: "8cc7e127a5cc8e35", sharded: "b1f9f0fee13ee4e5", replicated: "9e350759fcd246b0"},
	{single: "5ba606790ed512f2", sharded: "b4cc8a649b6e01f7", replicated: "053e18eabede3374"},
	{single: "8a6d09b5006931af", sharded: "cfff351d37ee62c0", replicated: "e394c1491e62380a"},
	{single: "15d38145a05778fe", sharded: "d0a592de981627df", replicated: "f5625d5315ffea07"},
	{single: "39eec9d50de8598c", sharded: "583f1cde84cb05d6", replicated: "c0f8165458963d05"},
	{single: "58d1337222c7c499", sharded: "425b8ffbc3da7800", replicated: "5412f6f77fc41bbe"},
	{single: "c3af577d3c6c3723", sharded: "2fff1516e807aeee", replicated: "faa0ea3a061beecd"},
	{single: "2dee53dee33e45af", sharded: "4ac091014f78a10e", replicated: "4106581232b25c89"},
	{single: "794ac281c08ec195", sharded: "37b34fd132a2f430", replicated: "44a8c3818b10d517"},
	{single: "221edcf595cf8693", sharded: "5e4d910f9acd24c6", replicated: "0a04b1ef929ddbdf"},
	{single: "1a37ec698347cfed", sharded: "d54eaf4e03208d67", replicated: "9b77616c125bb39a"},
	{single: "8a7c5a0500351ff3", sharded: "c15ded96e88ea11b", replicated: "ff2e0b4881f4f56f"},
	{single: "2a4b4d0479fdfa22", sharded: "f43461d5dda0ba87", replicated: "1b4ab171ba77f028"},
	{single: "c2521c9dbfa202da", sharded: "44941e8b7f977ebb", replicated: "542acbfe35d89694"},
	{single: "3952585d87baa425", sharded: "bca923a46a11373c", replicated: "de7be7491eef22fe"},
	{single: "e747ae8d612b69b1", sharded: "fc8795cdf81b0f81", replicated: "1f80a3b299ad2385"},
	{single: "9ef9488d970bfba2", sharded: "ad8cb9b5d74a96f4", replicated: "e00eb507aa75b3c8"},
	{single: "eac8b71a812aa882", sharded: "c3926f8ebf67885d", replicated: "f655b30a1c14cefa"},
	{single: "c18d3158315518d4", sharded: "7d96ed4701769307", replicated: "a4e81b4c48c8b2e4"},
}

// The DDL of a released migration must not change, and every migration must be listed in releasedMigrations.
func TestGolden_Migrations(t *testing.T) {
	paths := listMigrations()
	assert.AtLeast(t, "migration count", len(paths), len(releasedMigrations))
	for i, path := range paths {
		sources, err := readMigration(path)
		assert.NoError(t, err)
		actual := computeDDLDigests(t, sources)
		if i >= len(releasedMigrations) {
			t.Fatalf("append the digests of %s to releasedMigrations: %#v", path, actual)
		}
		assert.Equal(t, path, actual, releasedMigrations[i])
	}
}

// The definitions of owners and migrations, the tables that are created before any migration, must not change.
func TestGolden_BootstrapTables(t *testing.T) {
	expected := ddlDigests{single: "1d57dbfd9864a2c7", sharded: "74d797f93e29b923", replicated: "df2f09427af56535"}
	assert.Equal(t, "digests", computeDDLDigests(t, []string{createOwnersTable, createMigrationsTable}), expected)
}

// computeDDLDigests hashes the statements that sources render to, with the servers that run each.
func computeDDLDigests(t *testing.T, sources []string) ddlDigests {
	t.Helper()
	computeDigest := func(shards topology) string {
		var script []byte
		for _, ddl := range renderAll(t, sources, shards) {
			for _, statement := range ddl.statements {
				script = fmt.Appendf(script, "%s: %s\n", strings.Join(ddl.servers, ","), collapseWhitespace(statement))
			}
		}
		return fmt.Sprintf("%.8x", sha256.Sum256(script))
	}
	return ddlDigests{
		single:     computeDigest(nil),
		sharded:    computeDigest(shardedTopology),
		replicated: computeDigest(replicatedTopology),
	}
}
